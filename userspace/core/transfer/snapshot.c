#include "core/transfer/snapshot.h"

#include "core/store/next_server.h"
#include "core/store/serial.h"

/* A longer record has a message to itself. */
#define MESSAGE_RECORDS_SIZE 16000
#define HIDING_FLAGS (CLAIM_BLOCKED | CLAIM_PASS_THROUGH)

/* The question, the SOA, the longest record and the OPT record leave room for a signature. */
_Static_assert(DNS_HEADER_SIZE + 4 * DNS_NAME_MAX + RDATA_MAX + 64 + 400 <= DNS_MESSAGE_MAX,
	       "every record fits in a message");

struct glue_name {
	struct hash_member member;
	uint8_t name[];
};

static bool is_left_to_cluster_dns(const struct store *store, uint32_t view, const uint8_t *name,
				   uint16_t type)
{
	struct question question = { .store = store, .view = view, .name = name, .type = type };
	struct location at;

	if (!store->rules || view != VIEW_HOST)
		return false;
	at = store_locate(&question, name);
	return !at.redirect && location_match(&question, name, &at, false).cause;
}

enum zone_state zone_state(const struct store *store, const struct node *apex)
{
	unsigned flags =
		store->awaits_source && node_view(apex) == VIEW_HOST ? CLAIM_INCOMPLETE : 0;

	for (const struct node *node = apex; node; node = node_parent(node))
		flags |= node->flags;
	if ((flags & HIDING_FLAGS) ||
	    is_left_to_cluster_dns(store, node_view(apex), node_name(apex).wire, DNS_SOA))
		return ZONE_NOT_SERVED;
	return flags & CLAIM_INCOMPLETE ? ZONE_INCOMPLETE : ZONE_WHOLE;
}

static size_t message_start(const struct snapshot *snapshot, size_t index)
{
	return index ? snapshot->messages.items[index - 1].end : 0;
}

static void add_record(struct snapshot *snapshot, const uint8_t *name, const struct rrset *rrset,
		       const uint8_t *rdata)
{
	size_t labels = name_length(name) - snapshot->apex->name_length;
	size_t length = rdata_length(rdata), count = snapshot->messages.count;
	uint8_t fixed[2 + DNS_RECORD_FIXED_SIZE];
	struct snapshot_message *message;

	wire_set_u16(fixed, DNS_POINTER | DNS_HEADER_SIZE);
	wire_set_u16(fixed + 2, rrset->type);
	wire_set_u16(fixed + 4, DNS_CLASS_IN);
	wire_set_u32(fixed + 6, rrset->ttl);
	wire_set_u16(fixed + 10, (unsigned)length);
	vector_append(&snapshot->records, name, labels);
	vector_append(&snapshot->records, fixed, sizeof(fixed));
	vector_append(&snapshot->records, rdata, length);
	/* The first SOA is never alone, since that is how an IXFR says "no change". */
	if (!count ||
	    (snapshot->record_count > 1 &&
	     snapshot->records.count - message_start(snapshot, count - 1) > MESSAGE_RECORDS_SIZE))
		vector_push(&snapshot->messages, (struct snapshot_message){ 0 });
	message = &snapshot->messages.items[snapshot->messages.count - 1];
	message->end = snapshot->records.count;
	message->count++;
	snapshot->record_count++;
}

/* `rrset` may be NULL. */
static void add_rrset(struct snapshot *snapshot, const uint8_t *name, const struct rrset *rrset)
{
	if (!rrset)
		return;
	if (is_left_to_cluster_dns(snapshot->store, node_view(snapshot->apex), name, rrset->type)) {
		snapshot->left_out++;
		return;
	}
	rrset_for_each (rdata, rrset)
		add_record(snapshot, name, rrset, rdata);
}

/* The store's serial may rise meanwhile, with no change to the zone, once the disk allows it. */
static void add_soa(struct snapshot *snapshot)
{
	const struct rrset *soa = node_rrset(snapshot->apex, DNS_SOA);
	byte_vector *records = &snapshot->records;

	add_record(snapshot, node_name(snapshot->apex).wire, soa, rrset_first(soa));
	wire_set_u32(records->items + records->count - SOA_NUMBERS_SIZE, snapshot->serial);
}

/* A zone of ours within this one counts as a delegation. */
static bool is_cut(const struct snapshot *snapshot, const struct node *node)
{
	return node != snapshot->apex && (node->flags & (CLAIM_NS | CLAIM_APEX));
}

/* The delegation that keeps the walk from a name, or NULL. */
static const struct node *cut_above(const struct snapshot *snapshot, const struct node *node)
{
	const struct node *cut = NULL;

	for (; node && node != snapshot->apex; node = node_parent(node))
		cut = is_cut(snapshot, node) ? node : cut;
	return node ? cut : NULL;
}

/* Returns false if it has been noted before. */
static bool note_glue(struct snapshot *snapshot, const uint8_t *name)
{
	struct glue_name *glue;

	hashmap_for_each_match (struct glue_name, known, &snapshot->glue, name_hash(name, 0)) {
		if (name_equal(known->name, name))
			return false;
	}
	glue = xzalloc(sizeof(*glue) + name_length(name));
	memcpy(glue->name, name, name_length(name));
	hashmap_insert(&snapshot->glue, &glue->member, name_hash(name, 0));
	return true;
}

/* Below a delegation, a client is told of nothing but the addresses of servers. */
static void add_glue(struct snapshot *snapshot, const uint8_t *name)
{
	struct question question = { .store = snapshot->store, .view = node_view(snapshot->apex) };
	struct location at = store_locate(&question, name);
	const struct node *cut = cut_above(snapshot, at.closest);
	struct single_rrset room;

	if (!cut || !(at.is_exact || at.host.list) || at.is_pass_through ||
	    (at.redirect && !at.is_delegated))
		return;
	/* A delegation's own glue comes once, with it, and so needs no noting. */
	if (cut != snapshot->node && (node_has_server(cut, name) || !note_glue(snapshot, name)))
		return;
	add_rrset(snapshot, name, location_rrset(&at, DNS_A, &room));
	add_rrset(snapshot, name, location_rrset(&at, DNS_AAAA, &room));
}

static void add_servers(struct snapshot *snapshot, const uint8_t *name)
{
	const struct rrset *servers = node_rrset(snapshot->node, DNS_NS);

	if (!servers)
		return;
	add_rrset(snapshot, name, servers);
	rrset_for_each (server, servers)
		add_glue(snapshot, server);
}

/* A DS record belongs to the parent's side of a delegation. */
static bool is_plain_data(const struct snapshot *snapshot, uint16_t type)
{
	const struct node *node = snapshot->node;

	if (type == DNS_DS)
		return node != snapshot->apex;
	return !is_cut(snapshot, node) && type != DNS_SOA && type != DNS_NS &&
	       !(type == TYPE_NEXT_SERVER && (node->flags & CLAIM_NEXT_SERVER));
}

static void add_sets(struct snapshot *snapshot)
{
	const struct node *node = snapshot->node;
	struct node_name name = node_name(node);

	add_servers(snapshot, name.wire);
	node_for_each_claim (claim, node) {
		claim_for_each (rrset, claim) {
			if (is_plain_data(snapshot, rrset->type) &&
			    node_served(node, rrset->type).rrset == rrset)
				add_rrset(snapshot, name.wire, node_rrset(node, rrset->type));
		}
	}
}

/* Returns false if the node has no more hosts. */
static bool add_next_host(struct snapshot *snapshot)
{
	uint8_t name[DNS_NAME_MAX];
	struct single_rrset room;
	struct host_ref host;

	if (!host_index_next(&snapshot->store->hosts, snapshot->node, &snapshot->host_place, &host))
		return false;
	host_ref_name(&host, name);
	add_rrset(snapshot, name, host_ref_rrset(&host, &room));
	return true;
}

/* To `child`, or if that is NULL past all that is below the node. Returns false at the end. */
static bool move_on(struct snapshot *snapshot, const struct node *child)
{
	for (const struct node *node = snapshot->node; !child && node && node != snapshot->apex;
	     node = node_parent(node))
		child = node_next_sibling(node);
	snapshot->node = child;
	snapshot->is_at_hosts = false;
	snapshot->host_place = 0;
	if (!child)
		add_soa(snapshot);
	return child;
}

void snapshot_start(struct snapshot *snapshot, const struct store *store, const struct node *apex,
		    uint32_t serial)
{
	snapshot->store = store;
	snapshot->serial = serial;
	snapshot->apex = snapshot->node = apex;
	add_soa(snapshot);
}

int snapshot_step(struct snapshot *snapshot)
{
	const struct node *node = snapshot->node;

	if (snapshot->is_at_hosts)
		return add_next_host(snapshot) || move_on(snapshot, node_first_child(node));
	if (node->flags & HIDING_FLAGS) {
		snapshot->left_out++;
		return move_on(snapshot, NULL);
	}
	if ((node->flags & CLAIM_INCOMPLETE) && !is_cut(snapshot, node))
		return -EAGAIN;
	add_sets(snapshot);
	if (is_cut(snapshot, node) || (node->flags & CLAIM_DNAME))
		return move_on(snapshot, NULL);
	snapshot->is_at_hosts = true;
	return 1;
}

void snapshot_write(const struct snapshot *snapshot, size_t index, struct writer *writer)
{
	const struct snapshot_message *message = &snapshot->messages.items[index];
	size_t start = message_start(snapshot, index);

	memcpy(writer->wire + writer->at.length, snapshot->records.items + start,
	       message->end - start);
	writer->at.length += message->end - start;
	writer->at.counts[SECTION_ANSWER] = message->count;
}

void snapshot_free(struct snapshot *snapshot)
{
	hashmap_for_each (struct glue_name, glue, &snapshot->glue)
		free(glue);
	hashmap_free(&snapshot->glue);
	vector_free(&snapshot->records);
	vector_free(&snapshot->messages);
}
