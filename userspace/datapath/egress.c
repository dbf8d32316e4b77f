#include "datapath/egress.h"

#include <linux/if_packet.h>

#include "dns/wire.h"

#define SEND_BUFFER_SIZE (4 << 20)
#define VLAN_TAG_SIZE 4

int egress_open(struct error *error)
{
	/* With no protocol, the socket receives nothing. */
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int size = SEND_BUFFER_SIZE;

	if (fd < 0)
		return error_system(error, errno, "cannot open a packet socket");
	setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size));
	return fd;
}

const struct host_link *miss_link(const struct watcher *watcher, const struct miss *miss)
{
	const struct host_link *link = host_find_link(watcher_host(watcher), miss->ifindex);

	return link && link->generation == miss->generation ? link : NULL;
}

struct ip miss_client(const struct miss *miss)
{
	const struct frame *frame = &miss->frame;

	return ip_from_bytes(frame->is_ipv6 ? frame->ipv6.source : &frame->ipv4.source,
			     frame->is_ipv6);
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

void egress_send(int socket, struct miss *reply)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_ifindex = (int)reply->ifindex };
	struct frame *frame = &reply->frame;
	uint8_t *start = restore_vlan(reply, frame_start(frame));

	memcpy(&link.sll_protocol, start + 2L * ETH_ALEN, sizeof(link.sll_protocol));
	sendto(socket, start, (size_t)(frame->message + frame->message_length - start), 0,
	       (struct sockaddr *)&link, sizeof(link));
}

struct way frame_way(const struct frame *frame, uint32_t ifindex, bool is_tcp)
{
	bool is_ipv6 = frame->is_ipv6;
	struct ip client =
		ip_from_bytes(is_ipv6 ? frame->ipv6.source : &frame->ipv4.source, is_ipv6);
	struct ip server = ip_from_bytes(
		is_ipv6 ? frame->ipv6.destination : &frame->ipv4.destination, is_ipv6);

	return (struct way){ endpoint_make(&client, ntohs(frame->udp.source)),
			     endpoint_make(&server, ntohs(frame->udp.destination)), ifindex,
			     is_tcp };
}
