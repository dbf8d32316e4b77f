/* UPDATE (RFC 2136): who may send it, the queue in which it waits, and its reply. */
#include "core/resolver/component.h"
#include "core/store/next_server.h"
#include "core/transfer/component.h"
#include "lib/base/bucket.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "sources/ddns/host_zone.h"
#include "sources/ddns/permission.h"
#include "sources/ddns/tenant_zone.h"

#define PENDING_MAX 1024
#define PENDING_BYTES_MAX (4 << 20)
/* By then its client has given up, and may have sent a newer one elsewhere. */
#define WAIT_MAX_MS 10000
/* VMs need no key, so they get only a part of the queue, and each only a part of that. */
#define VM_PENDING_MAX 128
#define VM_UPDATES_PER_SECOND 10
#define VM_MESSAGE_MAX 1024

/* Each has one update under way, so a slow storage holds up only its own. */
struct queue {
	struct list waiting;
	bool is_busy, is_starting;
	void (*run)(struct transaction *transaction);
};

struct vm_rate {
	uint32_t link;
	struct bucket bucket;
};

struct ddns {
	struct env *env;
	zone_rules allowed;
	permissions permissions;

	struct worker *worker;
	struct queue host, tenants;
	struct event *start;
	size_t pending, pending_bytes;
	VECTOR(struct vm_rate) vm_rates;
	uint64_t counts[DNS_NOTZONE + 1]; /* by rcode */
};

struct queued {
	struct transaction transaction;
	struct ddns *ddns;
	struct queue *queue;
	struct list member;
	struct pending *pending;
	size_t size;
};

static bool is_failed_prerequisite(unsigned rcode)
{
	return rcode == DNS_NXDOMAIN || rcode == DNS_YXDOMAIN || rcode == DNS_NXRRSET ||
	       rcode == DNS_YXRRSET;
}

/* The log's limits are for each format, so those with no key cannot crowd the others out. */
static void log_outcome(const struct transaction *transaction, const struct task *task)
{
	const struct draft *draft = &transaction->draft;
	const struct tsig_key *key = task_key(task);
	bool is_unmet = is_failed_prerequisite(draft->rcode);
	enum log_level level = draft->rcode && !is_unmet ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO;
	const char *summary = transaction->summary ? transaction->summary : "nothing has changed";
	AUTO_FREE char *ignored = draft_describe_ignored(draft);
	AUTO_FREE char *outcome =
		draft->rcode ? xformat(" got %s%s: %s", rcode_text(draft->rcode),
				       is_unmet ? " for a prerequisite" : "", draft->cause.text)
			     : xformat(": %s%s", summary, ignored);

	if (key)
		log_write(level, "UPDATE of %s from %s with the key %s%s",
			  name_text(task->query.name).text, transaction->sender,
			  name_text(key->name).text, outcome);
	else
		log_write(level, "UPDATE of %s from %s%s", name_text(task->query.name).text,
			  transaction->sender, outcome);
}

/* A storage's faults name the host's files and servers, so only the holder of a key sees them. */
static size_t write_reply(const struct queued *queued, const struct task *task, uint8_t *out)
{
	const struct draft *draft = &queued->transaction.draft;

	log_outcome(&queued->transaction, task);
	queued->ddns->counts[draft->rcode]++;
	if (!draft->rcode)
		return task_reject(task, DNS_NOERROR, out);
	task_note_text(task, draft->cause.text);
	return task_fail(task, draft->rcode,
			 draft->rcode == DNS_REFUSED ? EDE_PROHIBITED : EDE_OTHER,
			 task_key(task) || draft->rcode != DNS_SERVFAIL ? draft->cause.text
									: "try again later",
			 out);
}

static void queued_free(struct queued *queued)
{
	update_message_free(&queued->transaction.message);
	draft_free(&queued->transaction.draft);
	free(queued->transaction.sender);
	free(queued->transaction.summary);
	free(queued);
}

static void reply(void *context)
{
	struct queued *queued = context;
	const struct task *task = &queued->pending->task;

	queued->ddns->pending--;
	queued->ddns->pending_bytes -= queued->size;
	/* The stop has not waited for it, so it may have been made or not, and gets no reply. */
	pending_reply(queued->pending,
		      queued->ddns->env->is_closing
			      ? 0
			      : write_reply(queued, task, task->responder->late_reply));
	queued_free(queued);
}

static int check_stopping(const struct env *env, struct draft *draft)
{
	return env->stop_stage > EVENT_STOPPING || env->is_closing
		       ? draft_fail(draft, DNS_SERVFAIL, "the daemon is stopping")
		       : 0;
}

static int check_wait(struct queued *queued)
{
	struct draft *draft = &queued->transaction.draft;

	if (clock_now_ns() - queued->pending->task.asked_ns > WAIT_MAX_MS * NS_PER_MS)
		return draft_fail(draft, DNS_SERVFAIL,
				  "the update waited too long to be stored: send it again");
	return check_stopping(queued->ddns->env, draft);
}

/* An update that fails at once comes back here, and this loop goes on for it. */
static void start_next(struct queue *queue)
{
	if (queue->is_starting)
		return;
	queue->is_starting = true;
	while (!queue->is_busy && !list_is_empty(&queue->waiting)) {
		struct queued *next =
			container_of(list_shift(&queue->waiting), struct queued, member);

		queue->is_busy = !check_wait(next);
		if (queue->is_busy)
			queue->run(&next->transaction);
		else
			reply(next);
	}
	queue->is_starting = false;
}

static void on_done(struct transaction *transaction)
{
	struct queued *queued = container_of(transaction, struct queued, transaction);
	struct queue *queue = queued->queue;

	if (!transaction->draft.rcode && transaction->summary && !transaction->env->is_closing)
		env_await_kernel(transaction->env, reply, queued);
	else
		reply(queued);
	queue->is_busy = false;
	start_next(queue);
}

/* Never within answer(), since a transport must learn of a late reply before it gets it. */
static void on_start(evutil_socket_t fd UNUSED, short events UNUSED, void *self)
{
	struct ddns *ddns = self;

	start_next(&ddns->host);
	start_next(&ddns->tenants);
}

/* A bucket that has not been used for a second is full, and so can serve another link. */
static bool take_vms_turn(struct ddns *ddns, uint32_t link)
{
	uint64_t now_ms = clock_now_ms();
	struct vm_rate *own = NULL;

	vector_for_each (rate, &ddns->vm_rates) {
		if (rate->link == link || (!own && now_ms - rate->bucket.filled_ms >= 1000))
			own = rate;
	}
	if (!own) {
		vector_push(&ddns->vm_rates,
			    (struct vm_rate){ .bucket.per_second = VM_UPDATES_PER_SECOND });
		own = &ddns->vm_rates.items[ddns->vm_rates.count - 1];
	}
	own->link = link;
	return bucket_take(&own->bucket, now_ms, 0);
}

static int check_room(struct ddns *ddns, struct queued *queued)
{
	struct draft *draft = &queued->transaction.draft;
	uint32_t link = queued->transaction.vm_link;

	if (link && queued->size > VM_MESSAGE_MAX)
		return draft_fail(draft, DNS_REFUSED,
				  "an update that is not signed may have at most %d bytes",
				  VM_MESSAGE_MAX);
	if (link && !take_vms_turn(ddns, link))
		return draft_fail(draft, DNS_SERVFAIL, "a VM may send only %d updates a second",
				  VM_UPDATES_PER_SECOND);
	if (ddns->pending >= (link ? VM_PENDING_MAX : PENDING_MAX) ||
	    ddns->pending_bytes + queued->size > PENDING_BYTES_MAX)
		return draft_fail(draft, DNS_SERVFAIL, "too many updates are waiting");
	return check_stopping(ddns->env, draft);
}

static char *describe_sender(const struct env *env, const struct task *task)
{
	const char *server =
		view_is_tenant(task->view) ? env->views.name(env->views.context, task->view) : NULL;

	return xformat("%s%s%s", ip_text(&task->client).text, server ? " in " : "",
		       server ? server : "");
}

static size_t answer(void *self, const struct task *task, const struct request *request,
		     uint8_t *out)
{
	struct ddns *ddns = self;
	struct transaction *transaction;
	struct queued *queued;
	struct draft *draft;
	size_t size;

	if (!ddns->allowed.count && !view_is_tenant(task->view))
		return task_fail(task, DNS_NOTIMP, EDE_OTHER, "no zone allows UPDATE", out);
	queued = xzalloc(sizeof(*queued));
	transaction = &queued->transaction;
	draft = &transaction->draft;
	*queued = (struct queued){ { ddns->env, ddns->worker,
				     .sender = describe_sender(ddns->env, task), .done = on_done },
				   ddns,
				   .size = request->size };
	if (!permission_check(&ddns->permissions, task, transaction) && !check_room(ddns, queued))
		draft->rcode = update_message_parse(&transaction->message, &task->query,
						    request->wire, request->size, &draft->cause);
	if (draft->rcode) {
		size = write_reply(queued, task, out);
		queued_free(queued);
		return size;
	}
	queued->pending = pending_new(task);
	queued->queue = view_is_tenant(transaction->view) ? &ddns->tenants : &ddns->host;
	ddns->pending++;
	ddns->pending_bytes += queued->size;
	list_append(&queued->queue->waiting, &queued->member);
	event_active(ddns->start, 0, 0);
	return RESOLVE_LATER;
}

static int configure(void *self, struct error *error)
{
	struct ddns *ddns = self;

	transfers_keep_serials(ddns->env, &ddns->allowed);
	return permissions_build(&ddns->permissions, &ddns->allowed,
				 &forwarding_of(ddns->env)->keys, error);
}

static int open_ddns(void *self, struct error *error UNUSED)
{
	struct ddns *ddns = self;

	ddns->host.run = host_zone_update;
	ddns->tenants.run = tenant_zone_update;
	list_init(&ddns->host.waiting);
	list_init(&ddns->tenants.waiting);
	ddns->start = must(event_new(ddns->env->loop, -1, 0, on_start, ddns));
	if (ddns->allowed.count)
		ddns->worker = worker_new(ddns->env->loop, "ddns");
	forwarding_of(ddns->env)->resolver->updates = (struct request_handler){ answer, ddns };
	return 0;
}

static void stop(void *self)
{
	struct ddns *ddns = self;

	if (!ddns->start)
		return;
	forwarding_of(ddns->env)->resolver->updates = (struct request_handler){ 0 };
	if (ddns->worker)
		worker_free(ddns->worker);
	event_free(ddns->start);
}

static void close_ddns(void *self)
{
	struct ddns *ddns = self;

	vector_free(&ddns->permissions);
	vector_free(&ddns->vm_rates);
}

static void count_updates(void *self, struct samples *samples)
{
	const struct ddns *ddns = self;

	for (unsigned rcode = 0; rcode < ARRAY_SIZE(ddns->counts); rcode++) {
		if (ddns->counts[rcode] || ddns->allowed.count)
			sample(samples, rcode_text(rcode), ddns->counts[rcode]);
	}
}

static void count_pending(void *self, struct samples *samples)
{
	sample(samples, NULL, ((struct ddns *)self)->pending);
}

static const struct metric metrics[] = {
	{ "ddns_updates_total", "UPDATE requests, by the reply's rcode.", count_updates,
	  .label = "rcode" },
	{ "ddns_pending_updates", "UPDATE requests that await their reply.",
	  .collect = count_pending },
	{ 0 },
};

#define SETTINGS struct ddns
static const struct setting settings[] = {
	{ "allow-update", "ZONE=KEY",
	  "Let this TSIG key change the zone with UPDATE; a tenant's zone is DOMAIN@SERVER",
	  ADD_ZONE_RULE(allowed) },
	{ 0 },
};

const struct component ddns_component = {
	.size = sizeof(struct ddns),
	.settings = settings,
	.metrics = metrics,
	.configure = configure,
	.open = open_ddns,
	.stop = stop,
	.close = close_ddns,
};
