/* The XDP and tc programs: two hooks over one way of answering, and two aids for netkit. */
#include "bpf/datagram.h"
#include "bpf/deliver.h"
#include "bpf/merged.h"
#include "bpf/neighbour.h"
#include "bpf/segment.h"
#include "bpf/unread.h"

static __always_inline enum verdict serve_segment(const struct hook *hook, struct scratch *s)
{
	enum reason why = hook_read(hook, s, sizeof(struct tcp_header) - TCP_IN_HEAD)
				  ? admit_segment(s)
				  : REASON_BAD_FRAME;

	if (why != REASON_NONE)
		return finish(VERDICT_PASS, why);
	why = queue_segment(hook, s);
	if (why == REASON_NONE)
		return finish(VERDICT_QUEUED, REASON_TCP);
	/* Another server resets a connection that is not its own: right only if ours is gone. */
	if (!is_from_tenant(s) &&
	    (why == REASON_DAEMON_LATE || frame_opens_connection(&s->packet.frame)))
		return finish(VERDICT_PASS, why);
	return finish(VERDICT_DROP, why);
}

static __always_inline enum verdict serve_probe(const struct hook *hook, struct scratch *s,
						int responder)
{
	if (responder == PROBE_KERNEL)
		return finish(hook_send_copy(hook, s) ? VERDICT_REPLY : VERDICT_DROP, REASON_PROBE);
	hook_read_vlan(hook, &s->packet);
	s->packet.kind = MISS_PROBE;
	return finish(responder == PROBE_DAEMON && queue_miss(s) == REASON_NONE ? VERDICT_DROP
										: VERDICT_PASS,
		      REASON_PROBE);
}

static __always_inline enum verdict serve_merged(const struct hook *hook, struct scratch *s,
						 bool is_probe)
{
	if (!hook_read(hook, s, 0) || !split_merged(hook->context, s, is_probe))
		return finish(VERDICT_PASS, REASON_SEGMENTED);
	return finish(VERDICT_DROP, is_probe ? REASON_PROBE : REASON_SEGMENTED);
}

static __always_inline enum verdict serve(const struct hook *hook, struct scratch *s,
					  const struct headers *headers)
{
	const struct shared *shared = map_element(&wiredns_shared, 0);
	__u32 length = transport_length(headers);
	enum reason why;

	if (!shared)
		return finish(VERDICT_PASS, REASON_INTERNAL);
	s->ip_at = (const __u8 *)headers->ip - headers->ethernet;
	s->udp_at = (const __u8 *)headers->udp - headers->ethernet;
	s->is_ipv6 = headers->is_ipv6;
	s->is_traced = READ_ONCE(shared->trace_until_ns);
	s->message_length = length - sizeof(struct udp_header);
	why = admit_client(hook, s, headers, READ_ONCE(shared->admission_epoch));

	if (is_tcp(headers)) {
		if (length < sizeof(struct tcp_header) || length > 0xffff)
			return finish(VERDICT_PASS, REASON_NOT_UDP);
	} else if (length < sizeof(struct udp_header) ||
		   length != bpf_ntohs(headers->udp->length)) {
		return finish(VERDICT_PASS, REASON_BAD_FRAME);
	} else if (!hook->is_xdp && ((struct __sk_buff *)hook->context)->gso_size) {
		return why == REASON_NONE ? serve_merged(hook, s, may_be_probe(headers))
					  : finish(VERDICT_PASS, REASON_SEGMENTED);
	} else if (s->message_length > MESSAGE_MAX) {
		return hook_read(hook, s, 0) ? conclude_unread(s, REASON_TOO_LONG)
					     : finish(VERDICT_PASS, REASON_TOO_LONG);
	}

	if (may_be_probe(headers) && hook_read(hook, s, is_tcp(headers) ? 0 : s->message_length)) {
		int responder = prepare_probe(s, is_tcp(headers));

		if (responder != NOT_A_PROBE)
			return serve_probe(hook, s, responder);
	}
	if (is_tcp(headers))
		return why == REASON_NONE ? serve_segment(hook, s)
					  : finish(VERDICT_PASS, REASON_NOT_UDP);
	return serve_datagram(hook, s, why == REASON_NONE ? admit_datagram(s, headers) : why);
}

static __always_inline enum verdict serve_other(const struct hook *hook, enum reason why)
{
	if (why == REASON_FRAGMENT || why == REASON_IP_OPTIONS)
		return serve_unread(hook, why);
	if (why != REASON_NEIGHBOUR)
		return count(VERDICT_PASS, why);
	return serve_neighbour(hook) ? finish(VERDICT_REPLY, why)
				     : finish(VERDICT_PASS, REASON_NOT_UDP);
}

SEC("xdp")
int wiredns_xdp(struct xdp_md *xdp)
{
	const struct hook hook = { .context = xdp, .is_xdp = true };
	struct headers headers = { 0 };
	enum reason why = parse_ours(hook_frame(&hook), &headers);
	struct scratch *s = why == REASON_NONE ? map_element(&wiredns_scratch, 0) : NULL;
	enum verdict verdict = s ? serve(&hook, s, &headers) : serve_other(&hook, why);

	if (verdict == VERDICT_PASS)
		return XDP_PASS;
	return verdict == VERDICT_REPLY ? XDP_TX : XDP_DROP;
}

/*
 * Before a tc program that writes in place, the kernel copies every cloned frame, TCP's too. So
 * this one only reads, and hands what is for a port of ours to wiredns_serve.
 */
SEC("tc")
int wiredns_tc(struct __sk_buff *skb)
{
	const struct hook hook = { .context = skb };
	struct headers headers = { 0 };
	enum reason why = parse_ours(hook_frame(&hook), &headers);
	enum verdict verdict;

	/*
	 * Only the linear part can be read in place, and some senders leave it nearly empty.
	 * Pulling in advance would copy every TCP segment's head.
	 */
	if (why == REASON_BAD_FRAME &&
	    !bpf_skb_pull_data(skb, skb->len < HEADERS_MAX ? skb->len : HEADERS_MAX))
		why = parse_ours(hook_frame(&hook), &headers);
	if (why == REASON_NONE) {
		if (hook_frame_length(&hook) < skb->len && !is_tcp(&headers) && !skb->gso_size)
			bpf_skb_pull_data(skb, skb->len);
		/* By this map the daemon knows the program for its own. */
		asm volatile("" : : "r"(&wiredns_owner));
		bpf_tail_call(skb, &wiredns_next, 0);
		why = REASON_INTERNAL;
	}
	/* TC_ACT_UNSPEC goes on to the next program. */
	verdict = serve_other(&hook, why);
	if (verdict == VERDICT_PASS)
		return TC_ACT_UNSPEC;
	return verdict == VERDICT_REPLY ? deliver(skb, 0) : TC_ACT_SHOT;
}

SEC("tc")
int wiredns_serve(struct __sk_buff *skb)
{
	const struct hook hook = { .context = skb };
	struct scratch *s = map_element(&wiredns_scratch, 0);
	struct headers headers = { 0 };
	enum verdict verdict;

	if (!s || parse_headers(hook_frame(&hook), &headers) != REASON_NONE)
		return TC_ACT_UNSPEC;
	verdict = serve(&hook, s, &headers);
	if (verdict == VERDICT_PASS)
		return TC_ACT_UNSPEC;
	return verdict == VERDICT_REPLY ? deliver(skb, s->client.link_flags)
					: consume(s->client.link_flags);
}

/* On a netkit link's tcx ingress, for the replies of wiredns_serve. */
SEC("tc")
int wiredns_to_peer(struct __sk_buff *skb)
{
	if (skb->mark != REPLY_MARK)
		return TC_ACT_UNSPEC;
	skb->mark = 0;
	return deliver(skb, LINK_HAS_PEER);
}

/* On a netkit link's primary hook, which a packet socket cannot go round as it does tc egress. */
SEC("tc")
int wiredns_to_pod(struct __sk_buff *skb)
{
	const struct owner *owner = map_element(&wiredns_owner, 0);
	__u64 cookie = bpf_get_socket_cookie(skb);

	return owner && cookie && cookie == owner->sender_cookie ? TC_ACT_OK : TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
