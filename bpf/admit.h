/* Decides whether a frame is a sound datagram, for an address and from a client that we serve. */
#pragma once

#include "bpf/hook.h"

#define VLAN_TAG_SIZE 4
#define IPV4_FRAGMENT_MASK 0x3fff
#define HEADERS_MAX \
	(ETH_HLEN + FRAME_VLANS_MAX * VLAN_TAG_SIZE + sizeof(struct ipv6_header) + \
	 sizeof(struct udp_header))

struct outline {
	__u32 head_length;
	__u32 message_length;
	__u32 admission_epoch;
	bool is_ipv6;
};

static __always_inline enum reason outline_ipv4(const struct ipv4_header *ip, const void *end,
						__u32 *udp_length)
{
	if ((const void *)(ip + 1) > end)
		return REASON_BAD_FRAME;
	if (ip->protocol != FRAME_PROTOCOL_UDP)
		return REASON_NOT_UDP;
	if (ip->fragment & bpf_htons(IPV4_FRAGMENT_MASK))
		return REASON_FRAGMENT;
	if (ip->version_and_words != 0x45)
		return ip->version_and_words >> 4 == 4 ? REASON_IP_OPTIONS : REASON_BAD_FRAME;
	*udp_length = bpf_ntohs(ip->length) - sizeof(*ip);
	return REASON_NONE;
}

static __always_inline enum reason outline_ipv6(const struct ipv6_header *ip, const void *end,
						__u32 *udp_length)
{
	if ((const void *)(ip + 1) > end)
		return REASON_BAD_FRAME;
	if (ip->protocol != FRAME_PROTOCOL_UDP)
		return REASON_NOT_UDP;
	if (bpf_ntohl(ip->version_class_and_flow) >> 28 != 6)
		return REASON_BAD_FRAME;
	*udp_length = bpf_ntohs(ip->payload_length);
	return REASON_NONE;
}

/* All of a link's traffic comes through here, so it copies nothing and leaves early. */
static __always_inline enum reason outline_frame(const __u8 *data, const void *end,
						 struct outline *outline)
{
	const struct udp_header *udp;
	const struct shared *shared;
	const __u8 *at = data + ETH_HLEN;
	__u32 udp_length = 0, port;
	enum reason why;
	__u16 protocol;

	if ((const void *)at > end)
		return REASON_BAD_FRAME;
	protocol = get_u16(at - 2);
	for (int i = 0; i < FRAME_VLANS_MAX; i++) {
		if (protocol != ETH_P_8021Q && protocol != ETH_P_8021AD)
			break;
		at += VLAN_TAG_SIZE;
		if ((const void *)at > end)
			return REASON_BAD_FRAME;
		protocol = get_u16(at - 2);
	}

	outline->is_ipv6 = protocol == ETH_P_IPV6;
	if (protocol == ETH_P_IP) {
		why = outline_ipv4((const void *)at, end, &udp_length);
		udp = (const void *)(at + sizeof(struct ipv4_header));
	} else if (protocol == ETH_P_IPV6) {
		why = outline_ipv6((const void *)at, end, &udp_length);
		udp = (const void *)(at + sizeof(struct ipv6_header));
	} else {
		return REASON_NOT_UDP;
	}
	if (why != REASON_NONE)
		return why;
	if ((const void *)(udp + 1) > end)
		return REASON_BAD_FRAME;

	port = bpf_ntohs(udp->destination);
	KEEP_IN_REGISTER(port); /* Linux 6.12 does not know that a swapped __u16 is small */
	shared = map_element(&wiredns_shared, 0);
	if (!shared || !(shared->ports[port / 8 % sizeof(shared->ports)] & 1U << port % 8))
		return REASON_OTHER_PORT;
	outline->admission_epoch = READ_ONCE(shared->admission_epoch);

	/* Short frames arrive padded, so the headers give the length, not the frame. */
	if (udp_length < sizeof(*udp) || udp_length != bpf_ntohs(udp->length))
		return REASON_BAD_FRAME;
	outline->head_length = (const __u8 *)(udp + 1) - data;
	outline->message_length = udp_length - sizeof(*udp);
	return outline->message_length > MESSAGE_MAX ? REASON_TOO_LONG : REASON_NONE;
}

static __always_inline bool is_destination(const struct link_address *address,
					   const struct frame *frame)
{
	const __u32 *ip = frame->ipv6.destination;

	if (address->port != frame->udp.destination || address->ipv6 != frame->is_ipv6)
		return false;
	if (!frame->is_ipv6)
		return address->ip[0] == frame->ipv4.destination;
	return !((address->ip[0] ^ ip[0]) | (address->ip[1] ^ ip[1]) | (address->ip[2] ^ ip[2]) |
		 (address->ip[3] ^ ip[3]));
}

static __always_inline enum access client_access(const struct frame *frame)
{
	struct client_key key = { .prefix_length = 32 + 32, .ip = { frame->ipv4.source } };
	const __u32 *access;

	if (frame->is_ipv6) {
		key.prefix_length = 32 + 128;
		key.ipv6 = 1;
		__builtin_memcpy(key.ip, frame->ipv6.source, sizeof(key.ip));
	}
	access = bpf_map_lookup_elem(&wiredns_clients, &key);
	return access ? *access : ACCESS_DENIED;
}

VERIFIED_ALONE int look_up_admission(struct scratch *s, struct admission *admission)
{
	const struct link_entry *link;

	if (!s || !admission)
		return REASON_INTERNAL;
	link = map_element(&wiredns_links, s->packet.ifindex);
	if (!link)
		return REASON_NO_LINK;

	admission->generation = READ_ONCE(link->generation);
	for (__u32 i = 0; i < LINK_ADDRESSES_MAX && i < link->address_count; i++) {
		if (!is_destination(&link->addresses[i], &s->packet.frame))
			continue;
		admission->intercepted = READ_ONCE(link->addresses[i].intercepted);
		admission->view = READ_ONCE(link->view);
		admission->mtu = link->mtu < 0xffff ? link->mtu : 0xffff;
		admission->link_flags = READ_ONCE(link->flags);
		/* A hash map reuses a freed element at once: this one may be another link's now. */
		if (READ_ONCE(link->ifindex) != s->packet.ifindex ||
		    READ_ONCE(link->generation) != admission->generation)
			return REASON_NO_LINK;
		admission->access = client_access(&s->packet.frame);
		return REASON_NONE;
	}
	return REASON_OTHER_ADDRESS;
}

static __always_inline enum reason admit_addresses(struct scratch *s, __u32 epoch)
{
	const struct frame *frame = &s->packet.frame;
	const any_u64 *ip = (const any_u64 *)frame->ipv6.source;
	__u64 rest = (__u64)s->packet.ifindex << 32 | (__u64)frame->udp.destination << 8 |
		     frame->is_ipv6;
	/* IPv4's two addresses lie where the end of IPv6's destination does. */
	__u64 mask = frame->is_ipv6 ? ~0ULL : 0;
	__u64 key[] = { ip[0] & mask, ip[1] & mask, ip[2] & mask, ip[3] };
	struct admission *known = &s->admissions[(key[1] + key[3] + rest) * 0x9e3779b97f4a7c15ULL >>
						 (64 - ADMISSION_BITS)];

	if ((known->addresses[0] ^ key[0]) | (known->addresses[1] ^ key[1]) |
	    (known->addresses[2] ^ key[2]) | (known->addresses[3] ^ key[3]) | (known->rest ^ rest) |
	    (known->epoch ^ epoch)) {
		enum reason why = look_up_admission(s, known);

		known->rest = why == REASON_NONE ? rest : 0;
		if (why != REASON_NONE)
			return why;
		known->epoch = epoch;
		__builtin_memcpy(known->addresses, key, sizeof(key));
	}
	s->packet.view = known->view;
	s->packet.generation = known->generation;
	s->mtu = known->mtu;
	s->link_flags = known->link_flags;
	s->intercepted = known->intercepted;
	s->query.access = known->access;
	return REASON_NONE;
}

/* Whether a reply would go to, and come from, exactly one other host. */
static __always_inline bool is_unicast(struct frame *frame)
{
	const __u8 *ethernet = frame_start(frame);
	const __u32 *ip = frame->ipv6.source;
	__u8 first;

	if (((ethernet[0] | ethernet[ETH_ALEN]) & 1) || !frame->udp.source)
		return false;
	if (frame->is_ipv6)
		return *(const __u8 *)ip != 0xff && (ip[0] | ip[1]);
	first = bpf_ntohl(frame->ipv4.source) >> 24;
	return first != 0 && first != 127 && first >> 4 != 0xe && frame->ipv4.source != ~0U &&
	       frame->ipv4.source != frame->ipv4.destination;
}

VERIFIED_ALONE __u64 query_sum(struct scratch *s)
{
	return s ? frame_datagram_sum(&s->packet.frame) : 0;
}

static __always_inline bool checksums_hold(struct scratch *s)
{
	struct frame *frame = &s->packet.frame;
	__u16 pseudo_header_sum = frame_pseudo_header_sum(frame);

	/* A sender on a veth or tap leaves just this much, for a device that never comes. */
	s->checksum_unfinished = frame->udp.checksum == pseudo_header_sum;
	if (!frame->is_ipv6 && checksum_fold(checksum_words(&frame->ipv4, 5)) != 0xffff)
		return false;
	if (!frame->udp.checksum)
		return !frame->is_ipv6;
	if (s->checksum_unfinished && !keeps_checksum_offload(s))
		return true;
	/* Where it matters, a finished checksum that only looks unfinished must be told apart. */
	if (checksum_fold(query_sum(s) + pseudo_header_sum) != 0xffff)
		return s->checksum_unfinished;
	s->checksum_unfinished = false;
	return true;
}

/* What fails here is not the daemon's business either. */
static __always_inline enum reason admit(struct scratch *s, __u32 epoch)
{
	enum reason why = admit_addresses(s, epoch);

	if (why != REASON_NONE)
		return why;
	if (!is_unicast(&s->packet.frame))
		return REASON_BAD_SOURCE;
	if (!checksums_hold(s))
		return REASON_BAD_CHECKSUM;
	if (s->query.access == ACCESS_DENIED)
		return REASON_CLIENT_DENIED;
	s->query.flags = get_u16(s->packet.frame.message + 2);
	if (s->packet.frame.message_length < DNS_HEADER_SIZE || (s->query.flags & DNS_FLAG_QR))
		return REASON_NOT_QUERY;
	return REASON_NONE;
}
