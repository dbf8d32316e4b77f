#include "datapath/ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_packet.h>
#include <unistd.h>

#include "base/clock.h"

#define BEAT_MS 200
/* The loop may stall for the difference before the kernel stops waiting for it. */
#define ALIVE_MS 700
/* By then the client has asked again, or given up. */
#define MISS_AGE_MAX_MS 5000
#define MISSES_PER_TURN 256
#define SEND_BUFFER_SIZE (4 << 20)
#define VLAN_TAG_SIZE 4

struct ring {
	struct resolver *resolver;
	const struct watcher *watcher;
	struct owner *owner;
	struct shared *shared;
	struct ring_buffer *reader;
	struct event *readable, *heartbeat;
	int map, socket;
	unsigned budget;
	size_t references; /* the owner's, and one for each pending reply */
	struct miss reply;
};

/* All of a miss but its message. */
struct route {
	struct ring *ring;
	uint8_t head[MISS_SIZE(0)];
};

static void ring_release(struct ring *ring)
{
	if (--ring->references)
		return;
	close(ring->socket);
	free(ring);
}

/* NULL if the query's link is gone: its index may be another tenant's now. */
static const struct host_link *link_of(const struct ring *ring, const struct miss *miss)
{
	const struct host_link *link = host_find_link(watcher_host(ring->watcher), miss->ifindex);

	return link && link->generation == miss->generation ? link : NULL;
}

/* Puts back the tag that the kernel took out, and returns the frame's new start. */
static uint8_t *restore_vlan(const struct miss *miss, uint8_t *start)
{
	uint8_t *tag = start - VLAN_TAG_SIZE + 2L * ETH_ALEN;

	if (!miss->vlan_protocol)
		return start;
	memmove(start - VLAN_TAG_SIZE, start, 2L * ETH_ALEN);
	memcpy(tag, &miss->vlan_protocol, 2);
	wire_set_u16(tag + 2, miss->vlan_tag);
	return start - VLAN_TAG_SIZE;
}

/* `ring->reply` has the query's headers and the reply's message. */
static void send_reply(struct ring *ring, size_t size)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET,
				    .sll_ifindex = (int)ring->reply.ifindex };
	struct frame *frame = &ring->reply.frame;
	uint8_t *start;

	frame->message_length = (uint16_t)size;
	frame_turn_around(frame);
	frame->udp.checksum =
		checksum_udp(frame_pseudo_header_sum(frame), frame_datagram_sum(frame));
	start = restore_vlan(&ring->reply, frame_start(frame));
	memcpy(&link.sll_protocol, start + 2L * ETH_ALEN, sizeof(link.sll_protocol));
	sendto(ring->socket, start, (size_t)(frame->message + size - start), 0,
	       (struct sockaddr *)&link, sizeof(link));
}

static void reply_later(void *context, const uint8_t *wire, size_t size)
{
	const struct route *route = context;
	struct ring *ring = route->ring;

	memcpy(&ring->reply, route->head, sizeof(route->head));
	if (size && link_of(ring, &ring->reply)) {
		memcpy(ring->reply.frame.message, wire, size);
		send_reply(ring, size);
	}
	ring_release(ring);
}

static void answer(struct ring *ring, const struct miss *miss, const struct host_link *link)
{
	const struct frame *frame = &miss->frame;
	struct route route = { .ring = ring };
	struct request request = {
		.wire = frame->message,
		.size = frame->message_length,
		.view = miss->view,
		.client = ip_from_bytes(frame->is_ipv6 ? frame->ipv6.source : &frame->ipv4.source,
					frame->is_ipv6),
		.datagram_max = link->mtu - frame_ip_and_udp_length(frame),
		.reply = reply_later,
		.route = &route,
		.route_size = sizeof(route),
	};
	size_t size;

	memcpy(route.head, miss, sizeof(route.head));
	size = resolver_resolve(ring->resolver, &request, ring->reply.frame.message);
	if (size == RESOLVE_LATER) {
		ring->references++;
	} else if (size) {
		memcpy(&ring->reply, route.head, sizeof(route.head));
		send_reply(ring, size);
	}
}

static int on_miss(void *context, void *data, size_t size)
{
	const struct miss *miss = data;
	struct ring *ring = context;
	const struct host_link *link = link_of(ring, miss);
	uint32_t *drained = &ring->shared->drained[miss->ifindex % RING_BUDGETS];

	__atomic_store_n(drained, *drained + (uint32_t)size, __ATOMIC_RELAXED);
	if (link && clock_now_ns() < miss->time_ns + MISS_AGE_MAX_MS * NS_PER_MS)
		answer(ring, miss, link);
	/* libbpf would read on for as long as a flood lasts. An error stops it, after this one. */
	return --ring->budget ? 0 : -EAGAIN;
}

static void on_readable(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct ring *ring = context;

	ring->budget = MISSES_PER_TURN;
	ring_buffer__consume(ring->reader);
}

static void on_heartbeat(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	const struct ring *ring = context;

	__atomic_store_n(&ring->owner->alive_until_ns, clock_now_ns() + ALIVE_MS * NS_PER_MS,
			 __ATOMIC_RELAXED);
}

int ring_install(const struct programs *programs, struct error *error)
{
	int err, fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "wiredns_misses", 0, 0, RING_SIZE, NULL);

	if (fd < 0)
		return error_system(error, fd, "cannot create the ring");
	err = bpf_map_update_elem(programs->fds[RING_MAP], &(uint32_t){ 0 }, &fd, BPF_ANY);
	if (err) {
		close(fd);
		return error_system(error, err, "cannot hand the ring to the programs");
	}
	/* What an earlier daemon left unread no longer counts against any link. */
	memcpy(programs->shared->drained, programs->shared->queued,
	       sizeof(programs->shared->drained));
	return fd;
}

int ring_open(struct ring **out, int ring_fd, struct event_base *loop,
	      const struct programs *programs, struct resolver *resolver,
	      const struct watcher *watcher, struct error *error)
{
	struct ring *ring = xzalloc(sizeof(*ring));
	const int buffer_size = SEND_BUFFER_SIZE;

	/* With no protocol, the socket receives nothing. */
	ring->socket = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	ring->reader = ring->socket < 0 ? NULL : ring_buffer__new(ring_fd, on_miss, ring, NULL);
	if (!ring->reader) {
		int err = error_system(error, errno, "cannot open the way for intercepted queries");

		if (ring->socket >= 0)
			close(ring->socket);
		close(ring_fd);
		free(ring);
		return err;
	}
	setsockopt(ring->socket, SOL_SOCKET, SO_SNDBUFFORCE, &buffer_size, sizeof(buffer_size));
	ring->map = ring_fd;
	ring->resolver = resolver;
	ring->watcher = watcher;
	ring->owner = programs->owner;
	ring->shared = programs->shared;
	ring->references = 1;
	ring->heartbeat = must(event_new(loop, -1, EV_PERSIST, on_heartbeat, ring));
	ring->readable = must(event_new(loop, ring_fd, EV_READ | EV_PERSIST, on_readable, ring));
	event_add(ring->readable, NULL);
	*out = ring;
	return 0;
}

void ring_start(struct ring *ring)
{
	on_heartbeat(-1, 0, ring);
	event_add(ring->heartbeat, AFTER_MS(BEAT_MS));
}

void ring_stop(struct ring *ring)
{
	event_del(ring->heartbeat);
	__atomic_store_n(&ring->owner->alive_until_ns, 0, __ATOMIC_RELAXED);
}

void ring_close(struct ring *ring)
{
	if (!ring)
		return;
	ring_stop(ring);
	ring->budget = RING_SIZE;
	ring_buffer__consume(ring->reader);
	event_free(ring->heartbeat);
	event_free(ring->readable);
	ring_buffer__free(ring->reader);
	close(ring->map);
	ring_release(ring);
}
