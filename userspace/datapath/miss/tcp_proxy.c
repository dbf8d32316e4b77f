#include "datapath/miss/tcp_proxy.h"

#include <unistd.h>

#include "datapath/miss/flows.h"
#include "lib/base/acceptor.h"
#include "lib/base/clock.h"

#define PACKETS_PER_TURN 256
#define EXPIRE_EVERY_MS 5000

/* As the proxy's namespace has them. */
struct packet {
	struct ipv4_header ip;
	struct tcp_header tcp;
	uint8_t rest[MESSAGE_MASK + 1];
};

struct tcp_proxy {
	int tun;
	const struct egress *egress;
	struct tcp_server *server;
	struct acceptor *acceptor;
	struct event *readable, *expiry;
	bool is_stopping;
	struct flows flows;
	struct packet packet;
	struct miss reply;
};

static uint64_t sum_bytes(const void *data, size_t size)
{
	uint32_t last = 0;

	memcpy(&last, (const uint8_t *)data + size / 4 * 4, size % 4);
	return checksum_words(data, (int)(size / 4)) + last;
}

static uint64_t pseudo_header_sum(const void *addresses, bool is_ipv6, size_t tcp_length)
{
	return checksum_words(addresses, is_ipv6 ? 8 : 2) + htons((uint16_t)tcp_length) +
	       htons(FRAME_PROTOCOL_TCP);
}

static uint64_t frame_pseudo_sum(const struct frame *frame, size_t tcp_length)
{
	return pseudo_header_sum(frame->is_ipv6 ? frame->ipv6.source : &frame->ipv4.source,
				 frame->is_ipv6, tcp_length);
}

static void set_checksum(struct tcp_header *tcp, size_t length, uint64_t pseudo_sum)
{
	tcp->checksum = 0;
	tcp->checksum = (uint16_t)~checksum_fold(pseudo_sum + sum_bytes(tcp, length));
}

/* A sender on a veth or tap leaves it unfinished, and pieces were checked or made by this host. */
static bool checksum_holds(const struct miss *segment, size_t length)
{
	const struct tcp_header *tcp = frame_tcp(&segment->frame);
	uint64_t pseudo_sum = frame_pseudo_sum(&segment->frame, length);

	return segment->piece_at || segment->has_more_pieces ||
	       tcp->checksum == checksum_fold(pseudo_sum) ||
	       checksum_fold(pseudo_sum + sum_bytes(tcp, length)) == 0xffff;
}

static void inject(struct tcp_proxy *proxy, const struct flow *flow, const struct miss *segment,
		   size_t length)
{
	struct packet *packet = &proxy->packet;

	packet->ip = (struct ipv4_header){ .version_and_words = 0x45,
					   .length = frame_be16(sizeof(packet->ip) + length),
					   .hop_limit = FRAME_HOP_LIMIT,
					   .protocol = FRAME_PROTOCOL_TCP,
					   .source = htonl(PROXY_NETWORK + 1 + flow->slot),
					   .destination = htonl(PROXY_SERVER) };
	packet->ip.checksum = (uint16_t)~checksum_fold(checksum_words(&packet->ip, 5));
	memcpy((uint8_t *)packet + sizeof(packet->ip), frame_tcp(&segment->frame), length);
	packet->tcp.source = htons(flow->port);
	packet->tcp.destination = htons(DNS_PORT);
	packet->tcp.sequence = htonl(ntohl(packet->tcp.sequence) + segment->piece_at);
	if (segment->has_more_pieces)
		packet->tcp.flags &= ~TCP_FLAG_FIN;
	set_checksum(&packet->tcp, length, pseudo_header_sum(&packet->ip.source, false, length));
	if (write(proxy->tun, packet, sizeof(packet->ip) + length) < 0)
		return; /* as good as lost on the wire */
}

static struct flow *flow_of(struct tcp_proxy *proxy, const struct miss *segment)
{
	bool opens = frame_opens_connection(&segment->frame);
	struct flow *flow = opens ? NULL : flows_find(&proxy->flows, segment);

	/* A tenant's unknown connection has nobody else to reset it, so our stack does. */
	if (segment->view > VIEW_EXTERNAL ? flow || proxy->is_stopping : !opens)
		return flow;
	return flows_begin(&proxy->flows, segment);
}

void tcp_proxy_fall_back(struct tcp_proxy *proxy)
{
	proxy->is_stopping = true;
}

void tcp_proxy_take(struct tcp_proxy *proxy, const struct miss *segment)
{
	size_t length = sizeof(segment->frame.udp) + segment->frame.message_length;
	uint8_t flags = frame_tcp(&segment->frame)->flags;
	struct flow *flow;

	if (!checksum_holds(segment, length))
		return;
	flow = flow_of(proxy, segment);
	if (!flow)
		return;
	if ((flags & TCP_FLAG_RST) || flow->state == FLOW_OPEN)
		flows_set_state(&proxy->flows, flow,
				flags & TCP_FLAG_RST ? FLOW_CLOSED : FLOW_OPEN);
	inject(proxy, flow, segment, length);
}

static struct flow *flow_at(const struct tcp_proxy *proxy, uint32_t address, uint16_t port)
{
	uint32_t slot = ntohl(address) - PROXY_NETWORK - 1;
	struct flow *flow = slot < FLOWS_MAX ? proxy->flows.by_slot[slot] : NULL;

	return flow && flow->port == ntohs(port) ? flow : NULL;
}

static void send_back(struct tcp_proxy *proxy, const struct flow *flow, size_t length)
{
	struct frame *frame = &proxy->reply.frame;
	struct tcp_header *tcp = &proxy->packet.tcp;

	memcpy(&proxy->reply, flow->head, sizeof(flow->head));
	frame->message_length = (uint16_t)(length - sizeof(frame->udp));
	frame_turn_around(frame);
	tcp->source = flow->key.server_port;
	tcp->destination = flow->key.client_port;
	set_checksum(tcp, length, frame_pseudo_sum(frame, length));
	memcpy((uint8_t *)frame + offsetof(struct frame, udp),
	       (uint8_t *)&proxy->packet + sizeof(proxy->packet.ip), length);
	egress_send(proxy->egress, &proxy->reply);
}

static void on_readable(evutil_socket_t fd, short events UNUSED, void *context)
{
	struct tcp_proxy *proxy = context;
	const struct packet *packet = &proxy->packet;

	for (int i = 0; i < PACKETS_PER_TURN; i++) {
		ssize_t size = read(fd, &proxy->packet, PROXY_MTU);
		struct flow *flow;

		if (size < 0)
			return;
		if (size < (ssize_t)offsetof(struct packet, rest) ||
		    packet->ip.version_and_words != 0x45 ||
		    packet->ip.protocol != FRAME_PROTOCOL_TCP)
			continue;
		flow = flow_at(proxy, packet->ip.destination, packet->tcp.destination);
		if (flow && (packet->tcp.flags & (TCP_FLAG_FIN | TCP_FLAG_RST)))
			flows_set_state(&proxy->flows, flow, FLOW_CLOSED);
		if (flow)
			send_back(proxy, flow, (size_t)size - sizeof(packet->ip));
	}
}

static void on_accept(void *context, int fd, const struct sockaddr *peer)
{
	const struct sockaddr_in *from = &((const union sockaddr_any *)peer)->ipv4;
	struct tcp_proxy *proxy = context;
	struct flow *flow = flow_at(proxy, from->sin_addr.s_addr, from->sin_port);

	if (!flow) {
		close(fd);
		return;
	}
	if (flow->state == FLOW_OPENING)
		flows_set_state(&proxy->flows, flow, FLOW_OPEN);
	memcpy(&proxy->reply, flow->head, sizeof(flow->head));
	tcp_server_adopt(proxy->server, fd,
			 &(struct tcp_client){ .ip = miss_client(&proxy->reply),
					       .view = proxy->reply.view,
					       .flow = frame_flow(&proxy->reply.frame,
								  proxy->reply.ifindex, true) });
}

static void on_expiry(evutil_socket_t fd UNUSED, short events UNUSED, void *proxy)
{
	flows_expire(&((struct tcp_proxy *)proxy)->flows);
}

struct tcp_proxy *tcp_proxy_new(struct event_base *loop, struct proxy_netns netns, int flows_map,
				const struct egress *egress, struct tcp_server *server)
{
	struct tcp_proxy *proxy = xzalloc(sizeof(*proxy));

	proxy->tun = netns.tun;
	proxy->egress = egress;
	proxy->server = server;
	flows_init(&proxy->flows, flows_map);
	proxy->acceptor = acceptor_new(loop, netns.listener, on_accept, proxy);
	proxy->readable =
		must(event_new(loop, netns.tun, EV_READ | EV_PERSIST, on_readable, proxy));
	proxy->expiry = must(event_new(loop, -1, EV_PERSIST, on_expiry, proxy));
	event_add(proxy->readable, NULL);
	event_add(proxy->expiry, AFTER_MS(EXPIRE_EVERY_MS));
	return proxy;
}

void tcp_proxy_close(struct tcp_proxy *proxy)
{
	if (!proxy)
		return;
	acceptor_free(proxy->acceptor);
	on_readable(proxy->tun, EV_READ, proxy);
	event_free(proxy->readable);
	event_free(proxy->expiry);
	flows_free(&proxy->flows);
	close(proxy->tun);
	free(proxy);
}

bool tcp_proxy_has_connection(const struct tcp_proxy *proxy, uint64_t ms)
{
	for (enum flow_state state = 0; proxy && state < FLOW_CLOSED; state++) {
		list_for_each (member, &proxy->flows.by_state[state]) {
			if (clock_now_ms() - container_of(member, struct flow, of_state)->began_ms <
			    ms)
				return true;
		}
	}
	return false;
}
