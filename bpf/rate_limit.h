/* Keeps outside clients from using us as an amplifier. */
#pragma once

#include "bpf/reply.h"

/* For REASON_RATE_TRUNCATED it has built the reply. */
VERIFIED_ALONE int limit_rate(struct scratch *s)
{
	struct shared *shared = map_element(&wiredns_shared, 0);
	struct table_answer nothing = { 0 };
	enum rate_verdict verdict;
	struct frame *frame;

	if (!s || !shared || !shared->rate_limit.interval_ns)
		return REASON_NONE;
	frame = &s->packet.frame;
	verdict = rate_limit_take(&shared->rate_limit,
				  frame->is_ipv6 ? (__u8 *)frame->ipv6.source
						 : (__u8 *)&frame->ipv4.source,
				  frame->is_ipv6, bpf_ktime_get_coarse_ns());
	if (verdict != RATE_TRUNCATE)
		return verdict == RATE_DROP ? REASON_RATE_DROPPED : REASON_NONE;
	frame->message_length = question_end(&s->query);
	if (finish_reply(s, &nothing) != REASON_NONE)
		return REASON_RATE_DROPPED;
	frame->message[2] |= DNS_FLAG_TC >> 8;
	return REASON_RATE_TRUNCATED;
}
