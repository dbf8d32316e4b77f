#include "core/store/changeset.h"

#include <sys/param.h>

#include "core/store/serial.h"
#include "lib/base/hashmap.h"

#define TOO_MANY "there can be at most 65535 records"

/* Offsets are into the changeset's storage, so they also give the order of arrival. */
struct changeset_entry {
	size_t name_at;
	uint32_t ttl;
	unsigned line;
	uint16_t type;
	uint16_t length;
	uint8_t name_length;
	uint16_t flags; /* not 0: a mark, which is packed as a keep that keeps nothing */
	bool is_keep;
	bool is_set; /* its data is an rrset_builder, and then that one's data */
	bool dropped;
};

struct changeset *changeset_new(const char *object, uint32_t view)
{
	struct changeset *changeset = xzalloc(sizeof(*changeset));

	changeset->object = xstrdup(object);
	changeset->view = view;
	return changeset;
}

void changeset_free(struct changeset *changeset)
{
	if (!changeset)
		return;
	vector_for_each (name, &changeset->names)
		free(name->claim);
	vector_free(&changeset->names);
	vector_free(&changeset->entries);
	vector_free(&changeset->storage);
	diagnostics_free(&changeset->diagnostics);
	free(changeset->hosts);
	free(changeset->object);
	free(changeset);
}

void changeset_vector_free(changeset_vector *changesets)
{
	vector_for_each (changeset, changesets)
		changeset_free(*changeset);
	vector_free(changesets);
}

void changeset_add(struct changeset *changeset, const struct record *record, unsigned line)
{
	size_t length = name_length(record->owner);

	vector_push(&changeset->entries,
		    (struct changeset_entry){ .name_at = changeset->storage.count,
					      .name_length = (uint8_t)length,
					      .ttl = record->ttl,
					      .line = line,
					      .type = record->type,
					      .length = record->length,
					      .is_keep = !record->rdata });
	vector_append(&changeset->storage, record->owner, length);
	if (record->rdata)
		vector_append(&changeset->storage, record->rdata, record->length);
}

void changeset_add_address(struct changeset *changeset, const uint8_t *name, const struct ip *ip,
			   uint32_t ttl)
{
	changeset_add(changeset,
		      &(struct record){ name, ip->bytes, ttl, ip->is_ipv6 ? DNS_AAAA : DNS_A,
					(uint16_t)ip_size(ip) },
		      0);
}

void changeset_add_target(struct changeset *changeset, const uint8_t *name, uint16_t type,
			  const uint8_t *target, uint32_t ttl)
{
	changeset_add(changeset,
		      &(struct record){ name, target, ttl, type, (uint16_t)name_length(target) },
		      0);
}

void changeset_add_rrset(struct changeset *changeset, const uint8_t *name,
			 const struct rrset *rrset)
{
	rrset_for_each (rdata, rrset)
		changeset_add(changeset,
			      &(struct record){ name, rdata, rrset->ttl, rrset->type,
						rdata_length(rdata) },
			      0);
}

void changeset_take_rrset(struct changeset *changeset, const uint8_t *name, uint16_t type,
			  uint32_t ttl, struct rrset_builder *builder)
{
	if (!builder->count)
		return;
	changeset_add(changeset,
		      &(struct record){ name, (uint8_t *)builder, ttl, type, sizeof(*builder) }, 0);
	changeset->entries.items[changeset->entries.count - 1].is_set = true;
	vector_append(&changeset->storage, builder->data.items, builder->data.count);
	vector_free(&builder->data);
}

void changeset_take_hosts(struct changeset *changeset, struct host_list *list, bool is_all)
{
	uint8_t name[DNS_NAME_MAX];
	struct single_rrset room;

	list->view = changeset->view;
	list->is_authoritative = changeset->is_authoritative;
	if (is_all && list->count && list->size < 1U << HOST_LIST_BITS &&
	    host_list_is_distinct(list)) {
		changeset->hosts = list;
		return;
	}
	for (struct host_ref ref = { .list = list }; host_ref_next(&ref);) {
		host_ref_name(&ref, name);
		changeset_add_rrset(changeset, name, host_ref_rrset(&ref, &room));
		if (host_ref_flags(&ref))
			changeset_mark(changeset, name, host_ref_flags(&ref));
	}
	free(list);
}

void changeset_add_default_soa(struct changeset *changeset, const uint8_t *apex,
			       const uint8_t *server, uint32_t ttl, uint32_t negative_ttl)
{
	const uint32_t numbers[] = { DEFAULT_SERIAL, 7200, 1800, 86400, negative_ttl };
	uint8_t soa[2 * DNS_NAME_MAX + SOA_NUMBERS_SIZE], *at = soa + name_length(server);

	name_copy(soa, server);
	if (!name_make_child(at, "hostmaster", apex))
		name_copy(at, apex);
	at += name_length(at);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++, at += 4)
		wire_set_u32(at, numbers[i]);
	changeset_add(changeset, &(struct record){ apex, soa, ttl, DNS_SOA, (uint16_t)(at - soa) },
		      0);
}

void changeset_keep(struct changeset *changeset, const uint8_t *name, uint16_t type)
{
	changeset_add(changeset, &(struct record){ .owner = name, .type = type }, 0);
}

void changeset_mark(struct changeset *changeset, const uint8_t *name, uint16_t flags)
{
	changeset_keep(changeset, name, TYPE_OTHERS);
	changeset->entries.items[changeset->entries.count - 1].flags = flags | CLAIM_EXISTS;
}

static const uint8_t *entry_rdata(const struct changeset_entry *entry, const uint8_t *storage)
{
	return storage + entry->name_at + entry->name_length;
}

static int compare_names(const struct changeset_entry *a, const struct changeset_entry *b,
			 const uint8_t *storage)
{
	int order = a->name_length - b->name_length;

	return order ? order : memcmp(storage + a->name_at, storage + b->name_at, a->name_length);
}

static bool have_same_data(const struct changeset_entry *a, const struct changeset_entry *b,
			   const uint8_t *storage)
{
	return a->is_keep == b->is_keep && a->length == b->length &&
	       !memcmp(entry_rdata(a, storage), entry_rdata(b, storage), a->length);
}

static int by_name_and_type(const void *a, const void *b, void *storage)
{
	const struct changeset_entry *left = a, *right = b;
	int order = compare_names(left, right, storage);

	if (!order)
		order = left->type - right->type;
	return order ? order : (left->name_at > right->name_at) - (left->name_at < right->name_at);
}

/* Drops each that repeats an earlier one. */
static void drop_duplicates(struct changeset_entry *entries, size_t count, const uint8_t *storage)
{
	size_t slots = 2 * count, *seen = xzalloc(slots * sizeof(*seen)); /* an index, plus 1 */

	for (size_t i = 0; i < count; i++) {
		size_t at =
			hash_bytes(entry_rdata(&entries[i], storage), entries[i].length, 0) % slots;

		while (seen[at] && !have_same_data(&entries[seen[at] - 1], &entries[i], storage))
			at = at + 1 < slots ? at + 1 : 0;
		if (seen[at])
			entries[i].dropped = true;
		else
			seen[at] = i + 1;
	}
	free(seen);
}

/* The entries of one name, and the claim being packed from them. */
struct packer {
	struct changeset *changeset;
	struct problems *problems;
	struct changeset_entry *first, *end;
	byte_vector rrsets;
};

static void refuse(struct packer *packer, struct changeset_entry *entry, const char *why)
{
	entry->dropped = true;
	problems_refuse(packer->problems, entry->line, "%s%s%s %s: %s", packer->changeset->object,
			*packer->changeset->object ? ": " : "",
			name_text(packer->changeset->storage.items + entry->name_at).text,
			type_text(entry->type).text, why);
}

static void check_aliases(struct packer *packer)
{
	const uint8_t *storage = packer->changeset->storage.items;
	const struct changeset_entry *earliest = NULL;

	for (struct changeset_entry *entry = packer->first; entry < packer->end; entry++) {
		if (entry->is_keep)
			continue;
		if (entry->type == DNS_CNAME &&
		    name_equal(entry_rdata(entry, storage), storage + entry->name_at))
			refuse(packer, entry, "a CNAME cannot point at itself");
		else if (!earliest || entry->type == DNS_SOA ||
			 (earliest->type != DNS_SOA && entry->name_at < earliest->name_at))
			earliest = entry;
	}
	for (struct changeset_entry *entry = packer->first; earliest && entry < packer->end;
	     entry++) {
		if (!entry->is_keep && !entry->dropped &&
		    (entry->type == DNS_CNAME) != (earliest->type == DNS_CNAME))
			refuse(packer, entry, "a name with a CNAME can have no other record");
	}
}

static void pack_whole_set(struct packer *packer, struct changeset_entry *entry,
			   struct rrset *header)
{
	const uint8_t *rdata = entry_rdata(entry, packer->changeset->storage.items);
	struct rrset_builder built;

	memcpy(&built, rdata, sizeof(built));
	vector_append(&packer->rrsets, rdata + sizeof(built), built.data.count);
	header->ttl = entry->ttl;
	header->size = (uint32_t)built.data.count;
	header->count = (uint16_t)MIN(built.count, RRSET_RECORDS_MAX);
	header->is_packed = built.is_packed;
	if (built.count > RRSET_RECORDS_MAX)
		refuse(packer, entry, TOO_MANY);
}

static void pack_rrset(struct packer *packer, struct changeset_entry *first,
		       struct changeset_entry *end)
{
	static const uint8_t zeros[offsetof(struct rrset, data)];
	const uint8_t *storage = packer->changeset->storage.items;
	struct rrset header = { .type = first->type,
				.ttl = TTL_MAX,
				.order = packer->changeset->order,
				.authoritative = packer->changeset->is_authoritative };
	bool single = type_is_single(first->type);
	size_t start = packer->rrsets.count;
	bool keeps = false;

	if (end - first > 1)
		drop_duplicates(first, (size_t)(end - first), storage);

	vector_append(&packer->rrsets, zeros, sizeof(zeros));
	for (struct changeset_entry *entry = first; entry < end; entry++) {
		keeps |= entry->is_keep && !entry->flags;
		if (entry->is_keep || entry->dropped)
			continue;
		if (header.count == (single ? 1 : RRSET_RECORDS_MAX)) {
			refuse(packer, entry,
			       single ? "a name can have only one record of this type" : TOO_MANY);
			continue;
		}
		if (entry->is_set) {
			pack_whole_set(packer, entry, &header);
			continue;
		}
		vector_push(&packer->rrsets, (uint8_t)(entry->length >> 8));
		vector_push(&packer->rrsets, (uint8_t)entry->length);
		vector_append(&packer->rrsets, entry_rdata(entry, storage), entry->length);
		header.ttl = entry->ttl < header.ttl ? entry->ttl : header.ttl;
		header.size += 2 + entry->length;
		header.count++;
	}
	memcpy(packer->rrsets.items + start, &header, sizeof(zeros));
	vector_append(&packer->rrsets, zeros, 3);
	packer->rrsets.count = start + (header.count || keeps ? rrset_footprint(&header) : 0);
}

static void pack_name(struct packer *packer)
{
	struct changeset *changeset = packer->changeset;
	uint16_t flags = 0;

	for (const struct changeset_entry *entry = packer->first; entry < packer->end; entry++)
		flags |= entry->flags;
	check_aliases(packer);
	packer->rrsets.count = 0;
	for (struct changeset_entry *first = packer->first, *end; first < packer->end;
	     first = end) {
		for (end = first + 1; end < packer->end && end->type == first->type;)
			end++;
		pack_rrset(packer, first, end);
	}
	if (packer->rrsets.count || flags)
		vector_push(
			&changeset->names,
			(struct changeset_name){ changeset->storage.items + packer->first->name_at,
						 claim_new(&packer->rrsets, flags) });
}

/* A large update holds all its changesets at once, and the claims have the records by now. */
static void keep_only_names(struct changeset *changeset)
{
	byte_vector names = { 0 };
	size_t size = 0;

	vector_for_each (name, &changeset->names)
		size += name_length(name->name);
	vector_reserve(&names, size);
	vector_for_each (name, &changeset->names) {
		const uint8_t *copy = names.items + names.count;

		vector_append(&names, name->name, name_length(name->name));
		name->name = copy;
	}
	vector_free(&changeset->storage);
	vector_shrink(&changeset->names);
	changeset->storage = names;
}

void changeset_finish(struct changeset *changeset, struct problems *problems)
{
	struct packer packer = { .changeset = changeset, .problems = problems };
	struct changeset_entry *end;

	if (!changeset->entries.count)
		return;
	end = changeset->entries.items + changeset->entries.count;
	qsort_r(changeset->entries.items, changeset->entries.count, sizeof(*end), by_name_and_type,
		changeset->storage.items);
	for (packer.first = changeset->entries.items; packer.first < end;
	     packer.first = packer.end) {
		packer.end = packer.first + 1;
		while (packer.end < end &&
		       !compare_names(packer.first, packer.end, changeset->storage.items))
			packer.end++;
		pack_name(&packer);
	}
	vector_free(&packer.rrsets);
	vector_free(&changeset->entries);
	keep_only_names(changeset);
}
