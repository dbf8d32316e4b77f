#include "datapath/table/publisher.h"

#include <bpf/bpf.h>
#include <sys/param.h>

#include "datapath/table/describe.h"
#include "datapath/table/former.h"
#include "lib/base/bucket.h"
#include "lib/base/log.h"
#include "lib/base/slice.h"
#include "lib/base/worker.h"

/* Longer than most, since what does not fit in one slice pauses the negative answers. */
#define PUBLISH_MS (2 * SLICE_MS)
#define REBUILD_TRIES 3
#define AFTER_FAILURE_MS 5000
#define GRACE_RETRY_MS 500
/* Each wakes two threads, and under steady change one can as well serve many changes. */
#define GRACES_PER_SECOND 25

struct publisher {
	struct publisher_options options;
	struct entries entries;
	struct worker *worker;
	struct event *timer, *grace_retry, *grace_pause, *eviction;
	struct bucket graces; /* that nobody waits for */
	struct demand demand;
	struct cache_scan cache_scan;
	struct former_table *former; /* may be NULL */
	callback_vector waiters;
	bool is_live;      /* the programs may be reading our table */
	bool is_installed; /* they are sure to */
	bool keeps_former_table;
	bool is_closing;
	bool is_paused;        /* the table gives no negative answers */
	bool lagged;           /* since the running grace period began */
	bool retries_overflow; /* there may be room now */
	bool has_logged_full;
	size_t rebuilds;
	uint64_t no_rebuild_until_ms;

	/* One at a time. While the worker rebuilds the table, it must not change. */
	enum {
		IDLE,
		AWAITING_GRACE,
		COMPLETING,
		REBUILDING
	} activity;
	struct deferred batch;
	bool batch_frees_room;
	callback_vector batch_waiters;
	struct table rebuilt;
	struct table_shape rebuilt_shape;
	struct error error;
	int err;
};

static void run(struct publisher *publisher);

/* It returns only when every program that may have seen the old value has ended. */
static int install(const struct publisher *publisher, const struct table *table,
		   struct error *error)
{
	int err = bpf_map_update_elem(publisher->options.tables_fd, &(uint32_t){ 0 }, &table->fd,
				      BPF_ANY);

	return err ? error_system(error, err,
				  "cannot give the table of answers to the BPF programs")
		   : 0;
}

static void await_grace(void *context)
{
	struct publisher *publisher = context;

	publisher->err = install(publisher, &publisher->entries.table, &publisher->error);
}

/*
 * A program may still be reading what the batch would close or free. Meanwhile the daemon answers
 * for those names, so nobody need wait, unless the programs have another table.
 */
static void on_failed_grace(struct publisher *publisher)
{
	log_error("%s", publisher->error.text);
	entries_defer_again(&publisher->entries, &publisher->batch);
	publisher->activity = IDLE;
	evtimer_add(publisher->grace_retry, AFTER_MS(GRACE_RETRY_MS));
	if (publisher->is_installed) {
		callbacks_run(&publisher->batch_waiters);
	} else {
		table_pause_installed_negative_answers(publisher->options.tables_fd);
		callbacks_move(&publisher->waiters, &publisher->batch_waiters);
	}
}

static void on_grace(void *context)
{
	struct publisher *publisher = context;

	if (publisher->err) {
		on_failed_grace(publisher);
	} else {
		publisher->is_installed = true;
		publisher->activity = COMPLETING;
	}
	run(publisher);
}

static void start_grace(struct publisher *publisher)
{
	const struct deferred *deferred = &publisher->entries.deferred;

	if (evtimer_pending(publisher->grace_retry, NULL))
		return;
	if (publisher->is_installed && !publisher->is_paused && !publisher->waiters.count) {
		if (list_is_empty(&deferred->closing) && !deferred->leaving.count &&
		    !deferred->garbage.count)
			return;
		if (!bucket_take(&publisher->graces, clock_now_ms(), 0)) {
			evtimer_add(publisher->grace_pause, AFTER_MS(1000 / GRACES_PER_SECOND));
			return;
		}
	}
	entries_take_deferred(&publisher->entries, &publisher->batch);
	publisher->batch_frees_room = publisher->batch.garbage.count;
	publisher->lagged = false;
	callbacks_move(&publisher->batch_waiters, &publisher->waiters);
	publisher->is_live = true;
	publisher->entries.is_unread = false;
	publisher->activity = AWAITING_GRACE;
	worker_submit(publisher->worker, await_grace, on_grace, publisher);
}

static void complete_slice(struct publisher *publisher)
{
	struct slice slice = slice_start(SLICE_MS);

	while (entries_complete(&publisher->entries, &publisher->batch)) {
		if (slice_is_over(&slice))
			return;
	}
	publisher->activity = IDLE;
	publisher->retries_overflow |= publisher->batch_frees_room;
	if (publisher->is_paused && !publisher->lagged) {
		publisher->is_paused = false;
		table_pause_negative_answers(&publisher->entries.table, false);
	}
	callbacks_run(&publisher->batch_waiters);
}

static void rebuild(void *context)
{
	struct publisher *publisher = context;

	publisher->err = -EEXIST;
	for (int try = 0; try < REBUILD_TRIES && publisher->err == -EEXIST; try++)
		publisher->err = table_create(&publisher->rebuilt, publisher->rebuilt_shape,
					      &publisher->entries.table, &publisher->error);
	if (!publisher->err && publisher->is_live)
		publisher->err = install(publisher, &publisher->rebuilt, &publisher->error);
}

static void destroy_table(void *table)
{
	table_destroy(table);
	free(table);
}

static void on_rebuilt(void *context)
{
	struct publisher *publisher = context;
	struct table *unused = publisher->err ? &publisher->rebuilt : &publisher->entries.table;

	worker_submit(publisher->worker, destroy_table, NULL, xmemdup(unused, sizeof(*unused)));
	if (publisher->err) {
		log_error("%s", publisher->error.text);
		publisher->no_rebuild_until_ms = clock_now_ms() + AFTER_FAILURE_MS;
	} else {
		publisher->entries.table = publisher->rebuilt;
		publisher->rebuilds++;
		publisher->retries_overflow = true;
		log_debug("the table is now %zu bytes", table_memory(publisher->rebuilt.shape));
	}
	publisher->activity = IDLE;
	run(publisher);
}

/* The store has names that the table lacks, and will not have in a moment. */
static void note_lag(struct publisher *publisher)
{
	publisher->lagged = true;
	if (publisher->is_live && !publisher->is_paused) {
		publisher->is_paused = true;
		table_pause_negative_answers(&publisher->entries.table, true);
	}
}

/* Returns false if no larger table is to be had. */
static bool seek_room(struct publisher *publisher)
{
	if (clock_now_ms() < publisher->no_rebuild_until_ms ||
	    !table_plan(&publisher->entries.table,
			publisher->options.store->nodes.count +
				publisher->entries.cache_nodes.count,
			entries_record_size(&publisher->entries), publisher->options.memory_max,
			&publisher->rebuilt_shape))
		return false;
	note_lag(publisher);
	if (publisher->activity == IDLE) {
		publisher->activity = REBUILDING;
		worker_submit(publisher->worker, rebuild, on_rebuilt, publisher);
	}
	return true;
}

static void overflow(struct publisher *publisher, struct list *queue, int cause)
{
	bool is_cached = entries_first(queue)->is_cache_node;

	entries_overflow_first(&publisher->entries, queue);
	if (is_cached)
		return;
	if (cause == -ENOSPC)
		publisher->cache_scan = (struct cache_scan){ .purpose = SCAN_TO_DROP };
	publisher->retries_overflow = false;
	if (cause == -ENOSPC && !publisher->has_logged_full) {
		publisher->has_logged_full = true;
		log_warning("the kernel's table is full at %zu bytes, so the daemon answers for "
			    "the names that do not fit. To make room, raise --table-memory",
			    table_memory(publisher->entries.table.shape));
	}
}

/* Returns false if it must wait for the worker. */
static bool publish_slice(struct publisher *publisher)
{
	struct entries *entries = &publisher->entries;

	for (struct slice slice = slice_start(PUBLISH_MS); !slice_is_over(&slice);) {
		struct list *queue = entries->dirty_count ? &entries->dirty : &entries->overflow;
		const struct node *node;
		int err;

		if (entries_prepare(entries) || cached_names_scan(entries, &publisher->cache_scan))
			continue;
		if (list_is_empty(queue) ||
		    (!entries->dirty_count && !publisher->retries_overflow)) {
			publisher->retries_overflow = false;
			break;
		}
		node = entries_first(queue);
		if (!node->is_cache_node)
			table_set_state(&entries->table, 0);
		/* Our own records come first. */
		if (entries->overflow_count && node->is_cache_node) {
			entries_overflow_first(entries, queue);
			continue;
		}
		err = entries_publish_first(entries, queue);
		if (err == -ENOSPC && seek_room(publisher))
			return false;
		if (err)
			overflow(publisher, queue, err);
		else if (node->is_cache_node)
			demand_weigh(&publisher->demand, node);
	}
	return true;
}

static bool is_current(const struct publisher *publisher)
{
	return entries_are_current(&publisher->entries) && !publisher->cache_scan.purpose;
}

static bool may_publish(const struct publisher *publisher)
{
	return !publisher->is_closing && !publisher->keeps_former_table &&
	       publisher->activity != REBUILDING && !publisher->options.store->half_updated;
}

/* Only a whole table proves that a name is not ours, should the daemon end now. */
static void note_if_whole(struct publisher *publisher)
{
	uint32_t synced = publisher->options.store->incomplete_count ? 0 : TABLE_SYNCED;

	if (entries_are_current(&publisher->entries) && !publisher->entries.overflow_count)
		table_set_state(&publisher->entries.table, TABLE_WHOLE | synced);
}

static void run(struct publisher *publisher)
{
	if (!may_publish(publisher))
		return;
	if (publisher->activity == COMPLETING)
		complete_slice(publisher);
	if (publish_slice(publisher)) {
		note_if_whole(publisher);
		if (!is_current(publisher))
			note_lag(publisher);
		else if (publisher->activity == IDLE)
			start_grace(publisher);
		if (!is_current(publisher) || publisher->retries_overflow)
			evtimer_add(publisher->timer, AFTER_MS(0));
	}
	if (publisher->activity == COMPLETING)
		evtimer_add(publisher->timer, AFTER_MS(0));
}

static void on_committed(void *entries)
{
	struct publisher *publisher = container_of(entries, struct publisher, entries);

	publisher->keeps_former_table =
		publisher->former && !former_table_give_way(publisher->former);
	run(publisher);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *entries)
{
	on_committed(entries);
}

static void run_soon(struct publisher *publisher)
{
	if (!publisher->keeps_former_table && !evtimer_pending(publisher->timer, NULL))
		evtimer_add(publisher->timer, AFTER_MS(0));
}

static void on_cache_changed(void *entries, uint32_t view, const uint8_t *name)
{
	cached_names_changed(entries, view, name);
	run_soon(container_of(entries, struct publisher, entries));
}

/* At the cap, the last quarter is left for our own names, so that a new one fits at once. */
static bool has_spare_room(const struct publisher *publisher)
{
	const struct table *table = &publisher->entries.table;

	if (publisher->entries.overflow_count)
		return false;
	return table_memory(table->shape) + TABLE_PAGE_SIZE <= publisher->options.memory_max ||
	       !table_is_crowded(table);
}

void publisher_demand(struct publisher *publisher, const struct demand_request *request)
{
	bool was_current = is_current(publisher);

	if (!demand_add(&publisher->demand, request, has_spare_room(publisher)))
		return;
	if (was_current && may_publish(publisher))
		publish_slice(publisher);
	run_soon(publisher);
	if (!evtimer_pending(publisher->eviction, NULL))
		evtimer_add(publisher->eviction, AFTER_MS(publisher->options.demand.idle_ms));
}

static void on_eviction(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct publisher *publisher = context;
	uint64_t wait_ms = publisher->activity == REBUILDING
				   ? GRACE_RETRY_MS
				   : demand_evict_idle(&publisher->demand);

	if (publisher->entries.demanded_count)
		evtimer_add(publisher->eviction, AFTER_MS(wait_ms));
	run_soon(publisher);
}

void publisher_reconsider(struct publisher *publisher, const uint8_t *name)
{
	bool is_wildcard = name_is_wildcard(name);
	struct node *node = store_find(publisher->options.store, VIEW_HOST,
				       is_wildcard ? name_parent(name) : name);

	if (node)
		entries_changed(&publisher->entries, node,
				is_wildcard ? CHANGE_SUBTREE : CHANGE_NODE);
	if (*name)
		dependents_invalidate(&publisher->entries.dependents, watch_key(name_parent(name)));
	run_soon(publisher);
}

static void mark_all(struct publisher *publisher, const struct node_list *roots)
{
	for (struct node *root = arena_at(roots->first); root; root = node_next_sibling(root))
		entries_changed(&publisher->entries, root, CHANGE_SUBTREE);
}

int publisher_open(struct publisher **out, struct event_base *loop,
		   const struct publisher_options *options, struct error *error)
{
	struct publisher *publisher = xzalloc(sizeof(*publisher));
	int err =
		table_create(&publisher->entries.table, (struct table_shape){ 1, 1 }, NULL, error);

	if (err) {
		free(publisher);
		return err;
	}
	publisher->options = *options;
	publisher->worker = worker_new(loop, "table");
	publisher->timer = must(evtimer_new(loop, on_timer, &publisher->entries));
	publisher->grace_pause = must(evtimer_new(loop, on_timer, &publisher->entries));
	publisher->graces.per_second = GRACES_PER_SECOND;
	publisher->grace_retry = must(evtimer_new(loop, on_timer, &publisher->entries));
	publisher->eviction = must(evtimer_new(loop, on_eviction, publisher));
	entries_init(&publisher->entries);
	demand_init(&publisher->demand, &publisher->entries, options->demand);
	publisher->entries.is_unread = true;
	publisher->entries.builder.store = options->store;
	publisher->entries.builder.cache = options->cache;
	publisher->entries.builder.watched = options->watched;
	publisher->entries.builder.order = options->order;
	if (options->cache) {
		options->cache->observer =
			(struct cache_observer){ on_cache_changed, cached_names_were_used,
						 &publisher->entries };
		publisher->cache_scan.purpose = SCAN_TO_ADD;
	}
	options->store->observer =
		(struct store_observer){ entries_changed, entries_removing, entries_key_changed,
					 on_committed, &publisher->entries };
	mark_all(publisher, &options->store->roots);
	publisher->former =
		former_table_open(loop, options->store, options->updater, options->tables_fd,
				  (struct callback){ on_committed, &publisher->entries });
	publisher->keeps_former_table = publisher->former;
	evtimer_add(publisher->timer,
		    AFTER_MS(publisher->keeps_former_table ? options->former_table_ms : 0));
	*out = publisher;
	return 0;
}

bool publisher_keeps_former_table(const struct publisher *publisher)
{
	return publisher->keeps_former_table;
}

void publisher_close(struct publisher *publisher)
{
	if (!publisher)
		return;
	publisher->is_closing = true;
	worker_free(publisher->worker);
	while (publisher->activity == COMPLETING &&
	       entries_complete(&publisher->entries, &publisher->batch))
		continue;
	callbacks_run(&publisher->batch_waiters);
	callbacks_run(&publisher->waiters);
	publisher->options.store->observer = (struct store_observer){ 0 };
	if (publisher->options.cache)
		publisher->options.cache->observer = (struct cache_observer){ 0 };
	former_table_close(publisher->former);
	cached_names_free(&publisher->entries);
	demand_free(&publisher->demand);
	entries_free(&publisher->entries);
	event_free(publisher->eviction);
	event_free(publisher->timer);
	event_free(publisher->grace_retry);
	event_free(publisher->grace_pause);
	free(publisher);
}

void publisher_wait(struct publisher *publisher, callback_fn *done, void *context)
{
	vector_push(&publisher->waiters, (struct callback){ done, context });
	evtimer_add(publisher->timer, AFTER_MS(0));
}

struct publisher_stats publisher_stats(const struct publisher *publisher)
{
	const struct entries *entries = &publisher->entries;

	return (struct publisher_stats){
		.names = entries->table.names - entries->table.bare_roots,
		.cached = entries->cached_count,
		.demanded = entries->demanded_count,
		.demand_memory = demand_memory(&publisher->demand),
		.demand_refused = publisher->demand.refused,
		.overflow = entries->overflow_count,
		.pending = MAX(entries->dirty_count, (size_t)!is_current(publisher)),
		.memory = table_memory(entries->table.shape),
		.memory_used = entries->table.used_granules * TABLE_GRANULE,
		.rebuilds = publisher->rebuilds
	};
}

const struct node_map *publisher_cache_nodes(const struct publisher *publisher)
{
	return &publisher->entries.cache_nodes;
}

json_object *publisher_describe(const struct publisher *publisher, const struct node *node)
{
	uint32_t ref = entries_record_of(node);
	json_object *out = ref ? record_describe(&publisher->entries.table, ref) : NULL;

	if (out)
		json_set_bool(out, "demanded",
			      node->is_cache_node && cache_node_is_demanded(cache_node_of(node)));
	return out;
}
