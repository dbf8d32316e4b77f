/* The XDP and tc programs: two entry points over one way of answering. */
#include <linux/pkt_cls.h>

#include "bpf/neighbour.h"
#include "bpf/rate_limit.h"
#include "bpf/segment.h"
#include "bpf/trace.h"

enum verdict {
	VERDICT_PASS,
	VERDICT_REPLY,
	VERDICT_QUEUED,
	VERDICT_DROP,
};

struct outcome {
	enum verdict verdict;
	enum reason why;
};

static __always_inline struct outcome finish(enum verdict verdict, enum reason why)
{
	return (struct outcome){ verdict, why };
}

static __always_inline enum verdict count(struct outcome outcome)
{
	struct counters *counters = map_element(&wiredns_counts, 0);
	__u32 why = outcome.why;

	KEEP_IN_REGISTER(why);
	if (counters) {
		counters->frames[why % COUNTER_SLOTS]++;
		if (outcome.verdict == VERDICT_QUEUED)
			counters->ringed++;
	}
	return outcome.verdict;
}

/* Turns the scratch frame into its reply. The real frame is not touched yet. */
VERIFIED_ALONE int prepare_reply(struct scratch *s, __u32 admission_epoch)
{
	struct frame *frame;
	enum reason why;

	if (!s)
		return REASON_INTERNAL;
	why = admit(s, admission_epoch);
	if (why != REASON_NONE) {
		s->intercepted = false;
		return why;
	}
	if (s->intercepted && (s->link_flags & LINK_SHADOW))
		return REASON_SHADOW;
	s->name_flags = 0;
	why = parse_query(s);
	if (why == REASON_NONE && s->query.access != ACCESS_RECURSION && !s->intercepted)
		why = limit_rate(s);
	if (why == REASON_NONE)
		why = build_reply(s);
	if (!reason_has_reply(why))
		return why;

	frame = &s->packet.frame;
	frame_turn_around(frame);
	s->unfinished_checksum = frame_pseudo_header_sum(frame);
	s->finished_checksum = checksum_udp(s->unfinished_checksum, frame_datagram_sum(frame));
	return why;
}

/* The frame is untouched here, but the scratch copy may be half a reply. */
static __always_inline struct outcome pass_up(const struct hook *hook, struct scratch *s,
					      __u32 query_length, enum reason why)
{
	enum reason obstacle;

	if (!s->intercepted || why == REASON_PASS_THROUGH)
		return finish(VERDICT_PASS, why);
	if ((s->link_flags & LINK_OWN_NAMES) && why != REASON_SHADOW && !is_only_ours(s))
		return finish(VERDICT_PASS, REASON_PASS_THROUGH);

	hook_read_vlan(hook, &s->packet);
	s->packet.kind = why == REASON_SHADOW ? MISS_SHADOW : MISS_QUERY;
	s->packet.frame.message_length = query_length;
	obstacle = hook_read(hook, &s->packet.frame) ? queue_miss(s) : REASON_INTERNAL;
	if (obstacle != REASON_NONE)
		return finish(VERDICT_PASS, obstacle);
	return finish(why == REASON_SHADOW ? VERDICT_PASS : VERDICT_QUEUED, why);
}

static __always_inline struct outcome serve_segment(const struct hook *hook, struct scratch *s,
						    const struct outline *outline)
{
	enum reason why = admit_segment(s, outline->admission_epoch);

	if (why != REASON_NONE)
		return finish(VERDICT_PASS, why);
	why = queue_segment(hook, s, outline);
	if (why == REASON_NONE)
		return finish(VERDICT_QUEUED, REASON_TCP);
	/* Another server resets a connection that is not its own: right only if ours is gone. */
	if (why == REASON_DAEMON_LATE || frame_opens_connection(&s->packet.frame))
		return finish(VERDICT_PASS, why);
	return finish(VERDICT_DROP, why);
}

static __always_inline struct outcome serve_datagram(const struct hook *hook, struct scratch *s,
						     const struct outline *outline)
{
	enum reason why = prepare_reply(s, outline->admission_epoch);

	if (why == REASON_RATE_DROPPED)
		return finish(VERDICT_DROP, why);
	if (reason_has_reply(why) && !hook_resize(hook, s))
		why = REASON_NO_ROOM;
	if (!reason_has_reply(why))
		return pass_up(hook, s, outline->message_length, why);

	/* A frame that was resized but not written is neither query nor reply. */
	return hook_send(hook, s) ? finish(VERDICT_REPLY, why)
				  : finish(VERDICT_DROP, REASON_INTERNAL);
}

static __always_inline struct outcome serve(const struct hook *hook, const struct outline *outline)
{
	struct outcome outcome;
	struct scratch *s;

	if (!hook->is_xdp && !outline->is_tcp && ((struct __sk_buff *)hook->context)->gso_size)
		return finish(VERDICT_PASS, REASON_SEGMENTED);
	s = map_element(&wiredns_scratch, 0);
	if (!s)
		return finish(VERDICT_PASS, REASON_INTERNAL);

	s->packet.ifindex = hook_ifindex(hook);
	s->packet.frame.head_length = outline->head_length;
	s->packet.frame.message_length =
		outline->is_tcp ? sizeof(struct tcp_header) - TCP_IN_HEAD : outline->message_length;
	s->packet.frame.is_ipv6 = outline->is_ipv6;
	if (!copy_directly(hook, &s->packet.frame, false) && !hook_read(hook, &s->packet.frame))
		return finish(VERDICT_PASS, REASON_BAD_FRAME);

	if (outline->is_tcp)
		return serve_segment(hook, s, outline);

	if (outline->is_traced)
		trace_keep_query(s);
	outcome = serve_datagram(hook, s, outline);
	if (outline->is_traced)
		trace_outcome(s, outcome.why, outcome.verdict == VERDICT_QUEUED);
	return outcome;
}

static __always_inline struct outcome dispatch(const struct hook *hook,
					       const struct outline *outline, enum reason why)
{
	if (why == REASON_NONE)
		return serve(hook, outline);
	if (why != REASON_NEIGHBOUR)
		return finish(VERDICT_PASS, why);
	return serve_neighbour(hook, outline->is_ipv6) ? finish(VERDICT_REPLY, REASON_NEIGHBOUR)
						       : finish(VERDICT_PASS, REASON_NOT_UDP);
}

SEC("xdp")
int wiredns_xdp(struct xdp_md *xdp)
{
	const __u8 *data = (void *)(long)xdp->data, *end = (void *)(long)xdp->data_end;
	struct hook hook = { .context = xdp, .is_xdp = true, .frame_length = end - data };
	struct outline outline = { 0 };
	enum reason why = outline_frame(data, end, &outline);
	enum verdict verdict = count(dispatch(&hook, &outline, why));

	if (verdict == VERDICT_PASS)
		return XDP_PASS;
	return verdict == VERDICT_REPLY ? XDP_TX : XDP_DROP;
}

static __always_inline enum reason outline_skb(const struct __sk_buff *skb, struct outline *outline)
{
	return outline_frame((void *)(long)READ_ONCE(skb->data),
			     (void *)(long)READ_ONCE(skb->data_end), outline);
}

SEC("tc")
int wiredns_tc(struct __sk_buff *skb)
{
	struct hook hook = { .context = skb, .frame_length = skb->len };
	struct outline outline = { 0 };
	enum reason why = outline_skb(skb, &outline);
	enum verdict verdict;

	/*
	 * Only the linear part can be read in place, and some senders leave it nearly empty.
	 * Pulling in advance would copy every TCP segment's head.
	 */
	if (why == REASON_BAD_FRAME &&
	    !bpf_skb_pull_data(skb,
			       hook.frame_length < HEADERS_MAX ? hook.frame_length : HEADERS_MAX))
		why = outline_skb(skb, &outline);
	verdict = count(dispatch(&hook, &outline, why));

	if (verdict == VERDICT_PASS)
		return TC_ACT_UNSPEC; /* on to the next program */
	/* Not TC_ACT_STOLEN, which tcx takes to mean "go on". */
	return verdict == VERDICT_REPLY ? (int)bpf_redirect(skb->ifindex, 0) : TC_ACT_SHOT;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
