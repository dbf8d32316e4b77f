/* Finds the headers in a frame, and passes all that is not for a port of ours. */
#pragma once

#include "bpf/span.h"

#define VLAN_TAG_SIZE 4
#define NEIGHBOUR_HOP_LIMIT 255
#define IPV4_FRAGMENT_MASK 0x3fff
#define HEADERS_MAX \
	(ETH_HLEN + FRAME_VLANS_MAX * VLAN_TAG_SIZE + sizeof(struct ipv6_header) + \
	 sizeof(struct udp_header))

struct headers {
	const __u8 *ethernet;
	const void *ip;
	const struct udp_header *udp; /* or the start of a TCP header */
	bool is_ipv6;
	__u8 protocol;
};

static __always_inline enum reason parse_ipv4(const struct ipv4_header *ip, const void *end,
					      struct headers *headers)
{
	if ((const void *)(ip + 1) > end)
		return REASON_BAD_FRAME;
	if (ip->protocol != FRAME_PROTOCOL_UDP && ip->protocol != FRAME_PROTOCOL_TCP)
		return REASON_NOT_UDP;
	if ((ip->fragment & bpf_htons(IPV4_FRAGMENT_MASK)) || ip->version_and_words != 0x45) {
		if (ip->protocol == FRAME_PROTOCOL_TCP)
			return REASON_NOT_UDP;
		if (ip->fragment & bpf_htons(IPV4_FRAGMENT_MASK))
			return REASON_FRAGMENT;
		return ip->version_and_words >> 4 == 4 ? REASON_IP_OPTIONS : REASON_BAD_FRAME;
	}
	headers->udp = (const void *)(ip + 1);
	headers->protocol = ip->protocol;
	headers->is_ipv6 = false;
	return REASON_NONE;
}

static __always_inline enum reason parse_ipv6(const struct ipv6_header *ip, const void *end,
					      struct headers *headers)
{
	if ((const void *)(ip + 1) > end)
		return REASON_BAD_FRAME;
	headers->is_ipv6 = true;
	if (ip->protocol != FRAME_PROTOCOL_UDP && ip->protocol != FRAME_PROTOCOL_TCP) {
		if (ip->protocol == FRAME_PROTOCOL_FRAGMENT)
			return REASON_FRAGMENT;
		return ip->protocol == FRAME_PROTOCOL_ICMPV6 && ip->hop_limit == NEIGHBOUR_HOP_LIMIT
			       ? REASON_NEIGHBOUR
			       : REASON_NOT_UDP;
	}
	if (bpf_ntohl(ip->version_class_and_flow) >> 28 != 6)
		return ip->protocol == FRAME_PROTOCOL_TCP ? REASON_NOT_UDP : REASON_BAD_FRAME;
	headers->udp = (const void *)(ip + 1);
	headers->protocol = ip->protocol;
	return REASON_NONE;
}

static __always_inline bool is_vlan(__be16 protocol)
{
	return protocol == bpf_htons(ETH_P_8021Q) || protocol == bpf_htons(ETH_P_8021AD);
}

/* All of a link's traffic comes through here, so it copies nothing and leaves early. */
static __always_inline enum reason parse_headers(struct span frame, struct headers *headers)
{
	const __u8 *at = frame.start + ETH_HLEN;
	enum reason why;
	__be16 protocol;

	if (at > frame.end)
		return REASON_BAD_FRAME;
	protocol = *(const any_u16 *)(at - 2);
	for (int i = 0; i < FRAME_VLANS_MAX && is_vlan(protocol); i++) {
		at += VLAN_TAG_SIZE;
		if (at > frame.end)
			return REASON_BAD_FRAME;
		protocol = *(const any_u16 *)(at - 2);
	}

	headers->ethernet = frame.start;
	headers->ip = at;
	if (protocol == bpf_htons(ETH_P_IP))
		why = parse_ipv4(headers->ip, frame.end, headers);
	else if (protocol == bpf_htons(ETH_P_IPV6))
		why = parse_ipv6(headers->ip, frame.end, headers);
	else
		return protocol == bpf_htons(ETH_P_ARP) ? REASON_NEIGHBOUR : REASON_NOT_UDP;
	if (why != REASON_NONE)
		return why;
	return (const __u8 *)(headers->udp + 1) > frame.end ? REASON_BAD_FRAME : REASON_NONE;
}

static __always_inline bool is_tcp(const struct headers *headers)
{
	return headers->protocol == FRAME_PROTOCOL_TCP;
}

/* As parse_headers(), for the ports that are served. */
static __always_inline enum reason parse_ours(struct span frame, struct headers *headers)
{
	enum reason why = parse_headers(frame, headers);
	const struct shared *shared;
	__u32 port;

	if (why != REASON_NONE)
		return why;
	shared = map_element(&wiredns_shared, 0);
	port = bpf_ntohs(headers->udp->destination);
	KEEP_IN_REGISTER(port); /* Linux 6.12 does not know that a swapped __u16 is small */
	if (shared && (shared->ports[port / 8 % sizeof(shared->ports)] & 1U << port % 8))
		return REASON_NONE;
	return is_tcp(headers) ? REASON_NOT_UDP : REASON_OTHER_PORT;
}

/* Short frames arrive padded, so the headers give the length, not the frame. */
static __always_inline __u32 transport_length(const struct headers *headers)
{
	const struct ipv6_header *ipv6 = headers->ip;
	const struct ipv4_header *ipv4 = headers->ip;

	return headers->is_ipv6 ? bpf_ntohs(ipv6->payload_length)
				: bpf_ntohs(ipv4->length) - sizeof(*ipv4);
}
