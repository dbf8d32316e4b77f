#include "core/store/store.h"

#include "headers/maps.h"

#include <time.h>

#include "core/store/selection.h"
#include "core/store/serial.h"
#include "lib/dns/rdata.h"

/* Finds a claim by its node and owner. A node's first claim needs none, so most have none. */
struct claim_key {
	struct hash_member member;
	const struct node *node;
	struct claim *claim;
};

struct node *store_find(const struct store *store, uint32_t view, const uint8_t *name)
{
	return node_map_find(&store->nodes, view, name);
}

struct host_ref store_find_host(const struct store *store, uint32_t view, const uint8_t *name)
{
	return *name ? host_index_find(&store->hosts, store_find(store, view, name_parent(name)),
				       name)
		     : (struct host_ref){ 0 };
}

static void notify(struct store *store, struct node *node, enum node_change change)
{
	if (store->observer.changed)
		store->observer.changed(store->observer.context, node, change);
}

static void set_wildcard(struct store *store, const struct node *child, bool present)
{
	struct node *parent = node_parent(child);

	if (!parent || !name_is_wildcard(child->label))
		return;
	parent->has_wildcard = present;
	notify(store, parent, CHANGE_NODE);
}

static struct node_list *children_of(struct store *store, struct node *parent)
{
	return parent ? &node_get_branch(parent)->children : &store->roots;
}

/* A name is never both a node and in the index of hosts. */
static void claim_for_host(struct store *store, struct node *node, const uint8_t *name)
{
	struct host_ref ref = host_index_find(&store->hosts, node_parent(node), name);
	AUTO_FREE struct claim *claim = NULL;
	struct node_edit edit;

	if (!ref.list)
		return;
	claim = host_ref_claim(&ref);
	claim->round = ref.list->round;
	edit = store_edit(store, node);
	edit_put(&edit, ref.list->owner, claim);
	edit_finish(&edit);
	store_remove_host(store, node_parent(node), name);
}

struct node *store_get_node(struct store *store, uint32_t view, const uint8_t *name)
{
	struct node *node = store_find(store, view, name), *parent;

	if (node)
		return node;
	parent = *name ? store_get_node(store, view, name_parent(name)) : NULL;
	node = node_new(parent, view, name);
	node_list_append(children_of(store, parent), node);
	set_wildcard(store, node, true);
	node_map_insert(&store->nodes, node);
	notify(store, node, CHANGE_NODE);
	claim_for_host(store, node, name);
	return node;
}

static void prune(struct store *store, struct node *node)
{
	while (node && !node_first_claim(node) && !node->has_hosts && !node_first_child(node)) {
		struct node *parent = node_parent(node);

		if (store->observer.removing)
			store->observer.removing(store->observer.context, node);
		set_wildcard(store, node, false);
		node_list_remove(children_of(store, parent), node);
		node_map_remove(&store->nodes, node);
		arena_free(node);
		if (parent)
			node_release_branch(parent);
		node = parent;
	}
}

static uint64_t claim_hash(const struct node *node, const struct store_owner *owner)
{
	return hash_bytes(&(arena_ref){ arena_ref_of(node) }, sizeof(arena_ref),
			  owner->member.hash);
}

static struct claim_key *find_key(const struct store *store, const struct node *node,
				  const struct store_owner *owner)
{
	hashmap_for_each_match (struct claim_key, key, &store->claim_keys,
				claim_hash(node, owner)) {
		if (key->node == node && claim_owner(key->claim) == owner)
			return key;
	}
	return NULL;
}

struct claim *store_find_claim(const struct store *store, const struct node *node,
			       const struct store_owner *owner)
{
	struct claim *first = node_first_claim(node);
	const struct claim_key *key;

	if (!first || claim_owner(first) == owner)
		return first;
	key = find_key(store, node, owner);
	return key ? key->claim : NULL;
}

/* Unless it is kept by serial.c, a default SOA's serial is the time of the zone's last change. */
static void advance_serial(struct store *store, struct node *node)
{
	uint32_t now = (uint32_t)time(NULL);
	struct served_set soa;
	uint8_t *serial;

	while (node && !(node->flags & CLAIM_APEX))
		node = node_parent(node);
	soa = node ? node_served(node, DNS_SOA) : (struct served_set){ 0 };
	if (!soa.claim || claim_owner(soa.claim)->priority < PRIORITY_DEFAULT)
		return;
	serial = soa.rrset->data + soa.rrset->size - SOA_NUMBERS_SIZE;
	if (wire_get_u32(serial) < now) {
		wire_set_u32(serial, now);
		notify(store, node, CHANGE_SERIAL);
	}
}

struct node_edit store_edit(struct store *store, struct node *node)
{
	serial_take_out(store, node);
	store->record_count -= node_deselect(node);
	return (struct node_edit){ store, node, node_claims(node) };
}

/* Unless it is the first, it stays in the list, with no owner, until the edit ends. */
static void drop_claim(struct node_edit *edit, struct claim *claim)
{
	struct claim_key *key = find_key(edit->store, edit->node, claim_owner(claim));
	arena_ref *first = node_claims(edit->node);

	if (key)
		hashmap_remove(&edit->store->claim_keys, &key->member);
	free(key);
	claim->owner = 0;
	if (claim != arena_at(*first))
		return;
	*first = claim->next;
	if (edit->end == &claim->next)
		edit->end = first;
	arena_free(claim);
}

void edit_withdraw(struct node_edit *edit, struct claim *claim)
{
	struct store_owner *owner = claim_owner(claim);
	arena_ref last = owner->nodes.items[--owner->nodes.count];

	owner->nodes.items[claim->place] = last;
	store_find_claim(edit->store, arena_at(last), owner)->place = claim->place;
	drop_claim(edit, claim);
}

void edit_put(struct node_edit *edit, struct store_owner *owner, const struct claim *original)
{
	struct claim *old = store_find_claim(edit->store, edit->node, owner);
	struct claim *claim = claim_copy(original);
	arena_ref *link;
	size_t at = 0;

	claim_for_each (rrset, claim) {
		const struct rrset *former = old ? claim_seek(old, rrset->type, &at) : NULL;

		rrset->incumbent = former && former->incumbent;
		rrset->active = false;
	}
	while (!old && *edit->end)
		edit->end = &((struct claim *)arena_at(*edit->end))->next;
	link = old ? &old->next : edit->end;
	claim->owner = arena_ref_of(owner);
	claim->place = old ? old->place : (uint32_t)owner->nodes.count;
	claim->next = *link;
	*link = arena_ref_of(claim);
	if (old)
		drop_claim(edit, old);
	else
		vector_push(&owner->nodes, arena_ref_of(edit->node));
	if (claim != node_first_claim(edit->node)) {
		struct claim_key *key = xzalloc(sizeof(*key));

		key->node = edit->node;
		key->claim = claim;
		hashmap_insert(&edit->store->claim_keys, &key->member,
			       claim_hash(edit->node, owner));
	}
}

/* A block or a rule must not bring the names above it into being: their answers would change. */
static bool should_exist(const struct node *node)
{
	const struct branch *branch = node_branch(node);

	if (node->has_hosts || (branch && branch->existing_children))
		return true;
	node_for_each_claim (claim, node) {
		if (!(claim->flags & (CLAIM_BLOCKED | CLAIM_PASS_ANCHOR)))
			return true;
	}
	return false;
}

static void update_existence(struct store *store, struct node *node)
{
	for (struct node *parent; node && node->exists != should_exist(node); node = parent) {
		parent = node_parent(node);
		node->exists = !node->exists;
		if (parent)
			node_get_branch(parent)->existing_children += node->exists ? 1 : -1;
		notify(store, node, CHANGE_NODE);
	}
}

void edit_finish(struct node_edit *edit)
{
	struct store *store = edit->store;
	struct node *node = edit->node;
	arena_ref *at = node_claims(node);
	uint16_t before = node->flags;

	for (struct claim *claim; (claim = arena_at(*at));) {
		if (claim->owner) {
			at = &claim->next;
		} else {
			*at = claim->next;
			arena_free(claim);
		}
	}
	store->record_count += node_select(node);
	serial_put_in(store, node);
	store->zone_count += (size_t)((node->flags & CLAIM_APEX) - (before & CLAIM_APEX));
	store->incomplete_count +=
		(size_t)(!!(node->flags & CLAIM_INCOMPLETE) - !!(before & CLAIM_INCOMPLETE));
	store->pass_through_count +=
		(size_t)(!!(node->flags & CLAIM_PASS_THROUGH) - !!(before & CLAIM_PASS_THROUGH));
	store->blocked_count +=
		(size_t)(!!(node->flags & CLAIM_BLOCKED) - !!(before & CLAIM_BLOCKED));
	update_existence(store, node);
	notify(store, node,
	       node->flags == before && !(before & CLAIM_NEXT_SERVER) ? CHANGE_NODE
								      : CHANGE_SUBTREE);
	if (!serials_note_change(store, node, before, NULL))
		advance_serial(store, node);
	prune(store, node);
}

void store_note_host(struct store *store, struct node *parent, const uint8_t *name, bool has_hosts)
{
	if (store->observer.key_changed)
		store->observer.key_changed(
			store->observer.context,
			store_name_key(node_view(parent), name, name_length(name)));
	if (!serials_note_change(store, parent, parent->flags, name))
		advance_serial(store, parent);
	if (parent->has_hosts == has_hosts)
		return;
	parent->has_hosts = has_hosts;
	update_existence(store, parent);
	notify(store, parent, CHANGE_NODE);
}

void store_remove_host(struct store *store, struct node *parent, const uint8_t *name)
{
	store->record_count--;
	store_note_host(store, parent, name, host_index_remove(&store->hosts, parent, name));
	prune(store, parent);
}

/* What depends on a missing name depends on its closest ancestor too. */
void store_note_rules(struct store *store, const uint8_t *name)
{
	const uint8_t *at = name;
	struct node *node;

	serials_note_subtree(store, VIEW_HOST, name);
	while (!(node = store_find(store, VIEW_HOST, at)) && *at)
		at = name_parent(at);
	if (node)
		notify(store, node, at == name || node->has_hosts ? CHANGE_SUBTREE : CHANGE_NODE);
}

void store_commit(struct store *store)
{
	serials_commit(store);
	if (store->observer.committed)
		store->observer.committed(store->observer.context);
}

void store_end_waiting(void *context)
{
	struct store *store = context;

	if (!store->awaits_source)
		return;
	store->awaits_source = false;
	serials_note_subtree(store, VIEW_HOST, NAME_ROOT);
	store_commit(store);
}

static void free_node(struct node *node, void *unused UNUSED)
{
	node_drop_index(node);
	for (struct claim *claim = node_first_claim(node), *next; claim; claim = next) {
		next = arena_at(claim->next);
		arena_free(claim);
	}
	arena_free(node_branch(node));
	arena_free(node);
}

void store_clear(struct store *store)
{
	node_map_visit_all(&store->nodes, free_node, NULL);
	hashmap_for_each (struct store_owner, owner, &store->owners) {
		for (struct host_list *list = owner->host_lists, *next; list; list = next) {
			next = list->next;
			arena_free(list);
		}
		store_owner_free(owner);
	}
	hashmap_for_each (struct store_origin, origin, &store->origins)
		free(origin);
	hashmap_for_each (struct claim_key, key, &store->claim_keys)
		free(key);
	host_index_free(&store->hosts);
	hashmap_free(&store->claim_keys);
	node_map_free(&store->nodes);
	hashmap_free(&store->owners);
	hashmap_free(&store->origins);
	*store = (struct store){ 0 };
}
