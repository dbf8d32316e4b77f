#include "datapath/datapath.h"

#include "core/resolver/component.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"

/* The loop's clock is coarser than ours. */
#define TIMER_SLACK_MS 5
#define SOURCES_WAIT_MS 2000
#define SOURCES_POLL_MS 10

/* Takes what the worker has installed. */
static int open_misses(struct datapath *datapath)
{
	if (!datapath->new_misses || miss_handler_open(datapath->new_misses, datapath->env,
						       datapath->shadow, &datapath->error))
		return -EINVAL;
	datapath->misses = datapath->new_misses;
	return 0;
}

static void reconcile(void *context)
{
	struct datapath *datapath = context;

	if (datapath->adds_misses)
		datapath->new_misses =
			miss_handler_install(&datapath->attach.programs, &datapath->error);
	attach_reconcile(&datapath->attach);
}

static void on_reconciled(void *context)
{
	struct datapath *datapath = context;
	const struct link_plan *plan = &datapath->attach.plan;

	attach_finish(&datapath->attach);
	if (datapath->adds_misses && open_misses(datapath))
		log_error("%s get only the answers that are in the kernel's table: %s",
			  datapath->adds_misses->plural, datapath->error.text);
	else if (datapath->adds_misses)
		heartbeat_start(&datapath->heartbeat, datapath->env->loop,
				&datapath->attach.programs);
	datapath->adds_misses = NULL;
	datapath->is_reconciling = false;

	/* Only now do the link entries have generations that we know. */
	if (!datapath->heartbeat.is_stopping)
		miss_handler_start(datapath->misses);
	datapath->heartbeat.takes_misses = datapath->misses;
	datapath->heartbeat.takes_tcp =
		datapath->misses && !miss_handler_tcp_failure(datapath->misses);
	heartbeat_beat(&datapath->heartbeat);
	evtimer_add(datapath->resync_timer, AFTER_MS(plan->pause_ms + TIMER_SLACK_MS));
	if (!plan->is_pending)
		callbacks_run(&datapath->syncing);
	if (datapath->reconcile_again)
		datapath_reconcile(datapath);
}

void datapath_reconcile(struct datapath *datapath)
{
	if (datapath->phase != PHASE_ON || datapath->is_closing)
		return;
	datapath->reconcile_again = datapath->is_reconciling;
	if (datapath->is_reconciling)
		return;
	attach_prepare(&datapath->attach, datapath->shadow, datapath->waiting.count > 0);
	datapath->adds_misses = datapath->misses ? NULL : attach_needed_by(&datapath->attach, true);
	callbacks_move(&datapath->syncing, &datapath->waiting);
	datapath->is_reconciling = true;
	worker_submit(datapath->worker, reconcile, on_reconciled, datapath);
}

static void on_resync_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *datapath)
{
	datapath_reconcile(datapath);
}

static void on_published(void *context)
{
	struct datapath *datapath = context;

	if (datapath->phase != PHASE_PUBLISHING)
		return;
	datapath->phase = PHASE_ON;
	if (datapath->misses)
		heartbeat_start(&datapath->heartbeat, datapath->env->loop,
				&datapath->attach.programs);
	providers_call(&datapath->attach.providers, on_loaded, &datapath->attach.programs);
	datapath_reconcile(datapath);
}

static void unload(void *datapath)
{
	attach_close(&((struct datapath *)datapath)->attach, true);
}

static void on_unloaded(void *context)
{
	struct datapath *datapath = context;

	attach_forget_links(&datapath->attach);
	datapath->phase = PHASE_OFF;
	callbacks_run(&datapath->waiting);
}

static void close_table_and_misses(struct datapath *datapath)
{
	providers_call(&datapath->attach.providers, on_unloading);
	heartbeat_end(&datapath->heartbeat);
	trace_ring_close(datapath->trace);
	datapath->trace = NULL;
	miss_handler_close(datapath->misses);
	datapath->misses = NULL;
	if (datapath->publisher) {
		struct resolver *resolver = forwarding_of(datapath->env)->resolver;

		resolver->recursion.demand.asked = NULL;
		resolver->responder.kernel_rotations = NULL;
	}
	publisher_close(datapath->publisher);
	datapath->publisher = NULL;
}

static void start_unloading(struct datapath *datapath)
{
	datapath->phase = PHASE_UNLOADING;
	/* Or a ring would be opened after its maps have gone. */
	if (datapath->adds_misses)
		worker_drain(datapath->worker);
	programs_take_queries(&datapath->attach.programs, &datapath->queries);
	close_table_and_misses(datapath);
	worker_submit(datapath->worker, unload, on_unloaded, datapath);
}

static void load(void *context)
{
	struct datapath *datapath = context;

	datapath->err = attach_load(&datapath->attach, &datapath->error);
	if (datapath->err || !datapath->may_intercept)
		return;
	datapath->new_misses = miss_handler_install(&datapath->attach.programs, &datapath->error);
	if (!datapath->new_misses) {
		datapath->err = -EINVAL;
		attach_close(&datapath->attach, true);
	}
}

static void on_demand(void *publisher, const struct task *task)
{
	publisher_demand(publisher, &(struct demand_request){ task->query.name, task->view,
							      task->link, &task->client });
}

static int open_table_and_misses(struct datapath *datapath)
{
	struct resolver *resolver = forwarding_of(datapath->env)->resolver;
	int err;

	datapath->table.tables_fd = datapath->attach.programs.fds[TABLE_MAP];
	if (datapath->may_intercept && open_misses(datapath))
		return -EINVAL;
	err = publisher_open(&datapath->publisher, datapath->env->loop, &datapath->table,
			     &datapath->error);
	if (err)
		return err;
	resolver->recursion.demand = (struct demand_observer){ on_demand, datapath->publisher };
	resolver->responder.kernel_rotations = &datapath->attach.programs.shared->rotations;
	return 0;
}

static void note_failure(struct datapath *datapath)
{
	if (!datapath->failure || strcmp(datapath->failure, datapath->error.text) != 0)
		log_warning("the kernel cannot answer, so the daemon is answering from user space "
			    "only: %s",
			    datapath->error.text);
	free(datapath->failure);
	datapath->failure = xstrdup(datapath->error.text);
}

static void on_loaded(void *context)
{
	struct datapath *datapath = context;
	const struct programs *programs = &datapath->attach.programs;

	if (datapath->err) {
		note_failure(datapath);
		on_unloaded(datapath);
		return;
	}
	if (open_table_and_misses(datapath)) {
		note_failure(datapath);
		start_unloading(datapath);
		return;
	}
	free(datapath->failure);
	datapath->failure = NULL;
	if (programs->pins.is_private)
		log_warning("%s is not on a BPF filesystem, so the kernel will stop answering when "
			    "the daemon stops. To mount one, run: mount -t bpf bpf /sys/fs/bpf",
			    programs->pins.name);
	if (programs->fds[PROGRAM_XDP] < 0)
		log_warning("the kernel refused the XDP program, so only tc is used");
	if (programs->adopted_maps)
		log_info("adopted the %s that an earlier daemon left in %s",
			 programs->adopted_programs ? "programs and maps" : "maps",
			 programs->pins.name);
	datapath->phase = PHASE_PUBLISHING;
	datapath_trace(datapath, datapath->trace_sink);
	datapath_set_bypass(datapath, UINT64_MAX, datapath->bypass);
	rate_limit_set(&programs->shared->rate_limit, forwarding_of(datapath->env)->reply_rate);
	if (publisher_keeps_former_table(datapath->publisher))
		on_published(datapath);
	else
		publisher_wait(datapath->publisher, on_published, datapath);
}

static void remove_leftovers(void *datapath)
{
	attach_remove_leftovers(&((struct datapath *)datapath)->attach);
}

static void start_removing_leftovers(struct datapath *datapath)
{
	datapath->phase = PHASE_UNLOADING;
	worker_submit(datapath->worker, remove_leftovers, on_unloaded, datapath);
}

void datapath_sync(struct datapath *datapath, callback_fn *done, void *context)
{
	vector_push(&datapath->waiting, (struct callback){ done, context });
	if (datapath->phase != PHASE_OFF) {
		datapath_reconcile(datapath);
	} else if (attach_needed_by(&datapath->attach, false)) {
		datapath->phase = PHASE_LOADING;
		worker_submit(datapath->worker, load, on_loaded, datapath);
	} else {
		start_removing_leftovers(datapath);
	}
}

static void await_table(void *self, callback_fn *done, void *context)
{
	const struct datapath *datapath = self;

	if (datapath->publisher)
		publisher_wait(datapath->publisher, done, context);
	else
		done(context);
}

void datapath_unload(struct datapath *datapath, callback_fn *done, void *context)
{
	vector_push(&datapath->waiting, (struct callback){ done, context });
	if (datapath->phase == PHASE_ON)
		start_unloading(datapath);
	else
		start_removing_leftovers(datapath);
}

void datapath_start(struct datapath *datapath)
{
	struct env *env = datapath->env;

	datapath->table.store = &env->store;
	datapath->table.updater = env->updater;
	datapath->table.cache = forwarding_of(env)->cache;
	datapath->table.demand = (struct demand_limits){ DEMAND_MEMORY_MAX, DEMAND_IDLE_MS };
	datapath->table.order = forwarding_of(env)->order;
	datapath->worker = worker_new(env->loop, "links");
	datapath->resync_timer = must(evtimer_new(env->loop, on_resync_timer, datapath));
	env->kernel = (struct kernel_waiter){ await_table, datapath };
	attach_start(&datapath->attach, env);
}

void datapath_release(struct datapath *datapath)
{
	if (datapath->is_released || datapath->env->stop_stage)
		return;
	datapath->is_released = true;
	/* A controller never touches the node's programs, even those that have no daemon. */
	if (datapath->env->is_controller)
		env_set_ready(datapath->env);
	else
		datapath_sync(datapath, env_set_ready, datapath->env);
}

static void on_source_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *datapath)
{
	datapath_release_when_loaded(datapath);
}

void datapath_release_when_loaded(struct datapath *datapath)
{
	const struct env *env = datapath->env;

	if (!datapath->source_timer) {
		datapath->source_timer = must(evtimer_new(env->loop, on_source_timer, datapath));
		datapath->sources_due_ms = clock_now_ms() + SOURCES_WAIT_MS;
	}
	if (env->may_have_backlog && env->store.incomplete_count &&
	    clock_now_ms() < datapath->sources_due_ms)
		evtimer_add(datapath->source_timer, AFTER_MS(SOURCES_POLL_MS));
	else
		datapath_release(datapath);
}

static void add_new(sockaddr_vector *list, const sockaddr_vector *more)
{
	vector_for_each (address, more) {
		if (!sockaddrs_hold(list, address))
			vector_push(list, *address);
	}
}

void datapath_choose_addresses(struct datapath *datapath)
{
	sockaddr_vector *intercept = &datapath->env->intercept;
	AUTO_VECTOR sockaddr_vector former = *intercept;

	*intercept = (sockaddr_vector){ 0 };
	if (datapath->other_intercept)
		vector_push(intercept, sockaddr_make(datapath->other_intercept, DNS_PORT));
	else
		add_new(intercept, &datapath->stated_intercept);
	if (datapath->more_intercepts)
		add_new(intercept, datapath->more_intercepts);
	if (!sockaddrs_equal(intercept, &former))
		datapath_reconcile(datapath);
}

void datapath_fall_back(struct datapath *datapath)
{
	datapath->heartbeat.is_stopping = true;
	heartbeat_beat(&datapath->heartbeat);
	miss_handler_fall_back(datapath->misses);
}

void datapath_set_fallback(struct datapath *datapath, bool has_fallback)
{
	datapath->heartbeat.has_fallback = has_fallback;
	heartbeat_beat(&datapath->heartbeat);
}

void datapath_set_bypass(struct datapath *datapath, uint64_t mask, uint64_t flags)
{
	struct owner *owner = datapath->attach.programs.owner;

	datapath->bypass = (datapath->bypass & ~mask) | flags;
	if (!datapath->publisher)
		return;
	__atomic_or_fetch(&owner->bypass, datapath->bypass, __ATOMIC_RELAXED);
	__atomic_and_fetch(&owner->bypass, datapath->bypass | BYPASS_HELD, __ATOMIC_RELAXED);
}

uint64_t datapath_bypass(const struct datapath *datapath)
{
	const struct owner *owner = datapath->attach.programs.owner;

	if (!datapath->publisher)
		return datapath->bypass;
	return datapath->bypass | (__atomic_load_n(&owner->bypass, __ATOMIC_RELAXED) & BYPASS_HELD);
}

void datapath_reconsider(void *datapath, const uint8_t *name)
{
	struct publisher *publisher = ((struct datapath *)datapath)->publisher;

	if (publisher)
		publisher_reconsider(publisher, name);
}

static void on_links_synced(void *context)
{
	struct datapath *datapath = context;

	datapath->is_syncing_links = false;
	if (datapath->links_have_changed) {
		datapath_sync_links(datapath);
		return;
	}
	vector_for_each (waiter, &datapath->awaiting_links)
		await_table(datapath, waiter->call, waiter->context);
	vector_free(&datapath->awaiting_links);
}

void datapath_sync_links(struct datapath *datapath)
{
	if (datapath->is_syncing_links || !datapath->links_have_changed || !datapath->env->is_ready)
		return;
	datapath->links_have_changed = false;
	datapath->is_syncing_links = true;
	if (datapath->env->is_controller || datapath->env->is_closing)
		on_links_synced(datapath);
	else
		datapath_sync(datapath, on_links_synced, datapath);
}

void datapath_links_changed(struct datapath *datapath)
{
	datapath->links_have_changed = true;
	datapath_sync_links(datapath);
}

void datapath_await_links(struct datapath *datapath, callback_fn *done, void *context)
{
	if (datapath->is_syncing_links)
		vector_push(&datapath->awaiting_links, (struct callback){ done, context });
	else
		await_table(datapath, done, context);
}

void datapath_stop(struct datapath *datapath)
{
	if (!datapath->worker)
		return;
	datapath_fall_back(datapath);
	datapath->is_closing = true;
	worker_free(datapath->worker);
	close_table_and_misses(datapath);
	if (datapath->phase != PHASE_OFF)
		attach_close(&datapath->attach, datapath->env->is_uninstalling);
	else if (datapath->env->is_uninstalling)
		attach_remove_leftovers(&datapath->attach);
	callbacks_run(&datapath->syncing);
	callbacks_run(&datapath->waiting);
	attach_forget_links(&datapath->attach);
	event_free(datapath->resync_timer);
	if (datapath->source_timer)
		event_free(datapath->source_timer);
}

void datapath_trace(struct datapath *datapath, struct trace_sink sink)
{
	datapath->trace_sink = sink;
	if (!sink.see) {
		trace_ring_close(datapath->trace);
		datapath->trace = NULL;
	} else if (!datapath->trace && datapath->publisher) {
		datapath->trace = trace_ring_open(datapath->env->loop, &datapath->attach.programs,
						  datapath->env->watcher, sink);
	}
	trace_ring_renew(datapath->trace);
}

struct link_limits datapath_limits(const struct datapath *datapath)
{
	const char *unloaded =
		datapath->attach.has_reconciled ? NULL : "the BPF programs are not loaded";

	return (struct link_limits){ datapath->failure ? datapath->failure : unloaded,
				     miss_handler_tcp_failure(datapath->misses),
				     datapath->attach.links_pass_misses,
				     datapath_bypass(datapath) != 0 };
}
