#include "sources/vdns/poll.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/worker.h"
#include "lib/kube/backoff.h"

struct vdns_poll {
	struct vdns_poller poller;
	struct vdns_inbox *inbox;
	const _Atomic bool *is_stopping;
	struct worker *worker; /* NULL until it is started */
	struct event *timer;
	struct watch_report report;

	/* The worker's, during a poll: */
	uint64_t posted_digest, count;
	struct error error;
	int err;
};

static void run(void *context)
{
	struct vdns_poll *poll = context;
	uint64_t digest = poll->posted_digest;
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };

	poll->err = poll->poller.read(poll->poller.context, &digest, &objects, &poll->error);
	if (poll->err || digest == poll->posted_digest) {
		vdns_objects_free(&objects);
		return;
	}
	poll->count = objects.count;
	poll->posted_digest = digest;
	vdns_batches_add(&batches, BATCH_ALL, poll->poller.origin, NULL, &objects);
	vdns_inbox_post(poll->inbox, &batches);
}

static void on_done(void *context)
{
	struct vdns_poll *poll = context;
	struct watch_report *report = &poll->report;
	unsigned wait_ms = poll->poller.seconds * 1000;

	if (*poll->is_stopping)
		return;
	if (poll->err && strcmp(poll->error.text, report->error.text) != 0)
		log_warning("%s: %s; the objects that were last read are still served",
			    poll->poller.origin, poll->error.text);
	if (!poll->err && *report->error.text)
		log_info("%s: up to date again", poll->poller.origin);
	report->state = poll->err ? WATCH_RETRYING : WATCH_POLLING;
	report->error = poll->err ? poll->error : (struct error){ .text = "" };
	report->failures += poll->err != 0;
	report->lists += !poll->err;
	report->has_synced = report->lists;
	report->objects = poll->count;
	if (!poll->err)
		report->heard_ms = report->stale_since_ms = clock_now_ms();
	evtimer_add(poll->timer, AFTER_MS(wait_ms / 2 + jittered(wait_ms / 2)));
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct vdns_poll *poll = context;

	if (!*poll->is_stopping)
		worker_submit(poll->worker, run, on_done, poll);
}

static void start(void *context, struct event_base *loop)
{
	struct vdns_poll *poll = context;

	poll->worker = worker_new(loop, poll->poller.origin);
	poll->timer = must(evtimer_new(loop, on_timer, poll));
	evtimer_add(poll->timer, AFTER_MS(0));
}

static void add_status(void *context, watch_statuses *statuses)
{
	const struct vdns_poll *poll = context;

	vector_push(statuses,
		    (struct watch_status){ xstrdup(poll->poller.origin), .report = poll->report });
}

static void close_source(void *context)
{
	struct vdns_poll *poll = context;

	if (poll->worker) {
		worker_free(poll->worker);
		event_free(poll->timer);
	}
	poll->poller.close(poll->poller.context);
	free(poll);
}

struct vdns_source vdns_poll_open(const struct vdns_poller *poller, struct vdns_inbox *inbox,
				  const _Atomic bool *is_stopping)
{
	struct vdns_poll poll = { *poller, inbox, .is_stopping = is_stopping };

	return (struct vdns_source){ xmemdup(&poll, sizeof(poll)), start, add_status,
				     close_source };
}
