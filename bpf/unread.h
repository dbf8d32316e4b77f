/* A tenant's query that the programs cannot read may have a private name, and so is dropped. */
#pragma once

#include "bpf/outage.h"
#include "bpf/verdict.h"

#define IPV4_OFFSET_MASK 0x1fff
#define IPV6_OFFSET_MASK 0xfff8

struct ipv6_fragment {
	__u8 protocol, unused;
	__be16 offset;
	__be32 id;
};

/* The copy has the IP and UDP headers. */
VERIFIED_ALONE int conclude_unread(struct scratch *s, enum reason why)
{
	if (!s || look_up_admission(s, &s->admissions[0]) != REASON_NONE)
		return finish(VERDICT_PASS, why);
	s->client = s->admissions[0].client;
	if (!s->client.intercepted || !is_from_tenant(s) || (s->client.link_flags & LINK_SHADOW) ||
	    is_bypassed() || is_public_view(s))
		return finish(VERDICT_PASS, why);
	return finish(VERDICT_DROP, why);
}

/* Returns where the UDP header is, or 0 if the frame has none. */
static __always_inline __u32 read_ip_header(const struct hook *hook, struct frame *frame, __u32 at)
{
	struct ipv6_fragment fragment;

	if (!frame->is_ipv6)
		return hook_load(hook, at, &frame->ipv4, sizeof(frame->ipv4)) &&
				       !(frame->ipv4.fragment & bpf_htons(IPV4_OFFSET_MASK))
			       ? at + (frame->ipv4.version_and_words & 0xf) * 4
			       : 0;
	if (!hook_load(hook, at, &frame->ipv6, sizeof(frame->ipv6)) ||
	    !hook_load(hook, at + sizeof(frame->ipv6), &fragment, sizeof(fragment)) ||
	    fragment.protocol != FRAME_PROTOCOL_UDP ||
	    (fragment.offset & bpf_htons(IPV6_OFFSET_MASK)))
		return 0;
	return at + sizeof(frame->ipv6) + sizeof(fragment);
}

/* For a fragment, or a datagram with IP options. The rest is useless without the first fragment. */
static __always_inline enum verdict serve_unread(const struct hook *hook, enum reason why)
{
	struct scratch *s = map_element(&wiredns_scratch, 0);
	struct headers headers = { 0 };
	struct frame *frame;
	__u32 udp_at;

	if (!s || parse_headers(hook_frame(hook), &headers) != why)
		return finish(VERDICT_PASS, why);
	frame = &s->packet.frame;
	frame->is_ipv6 = headers.is_ipv6;
	s->packet.ifindex = hook_ifindex(hook);
	udp_at = read_ip_header(hook, frame, (const __u8 *)headers.ip - headers.ethernet);
	if (frame->is_ipv6)
		why = REASON_NOT_UDP; /* as every extension header counts */
	return udp_at && hook_load(hook, udp_at, &frame->udp, sizeof(frame->udp))
		       ? conclude_unread(s, why)
		       : finish(VERDICT_PASS, why);
}
