#include "datapath/miss/handler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "core/resolver/component.h"
#include "core/server/component.h"
#include "datapath/miss/tcp_proxy.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/dns/wire.h"

/* By then the client has asked again, or given up. */
#define MISS_AGE_MAX_MS 5000
#define MISSES_PER_TURN 256

struct miss_handler {
	const struct programs *programs;
	struct resolver *resolver;
	struct shadow *shadow; /* may be NULL */
	struct egress egress;
	struct proxy_netns netns; /* until the proxy takes it */
	struct error netns_error;
	bool lacks_netns;
	struct tcp_proxy *tcp_proxy;
	struct ring_buffer *reader;
	struct event *readable;
	int map;
	unsigned budget;
	uint64_t started_ns; /* 0 until then */
	size_t references;   /* the owner's, and one for each pending reply */
	struct miss reply, inherited;
};

/* All of a miss but its message. */
struct pending_reply {
	struct miss_handler *handler;
	uint8_t head[MISS_SIZE(0)];
};

static void release(struct miss_handler *handler)
{
	if (--handler->references)
		return;
	egress_close(&handler->egress);
	free(handler);
}

/* `handler->reply` has the query's headers and the reply's message. */
static void send_reply(struct miss_handler *handler, size_t size)
{
	struct frame *frame = &handler->reply.frame;

	frame->message_length = (uint16_t)size;
	frame_turn_around(frame);
	frame->udp.checksum =
		checksum_udp(frame_pseudo_header_sum(frame), frame_datagram_sum(frame));
	egress_send(&handler->egress, &handler->reply);
}

static void reply_later(void *context, const uint8_t *wire, size_t size)
{
	const struct pending_reply *pending = context;
	struct miss_handler *handler = pending->handler;

	memcpy(&handler->reply, pending->head, sizeof(pending->head));
	if (size) {
		memcpy(handler->reply.frame.message, wire, size);
		send_reply(handler, size);
	}
	release(handler);
}

static void answer(struct miss_handler *handler, const struct miss *miss,
		   const struct host_link *link)
{
	const struct frame *frame = &miss->frame;
	struct pending_reply pending = { .handler = handler };
	struct request request = {
		.wire = frame->message,
		.size = frame->message_length,
		.view = miss->view,
		.client = miss_client(miss),
		.flow.ifindex = miss->ifindex,
		.received_ns = miss->time_ns,
		.datagram_max = link->mtu - frame_ip_and_udp_length(frame),
		.reply = reply_later,
		.reply_context = &pending,
		.reply_context_size = sizeof(pending),
	};
	size_t size;

	if (handler->resolver->responder.sink.see)
		request.flow = frame_flow(frame, miss->ifindex, false);
	memcpy(pending.head, miss, sizeof(pending.head));
	size = resolver_resolve(handler->resolver, &request, handler->reply.frame.message);
	if (size == RESOLVE_LATER) {
		handler->references++;
	} else if (size) {
		memcpy(&handler->reply, pending.head, sizeof(pending.head));
		send_reply(handler, size);
	}
}

static void echo_probe(struct miss_handler *handler, const struct miss *miss)
{
	memcpy(&handler->reply, miss, MISS_SIZE(miss->frame.message_length));
	wire_set_u16(handler->reply.frame.message + 2, PROBE_ECHO_FLAGS);
	send_reply(handler, miss->frame.message_length);
}

static void dispatch(struct miss_handler *handler, const struct miss *miss)
{
	const struct host_link *link = miss_link(handler->egress.watcher, miss);

	if (!link)
		return;
	if (miss->kind == MISS_QUERY)
		answer(handler, miss, link);
	else if (miss->kind == MISS_SEGMENT && handler->tcp_proxy)
		tcp_proxy_take(handler->tcp_proxy, miss);
	else if (miss->kind == MISS_PROBE)
		echo_probe(handler, miss);
	else if (miss->kind == MISS_SHADOW && handler->shadow)
		shadow_compare(handler->shadow, miss->view, miss->frame.message,
			       miss->frame.message_length);
}

/* Each daemon numbers links anew. What came before us is ours if its link has the same view. */
static const struct miss *inherit(struct miss_handler *handler, const struct miss *miss,
				  size_t size)
{
	struct link_entry entry;

	if (miss->time_ns >= handler->started_ns ||
	    bpf_map_lookup_elem(handler->programs->fds[LINKS_MAP], &miss->ifindex, &entry) ||
	    entry.view != miss->view)
		return miss;
	memcpy(&handler->inherited, miss, size);
	handler->inherited.generation = entry.generation;
	return &handler->inherited;
}

static int on_miss(void *context, void *data, size_t size)
{
	const struct miss *miss = data;
	struct miss_handler *handler = context;
	uint32_t *drained = &handler->programs->shared->drained[miss->ifindex % RING_BUDGETS];

	__atomic_store_n(drained, *drained + (uint32_t)size, __ATOMIC_RELAXED);
	if (clock_now_ns() < miss->time_ns + MISS_AGE_MAX_MS * NS_PER_MS)
		dispatch(handler, inherit(handler, miss, size));
	/* libbpf would read on for as long as a flood lasts. An error stops it, after this one. */
	return --handler->budget ? 0 : -EAGAIN;
}

static void on_readable(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct miss_handler *handler = context;

	handler->budget = MISSES_PER_TURN;
	ring_buffer__consume(handler->reader);
}

static int open_ring(const struct programs *programs, struct error *error)
{
	uint32_t id;
	int err, fd = -1;

	if (!bpf_map_lookup_elem(programs->fds[RING_MAP], &(uint32_t){ 0 }, &id))
		fd = bpf_map_get_fd_by_id(id);
	if (fd >= 0)
		return fd;
	fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "wiredns_misses", 0, 0, RING_SIZE, NULL);
	if (fd < 0)
		return error_system(
			error, fd,
			"cannot create the ring buffer for queries that the kernel cannot answer");
	err = bpf_map_update_elem(programs->fds[RING_MAP], &(uint32_t){ 0 }, &fd, BPF_ANY);
	if (err) {
		close(fd);
		return error_system(error, err, "cannot give the ring buffer to the BPF programs");
	}
	/* What is left in a ring that we could not open no longer counts against any link. */
	memcpy(programs->shared->drained, programs->shared->queued,
	       sizeof(programs->shared->drained));
	return fd;
}

struct miss_handler *miss_handler_install(const struct programs *programs, struct error *error)
{
	int fd = open_ring(programs, error);
	struct miss_handler *handler;

	if (fd < 0)
		return NULL;
	handler = xzalloc(sizeof(*handler));
	handler->programs = programs;
	handler->map = fd;
	handler->references = 1;
	handler->lacks_netns = proxy_netns_open(&handler->netns, &handler->netns_error);
	return handler;
}

int miss_handler_open(struct miss_handler *handler, const struct env *env, struct shadow *shadow,
		      struct error *error)
{
	int err = egress_open(&handler->egress, env->watcher, error);

	if (!err && !(handler->reader = ring_buffer__new(handler->map, on_miss, handler, NULL))) {
		err = error_system(error, errno, "cannot read the kernel's ring buffer");
		egress_close(&handler->egress);
	}
	if (err) {
		proxy_netns_close(&handler->netns);
		close(handler->map);
		free(handler);
		return err;
	}
	handler->resolver = forwarding_of(env)->resolver;
	handler->shadow = shadow;
	handler->programs->owner->sender_cookie = egress_cookie(&handler->egress);
	if (handler->lacks_netns)
		log_warning("TCP for intercepted addresses is not served: %s",
			    handler->netns_error.text);
	else
		handler->tcp_proxy =
			tcp_proxy_new(env->loop, handler->netns, handler->programs->fds[FLOWS_MAP],
				      &handler->egress, tcp_server_of(env));
	handler->readable = must(
		event_new(env->loop, handler->map, EV_READ | EV_PERSIST, on_readable, handler));
	return 0;
}

void miss_handler_start(struct miss_handler *handler)
{
	if (!handler || handler->started_ns)
		return;
	handler->started_ns = clock_now_ns();
	event_add(handler->readable, NULL);
}

void miss_handler_fall_back(struct miss_handler *handler)
{
	if (handler && handler->tcp_proxy)
		tcp_proxy_fall_back(handler->tcp_proxy);
}

void miss_handler_stop(struct miss_handler *handler)
{
	if (!handler || !event_pending(handler->readable, EV_READ, NULL))
		return;
	event_del(handler->readable);
	handler->budget = RING_SIZE / MISS_SIZE(0);
	ring_buffer__consume(handler->reader);
}

void miss_handler_close(struct miss_handler *handler)
{
	if (!handler)
		return;
	miss_handler_stop(handler);
	event_free(handler->readable);
	ring_buffer__free(handler->reader);
	close(handler->map);
	tcp_proxy_close(handler->tcp_proxy);
	release(handler);
}

const char *miss_handler_tcp_failure(const struct miss_handler *handler)
{
	return handler && handler->lacks_netns ? handler->netns_error.text : NULL;
}

bool miss_handler_has_connection(const struct miss_handler *handler, uint64_t ms)
{
	return handler && tcp_proxy_has_connection(handler->tcp_proxy, ms);
}
