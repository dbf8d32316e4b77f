#include "core/store/serial.h"

#include <time.h>

#include "lib/dns/rdata.h"

/* These decide whether the zones below a name can be transferred. */
#define INHERITED_FLAGS (CLAIM_INCOMPLETE | CLAIM_BLOCKED | CLAIM_PASS_THROUGH)

/* Some secondaries take 0 for no serial (RFC 2136, 7.11). */
static uint32_t serial_after(uint32_t serial)
{
	return serial == UINT32_MAX ? 1 : serial + 1;
}

static uint8_t *serial_in(const struct node *apex)
{
	struct rrset *soa = node_served(apex, DNS_SOA).rrset;

	return soa->data + soa->size - SOA_NUMBERS_SIZE;
}

static const struct store_owner *soa_owner(const struct node *apex)
{
	return claim_owner(node_served(apex, DNS_SOA).claim);
}

static bool has_default_soa(const struct node *apex)
{
	return soa_owner(apex)->priority >= PRIORITY_DEFAULT;
}

static struct node *find_apex(const struct store *store, const struct zone_serial *zone)
{
	struct node *node = node_map_find(&store->nodes, zone->view, zone->apex);

	return node && (node->flags & CLAIM_APEX) ? node : NULL;
}

struct zone_serial *serial_find(const struct store *store, uint32_t view, const uint8_t *apex)
{
	if (!store->serials)
		return NULL;
	hashmap_for_each_match (struct zone_serial, zone, &store->serials->zones,
				name_hash(apex, view)) {
		if (zone->view == view && name_equal(zone->apex, apex))
			return zone;
	}
	return NULL;
}

static struct zone_serial *serial_of(const struct store *store, const struct node *node)
{
	return store->serials && node && (node->flags & CLAIM_APEX)
		       ? serial_find(store, node_view(node), node_name(node).wire)
		       : NULL;
}

void serial_take_out(const struct store *store, const struct node *node)
{
	const struct zone_serial *zone = serial_of(store, node);

	if (zone)
		wire_set_u32(serial_in(node), zone->original);
}

void serial_put_in(const struct store *store, const struct node *node)
{
	struct zone_serial *zone = serial_of(store, node);

	if (!zone)
		return;
	store->serials->has_other_zones |= zone->copy_of != soa_owner(node)->copy_of;
	zone->copy_of = soa_owner(node)->copy_of;
	zone->original = has_default_soa(node) ? DEFAULT_SERIAL : wire_get_u32(serial_in(node));
	wire_set_u32(serial_in(node), zone->value);
}

static void publish(struct store *store, struct zone_serial *zone)
{
	struct node *apex = find_apex(store, zone);

	if (apex && wire_get_u32(serial_in(apex)) != zone->value) {
		wire_set_u32(serial_in(apex), zone->value);
		if (store->observer.changed)
			store->observer.changed(store->observer.context, apex, CHANGE_SERIAL);
	}
	store->serials->raised(store->serials->context, zone);
}

/* A wanted serial that is far ahead has to wait for the disk, but the next one need not. */
static void approach_wanted(struct zone_serial *zone)
{
	uint32_t next = serial_after(zone->value);

	if (!zone->has_limit)
		return;
	if (!serial_is_newer(zone->wanted, zone->limit))
		zone->value = zone->wanted;
	else if (zone->is_stale && !serial_is_newer(next, zone->limit))
		zone->value = next;
	else
		return;
	zone->is_stale = false;
}

/* The source's serial counts once: an old one would seem newer again after 2^31 changes. */
static void raise_serial(struct store *store, struct zone_serial *zone, const struct node *apex)
{
	bool is_default = has_default_soa(apex);
	uint32_t floor = is_default ? (uint32_t)time(NULL) : zone->original;
	bool has_floor = !zone->has_begun || (!is_default && zone->original != zone->compared);

	zone->wanted = has_floor && serial_is_newer(floor, zone->wanted)
			       ? floor
			       : serial_after(zone->wanted);
	zone->compared = zone->original;
	zone->has_begun = zone->is_stale = true;
	approach_wanted(zone);
	publish(store, zone);
}

void serial_keep(struct store *store, uint32_t view, const uint8_t *name, const uint32_t *limit)
{
	struct zone_serial *zone = xzalloc(sizeof(*zone));
	const struct node *apex;

	zone->view = view;
	name_copy(zone->apex, name);
	hashmap_insert(&store->serials->zones, &zone->member, name_hash(name, view));
	apex = find_apex(store, zone);
	zone->has_limit = limit;
	zone->is_stale = true;
	zone->value = zone->wanted = zone->limit = limit ? *limit : wire_get_u32(serial_in(apex));
	serial_put_in(store, apex);
	if (apex && limit) {
		raise_serial(store, zone, apex);
	} else if (apex) {
		zone->compared = zone->original;
		zone->has_begun = true;
		publish(store, zone);
	}
}

void serial_set_limit(struct store *store, struct zone_serial *zone, uint32_t limit)
{
	zone->limit = limit;
	zone->has_limit = true;
	if (!zone->is_stale && zone->value == zone->wanted)
		return;
	approach_wanted(zone);
	publish(store, zone);
}

static void mark(const struct store *store, struct zone_serial *zone)
{
	if (zone && !zone->of_changed.next)
		list_append(&store->serials->changed, &zone->of_changed);
}

bool node_has_server(const struct node *node, const uint8_t *name)
{
	const struct rrset *servers = node_rrset(node, DNS_NS);

	if (!servers)
		return false;
	rrset_for_each (server, servers) {
		if (name_equal(server, name))
			return true;
	}
	return false;
}

/* Of a zone within it, a zone has only the delegation and the glue. */
static bool concerns_parent(const struct node *parent, const struct node *child,
			    const uint8_t *name)
{
	return name_length(name) == child->name_length || node_has_server(child, name) ||
	       node_has_server(parent, name);
}

bool serials_note_change(const struct store *store, const struct node *node, uint16_t before,
			 const uint8_t *host)
{
	const struct node *child = NULL;
	bool is_kept = false;

	if (!store->serials)
		return false;
	store->serials->has_other_zones |= (node->flags ^ before) & CLAIM_APEX;
	if (((node->flags ^ before) & INHERITED_FLAGS) && node_first_child(node))
		serials_note_subtree(store, node_view(node), node_name(node).wire);
	for (const struct node *at = node; at; at = node_parent(at)) {
		struct zone_serial *zone = serial_of(store, at);

		if (!(at->flags & CLAIM_APEX))
			continue;
		if (!child)
			is_kept = zone;
		if (zone &&
		    (!child || concerns_parent(at, child, host ? host : node_name(node).wire)))
			mark(store, zone);
		child = at;
	}
	return is_kept;
}

void serials_note_subtree(const struct store *store, uint32_t view, const uint8_t *name)
{
	if (!store->serials)
		return;
	hashmap_for_each (struct zone_serial, zone, &store->serials->zones) {
		if (zone->view == view &&
		    (name_is_within(zone->apex, name) || name_is_within(name, zone->apex)))
			mark(store, zone);
	}
}

void serials_commit(struct store *store)
{
	struct serials *serials = store->serials;
	bool has_other_zones;

	if (!serials)
		return;
	for (struct list *member; (member = list_shift(&serials->changed));) {
		struct zone_serial *zone = container_of(member, struct zone_serial, of_changed);
		const struct node *apex = find_apex(store, zone);

		if (apex)
			raise_serial(store, zone, apex);
	}
	has_other_zones = serials->has_other_zones;
	serials->has_other_zones = false;
	serials->committed(serials->context, has_other_zones);
}

void serials_free(struct serials *serials)
{
	hashmap_for_each (struct zone_serial, zone, &serials->zones)
		free(zone);
	hashmap_free(&serials->zones);
}
