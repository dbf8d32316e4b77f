#include "datapath/miss/trace_ring.h"

#include <bpf/libbpf.h>

#include "datapath/attach/self_check.h"
#include "datapath/miss/egress.h"
#include "lib/base/clock.h"

/* About all that the ring holds. */
#define EVENTS_PER_TURN 2048

struct trace_ring {
	struct shared *shared;
	const struct watcher *watcher;
	struct trace_sink sink;
	struct ring_buffer *reader;
	struct event *readable;
	uint64_t opened_ns, drops_told;
	unsigned budget;
	struct frame query;
};

static enum answerer answerer_of(const struct trace_ring *ring, const struct trace_event *event,
				 const struct client_flow *flow)
{
	struct ip server = sockaddr_ip(&flow->server);

	if (reason_has_reply(event->reason) || event->reason == REASON_RATE_DROPPED)
		return BY_KERNEL;
	/* A tenant's query that finds no room in the ring is dropped. */
	if (event->is_intercepted && !event->is_queued &&
	    ((const struct miss *)(event + 1))->view > VIEW_EXTERNAL)
		return BY_KERNEL;
	return event->is_queued || (!event->is_intercepted &&
				    host_owns(watcher_host(ring->watcher), &server))
		       ? BY_DAEMON
		       : BY_OTHERS;
}

static int on_event(void *context, void *data, size_t size UNUSED)
{
	const struct trace_event *event = data;
	const struct miss *reply = (const struct miss *)(event + 1);
	struct trace_ring *ring = context;
	struct frame *query = memcpy(&ring->query, event->query, sizeof(event->query));
	struct query_event seen = {
		.flow = frame_flow(query, reply->ifindex, false),
		.view = reply->view,
		.asked_ns = reply->time_ns,
		.answered_ns = reply->time_ns,
		.passed = event->reason,
		.query = query->message,
		.query_size = query->message_length < TRACE_QUERY_MAX ? query->message_length
								      : TRACE_QUERY_MAX,
		.reply = reply->frame.message,
		.reply_size = reason_has_reply(event->reason) ? reply->frame.message_length : 0,
	};

	seen.by = answerer_of(ring, event, &seen.flow);
	if (reply->time_ns >= ring->opened_ns && sockaddr_port(&seen.flow.client) != DISCARD_PORT)
		ring->sink.see(ring->sink.context, &seen);
	return --ring->budget ? 0 : -EAGAIN;
}

static void on_readable(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct trace_ring *ring = context;

	ring->budget = EVENTS_PER_TURN;
	ring_buffer__consume(ring->reader);
}

struct trace_ring *trace_ring_open(struct event_base *loop, const struct programs *programs,
				   const struct watcher *watcher, struct trace_sink sink)
{
	struct trace_ring *ring = xzalloc(sizeof(*ring));
	int fd = programs->fds[TRACE_MAP];

	ring->reader = ring_buffer__new(fd, on_event, ring, NULL);
	if (!ring->reader) {
		free(ring);
		return NULL;
	}
	ring->shared = programs->shared;
	ring->watcher = watcher;
	ring->sink = sink;
	ring->opened_ns = clock_now_ns();
	ring->readable = must(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, ring));
	event_add(ring->readable, NULL);
	trace_ring_drain(ring);
	trace_ring_renew(ring);
	return ring;
}

void trace_ring_renew(struct trace_ring *ring)
{
	if (ring)
		__atomic_store_n(&ring->shared->trace_until_ns,
				 clock_now_ns() + 3 * NS_PER_MS * TRACE_RENEW_MS, __ATOMIC_RELAXED);
}

uint64_t trace_ring_drain(struct trace_ring *ring)
{
	uint64_t before;

	if (!ring)
		return 0;
	on_readable(-1, 0, ring);
	before = ring->drops_told;
	ring->drops_told = __atomic_load_n(&ring->shared->trace_drops, __ATOMIC_RELAXED);
	return ring->drops_told - before;
}

void trace_ring_close(struct trace_ring *ring)
{
	if (!ring)
		return;
	__atomic_store_n(&ring->shared->trace_until_ns, 0, __ATOMIC_RELAXED);
	event_free(ring->readable);
	ring_buffer__free(ring->reader);
	free(ring);
}
