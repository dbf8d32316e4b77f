#include "core/store/update.h"

#include "core/store/conflicts.h"
#include "core/store/host_update.h"
#include "core/store/serial.h"
#include "lib/base/log.h"
#include "lib/base/slice.h"

/* Up to so many changes get a longer slice of their own, so that they are a single step. */
#define ATOMIC_CHANGES_MAX 4096
#define ATOMIC_MS 8
#define CONFLICTS_LOGGED_MAX 100
struct item {
	const char *origin;
	struct changeset *changeset;
};

struct put {
	struct store_owner *owner;
	const uint8_t *name;
	union {
		struct claim *claim;
		struct node *node; /* once it is put */
	};
	uint32_t view;
};

/* A host list is put in its turn, since a pool's records are in the order of their arrival. */
struct host_put {
	struct host_list *list;
	size_t puts_before;
};

struct stale_claim {
	struct node *node;
	struct claim *claim;
};

/* A phase's changes to a name with an index. Each edit there is costly, so they share one. */
struct batch {
	struct hash_member member;
	struct list of_update;
	struct node *node;
	VECTOR(size_t) places; /* among the puts, or the stale claims */
	size_t done;
};

enum phase {
	PHASE_COMPARE,
	PHASE_FIND_OWNERS,
	PHASE_FIND_STALE,
	PHASE_PUT, /* before any withdrawal, so that a name that moves is never missing */
	PHASE_WITHDRAW,
	PHASE_REPORT,
	PHASE_EXPLAIN,
	PHASE_RELEASE,
	PHASE_DONE,
};

struct update {
	string_vector origins, whole_origins;
	VECTOR(struct item) items;

	uint32_t generation;
	enum phase phase;
	size_t at, name_at; /* how far the phase has come */
	struct store_owner *owner;
	struct list *cursor;
	VECTOR(struct store_owner *) owners; /* all whose claims may be left over */
	VECTOR(struct put) puts;
	VECTOR(struct stale_claim) stale_claims;
	VECTOR(struct host_put) host_puts;
	VECTOR(struct claim *) host_claims; /* for the puts after the compared ones */
	size_t compared_puts, host_names;
	size_t host_at; /* among the host puts, or the owners */
	struct host_ref host;
	struct hashmap batches;
	struct list batch_queue;
	size_t names, new_names, conflicts;
};

struct update *update_new(void)
{
	struct update *update = xzalloc(sizeof(*update));

	list_init(&update->batch_queue);
	return update;
}

void update_replace_origin(struct update *update, const char *origin, changeset_vector *changesets)
{
	char *name = xstrdup(origin);

	vector_push(&update->whole_origins, name);
	vector_for_each (changeset, changesets)
		vector_push(&update->items, (struct item){ name, *changeset });
	vector_free(changesets);
}

void update_replace_object(struct update *update, const char *origin, struct changeset *changeset)
{
	char *name = xstrdup(origin);

	vector_push(&update->origins, name);
	vector_push(&update->items, (struct item){ name, changeset });
}

void update_free(void *context)
{
	struct update *update = context;

	vector_for_each (item, &update->items)
		changeset_free(item->changeset);
	vector_for_each (claim, &update->host_claims)
		free(*claim);
	vector_free(&update->host_claims);
	vector_free(&update->host_puts);
	hashmap_free(&update->batches);
	string_vector_free(&update->origins);
	string_vector_free(&update->whole_origins);
	vector_free(&update->items);
	vector_free(&update->owners);
	vector_free(&update->puts);
	vector_free(&update->stale_claims);
	free(update);
}

static void compare_name(struct store *store, struct update *update, uint32_t view,
			 struct changeset_name *name)
{
	const struct node *node = store_find(store, view, name->name);
	struct claim *current = store_find_claim(store, node, update->owner);
	bool is_same;

	update->names++;
	update->new_names += !node;
	serial_take_out(store, node);
	name->claim = claim_resolve_keeps(name->claim, current);
	is_same = name->claim && current && claim_equal(current, name->claim);
	serial_put_in(store, node);
	if (!name->claim)
		return;
	name->claim->round = update->owner->round;
	if (current)
		current->round = update->owner->round;
	if (!is_same)
		vector_push(&update->puts,
			    (struct put){ update->owner, name->name, { name->claim }, view });
}

/* Counts a conflict, and returns whether to log it. */
static bool count_conflict(struct update *update)
{
	return update->conflicts++ < CONFLICTS_LOGGED_MAX;
}

static void log_conflict(const struct store_owner *owner, const char *text)
{
	AUTO_FREE char *owner_text = store_owner_text(owner);

	log_warning("%s: %s", owner_text, text);
}

/* Diagnostics keep their order, so the search goes on from the last one found. */
static bool has_diagnostic(const struct store_owner *owner, const char *text, size_t *place)
{
	for (size_t tried = 0; tried < owner->diagnostics.count; tried++, ++*place) {
		if (!strcmp(owner->diagnostics.items[*place % owner->diagnostics.count].text, text))
			return true;
	}
	return false;
}

static void take_diagnostics(struct update *update, struct store_owner *owner,
			     diagnostic_vector *diagnostics)
{
	size_t place = 0;

	vector_for_each (diagnostic, diagnostics) {
		if (update->conflicts <= CONFLICTS_LOGGED_MAX &&
		    verdict_is_fault(diagnostic->verdict) &&
		    !has_diagnostic(owner, diagnostic->text, &place) && count_conflict(update))
			log_conflict(owner, diagnostic->text);
	}
	diagnostics_free(&owner->diagnostics);
	owner->diagnostics = *diagnostics;
	*diagnostics = (diagnostic_vector){ 0 };
}

static void start_hosts(struct store *store, struct update *update, const struct host_list *list)
{
	update->host.list = store_add_host_list(store, update->owner, list);
	vector_push(&update->host_puts, (struct host_put){ update->host.list, update->puts.count });
	update->host_names += 2 * (size_t)list->count;
}

/* Those of its claims that this update does not confirm are stale. */
static void start_round(struct store *store, struct update *update, struct store_owner *owner)
{
	owner->round++;
	store_uncount_hosts(store, owner);
	vector_push(&update->owners, owner);
}

/* Each step does one name's worth of work, and returns false when its phase is over. */
static bool step_compare(struct store *store, struct update *update)
{
	const struct item *item;

	if (update->at == update->items.count)
		return false;
	item = &update->items.items[update->at];
	if (!update->owner) {
		update->owner = store_get_owner(store, item->origin, item->changeset->object);
		if (item->changeset->names.count || item->changeset->hosts) {
			update->owner->priority = item->changeset->priority;
			update->owner->copy_of = item->changeset->copy_of;
			update->owner->is_in_cluster_dns = item->changeset->is_in_cluster_dns;
		}
		take_diagnostics(update, update->owner, &item->changeset->diagnostics);
		if (item->changeset->unreadable && !update->owner->nodes.count &&
		    !update->owner->host_lists)
			item->changeset->unreadable = false; /* nothing to keep */
		if (update->owner->generation != update->generation && !item->changeset->unreadable)
			start_round(store, update, update->owner);
		update->owner->generation = update->generation;
		if (item->changeset->hosts)
			start_hosts(store, update, item->changeset->hosts);
	}
	if (update->name_at < item->changeset->names.count) {
		compare_name(store, update, item->changeset->view,
			     &item->changeset->names.items[update->name_at++]);
	} else if (update->host.list && host_ref_next(&update->host)) {
		store_confirm_host(store, &update->host);
	} else {
		update->host = (struct host_ref){ 0 };
		update->owner = NULL;
		update->name_at = 0;
		update->at++;
	}
	return true;
}

/* Moves the cursor along `head`. At its end, returns NULL and goes on to the phase's next list. */
static struct list *next_member(struct update *update, const struct list *head)
{
	update->cursor = (update->cursor ? update->cursor : head)->next;
	if (update->cursor == head) {
		update->cursor = NULL;
		update->at++;
	}
	return update->cursor;
}

static bool step_find_owners(struct store *store, struct update *update)
{
	const struct store_origin *origin;

	if (update->at == update->whole_origins.count)
		return false;
	origin = store_find_origin(store, update->whole_origins.items[update->at]);
	if (!origin) {
		update->at++;
	} else if (next_member(update, &origin->owners)) {
		struct store_owner *owner =
			container_of(update->cursor, struct store_owner, of_origin);

		if (owner->generation != update->generation) {
			diagnostics_free(&owner->diagnostics);
			start_round(store, update, owner);
		}
	}
	return true;
}

/* The same for the nodes where an owner has claims. */
static struct node *next_node(struct update *update, const struct store_owner *owner)
{
	if (update->name_at < owner->nodes.count)
		return arena_at(owner->nodes.items[update->name_at++]);
	update->name_at = 0;
	update->at++;
	return NULL;
}

static bool step_find_stale(struct store *store, struct update *update)
{
	const struct store_owner *owner;
	struct claim *claim;
	struct node *node;

	if (update->at == update->owners.count)
		return false;
	owner = update->owners.items[update->at];
	node = next_node(update, owner);
	claim = store_find_claim(store, node, owner);
	if (claim && claim->round != owner->round)
		vector_push(&update->stale_claims, (struct stale_claim){ node, claim });
	return true;
}

typedef void change_fn(struct update *update, struct node_edit *edit, size_t place);

static void put_claim(struct update *update, struct node_edit *edit, size_t place)
{
	struct put *put = &update->puts.items[place];

	edit_put(edit, put->owner, put->claim);
	put->node = edit->node;
}

static void withdraw_claim(struct update *update, struct node_edit *edit, size_t place)
{
	edit_withdraw(edit, update->stale_claims.items[place].claim);
}

static struct batch *get_batch(struct update *update, struct node *node)
{
	uint64_t key = node_key(node);
	struct batch *batch;

	hashmap_for_each_match (struct batch, known, &update->batches, key) {
		if (known->node == node)
			return known;
	}
	batch = xzalloc(sizeof(*batch));
	batch->node = node;
	hashmap_insert(&update->batches, &batch->member, key);
	list_append(&update->batch_queue, &batch->of_update);
	return batch;
}

/* Makes one of the phase's changes, which is to `node`, or leaves it to the node's batch. */
static void make_change(struct store *store, struct update *update, struct node *node,
			change_fn *change, size_t place)
{
	store->half_updated = true;
	if (node_index(node)) {
		struct batch *batch = get_batch(update, node);

		vector_push(&batch->places, place);
	} else {
		struct node_edit edit = store_edit(store, node);

		change(update, &edit, place);
		edit_finish(&edit);
	}
}

static bool step_batch(struct store *store, struct update *update, change_fn *change)
{
	struct node_edit edit;
	struct batch *batch;
	struct slice slice;

	if (list_is_empty(&update->batch_queue))
		return false;
	batch = container_of(update->batch_queue.next, struct batch, of_update);
	edit = store_edit(store, batch->node);
	slice = slice_start(SLICE_MS);
	do
		change(update, &edit, batch->places.items[batch->done++]);
	while (batch->done < batch->places.count && !slice_is_over(&slice));
	edit_finish(&edit);
	if (batch->done == batch->places.count) {
		hashmap_remove(&update->batches, &batch->member);
		list_remove(&batch->of_update);
		vector_free(&batch->places);
		free(batch);
	}
	return true;
}

static void step_put_host(struct store *store, struct update *update, struct host_list *list)
{
	uint8_t name[DNS_NAME_MAX];
	struct claim *claim;

	update->host.list = list;
	if (!host_ref_next(&update->host)) {
		store_end_host_list(list);
		update->host = (struct host_ref){ 0 };
		update->host_at++;
	} else if ((claim = store_put_host(store, &update->host, name))) {
		vector_push(&update->host_claims, claim);
		vector_push(&update->puts, (struct put){ .owner = list->owner, .claim = claim });
		make_change(store, update, store_get_node(store, list->view, name), put_claim,
			    update->puts.count - 1);
	}
}

static bool step_put(struct store *store, struct update *update)
{
	const struct put *put;

	if (update->host_at < update->host_puts.count &&
	    update->host_puts.items[update->host_at].puts_before == update->at) {
		step_put_host(store, update, update->host_puts.items[update->host_at].list);
		return true;
	}
	if (update->at == update->compared_puts)
		return step_batch(store, update, put_claim);
	put = &update->puts.items[update->at];
	make_change(store, update, store_get_node(store, put->view, put->name), put_claim,
		    update->at);
	update->at++;
	return true;
}

static bool step_withdraw(struct store *store, struct update *update)
{
	if (update->at < update->stale_claims.count) {
		make_change(store, update, update->stale_claims.items[update->at].node,
			    withdraw_claim, update->at);
		update->at++;
		return true;
	}
	if (step_batch(store, update, withdraw_claim))
		return true;
	if (update->host_at < update->owners.count) {
		update->host_at += !store_withdraw_host(
			store, update->owners.items[update->host_at], &update->host);
		return true;
	}
	store->half_updated = false;
	store_commit(store);
	return false;
}

/* Only now: a record that moves between objects is in conflict with itself for a moment. */
static bool step_report(struct store *store, struct update *update)
{
	const struct claim *claim;
	const struct put *put;

	if (update->at == update->puts.count)
		return false;
	put = &update->puts.items[update->at++];
	claim = store_find_claim(store, put->node, put->owner);
	claim_for_each (rrset, claim) {
		if (claim_conflict(put->node, claim, rrset) && count_conflict(update)) {
			AUTO_FREE char *text = claim_conflict_text(put->node, claim, rrset);

			log_conflict(put->owner, text);
		}
	}
	return true;
}

static bool step_explain(struct store *store, struct update *update)
{
	const struct item *item;
	const struct node *node;

	if (update->at == update->items.count)
		return false;
	item = &update->items.items[update->at];
	if (!item->changeset->conflicts) {
		update->at++;
		return true;
	}
	if (!update->name_at)
		update->owner = store_find_owner(store, item->origin, item->changeset->object);
	node = next_node(update, update->owner);
	if (node)
		claim_add_conflicts(node, store_find_claim(store, node, update->owner),
				    item->changeset->conflicts);
	return true;
}

static bool step_release(struct store *store, struct update *update)
{
	if (!update->owners.count)
		return false;
	store_release_owner(store, update->owners.items[--update->owners.count]);
	return true;
}

static bool (*const steps[PHASE_DONE])(struct store *store, struct update *update) = {
	[PHASE_COMPARE] = step_compare,       [PHASE_FIND_OWNERS] = step_find_owners,
	[PHASE_FIND_STALE] = step_find_stale, [PHASE_PUT] = step_put,
	[PHASE_WITHDRAW] = step_withdraw,     [PHASE_REPORT] = step_report,
	[PHASE_EXPLAIN] = step_explain,       [PHASE_RELEASE] = step_release,
};

bool update_run_slice(struct update *update, struct store *store, uint32_t generation)
{
	struct slice slice = slice_start(SLICE_MS);

	update->generation = generation;
	while (update->phase != PHASE_DONE && !slice_is_over(&slice)) {
		if (steps[update->phase](store, update))
			continue;
		update->at = update->host_at = 0;
		if (++update->phase != PHASE_PUT)
			continue;
		node_map_reserve(&store->nodes, update->new_names);
		update->compared_puts = update->puts.count;
		if (update->puts.count + update->host_names + update->stale_claims.count <=
		    ATOMIC_CHANGES_MAX)
			slice = slice_start(ATOMIC_MS);
	}
	if (update->phase != PHASE_DONE)
		return false;
	if (update->conflicts > CONFLICTS_LOGGED_MAX)
		log_warning("more records are in conflict than are logged here: see `wirednsctl "
			    "problem show`");
	return true;
}

struct update_counts update_counts(const struct update *update)
{
	return (struct update_counts){ .objects = update->items.count,
				       .names = update->names + update->host_names,
				       .withdrawn = update->stale_claims.count,
				       .conflicts = update->conflicts };
}
