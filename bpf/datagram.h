/* One query's way: it is read, an answer is chosen, and only then is the frame changed. */
#pragma once

#include "bpf/admit.h"
#include "bpf/outage.h"
#include "bpf/rate_limit.h"
#include "bpf/reply.h"
#include "bpf/trace.h"
#include "bpf/verdict.h"

/* In place of a reason: the frame was resized but not written, so it is neither query nor reply. */
#define HALF_WRITTEN REASON_COUNT

/* Reads each byte once. `name_sum` is for the table that `walk` is set to. */
static __always_inline enum reason read_query(const struct hook *hook, struct walk *walk,
					      __u64 *name_sum)
{
	struct scratch *s = walk->s;
	struct span datagram;
	enum reason why;

	walk->table = map_element(&wiredns_table, 0);
	walk->header = walk->table ? map_element(walk->table, 0) : NULL;
	datagram = hook_datagram(hook, s);
	if (!span_has(span_from(datagram, bounded(s->message_length)), MESSAGE_AT))
		return REASON_BAD_FRAME;
	if (s->message_length < DNS_HEADER_SIZE || !span_has(datagram, NAME_AT))
		return REASON_NOT_QUERY;
	s->query.flags = get_u16(datagram.start + MESSAGE_AT + 2);
	if (s->query.flags & DNS_FLAG_QR)
		return REASON_NOT_QUERY;
	if ((s->client.link_flags & LINK_SHADOW) && s->client.intercepted)
		return REASON_SHADOW;
	why = parse_query(datagram, s);
	if (why != REASON_NONE)
		return why;
	if (!walk->header)
		return REASON_UPDATING;
	*name_sum = read_name(datagram, s, walk->header->keys);
	return checksum_holds(s, (void *)datagram.start,
			      checksum_words(datagram.start, NAME_AT / 4) + s->query.question_sum +
				      s->query.opt_sum)
		       ? REASON_NONE
		       : REASON_BAD_CHECKSUM;
}

/* The frame is changed only for REASON_NONE and HALF_WRITTEN. */
static __always_inline enum reason answer_query(const struct hook *hook, struct scratch *s)
{
	struct records records = { 0 };
	struct walk walk = { .s = s };
	enum reason why;
	__u64 name_sum;

	s->name_flags = 0;
	why = read_query(hook, &walk, &name_sum);
	if (why != REASON_NONE)
		return why;
	why = limit_rate(hook, s);
	if (why == REASON_RATE_DROPPED)
		return why;
	s->is_truncated = why == REASON_RATE_TRUNCATED;
	if (s->is_truncated)
		s->answer = (struct table_answer){ 0 };
	else if ((why = choose_records(&walk, name_sum, &records)) != REASON_NONE)
		return why;
	if (!measure_reply(s, &records))
		return REASON_TOO_BIG;
	if (!hook_resize(hook, s, s->reply_length))
		return REASON_NO_ROOM;
	if (!write_reply(hook, s, &records))
		return because(HALF_WRITTEN);
	return REASON_NONE;
}

/* Puts the copy in the ring, if the query is for the daemon. It may find another reason. */
static __always_inline enum verdict pass_up(struct scratch *s, enum reason *why)
{
	__u32 link_flags = s->client.link_flags;
	enum reason failure;

	if (!s->client.intercepted || *why == REASON_PASS_THROUGH || *why == REASON_NOT_QUERY)
		return VERDICT_PASS;
	/* As over TCP, the name was not seen here, so it may be one that must not be taken. */
	if ((link_flags & LINK_NO_TCP) && (*why == REASON_MALFORMED || *why == REASON_EDNS))
		return VERDICT_PASS;

	if (miss_falls_back(s, *why)) {
		*why = REASON_DAEMON_LATE;
		return VERDICT_PASS;
	}

	s->packet.kind = *why == REASON_SHADOW ? MISS_SHADOW : MISS_QUERY;
	/* The reading may have ended before the checksum was known. */
	if (!copy_checksum_holds(s))
		failure = REASON_BAD_CHECKSUM;
	else if ((link_flags & (LINK_OWN_NAMES | LINK_NO_MISSES)) && *why != REASON_SHADOW &&
		 !is_only_ours(s))
		failure = REASON_PASS_THROUGH;
	else
		failure = queue_miss(s);
	if (failure != REASON_NONE)
		*why = failure;
	if (failure != REASON_NONE && is_from_tenant(s))
		return VERDICT_DROP;
	return failure != REASON_NONE || *why == REASON_SHADOW ? VERDICT_PASS : VERDICT_QUEUED;
}

/* For all but a plain hit. The copy has the frame as it is now. */
VERIFIED_ALONE int conclude(struct scratch *s, enum reason why)
{
	enum verdict verdict = VERDICT_REPLY;

	if (!s || why == HALF_WRITTEN)
		return finish(VERDICT_DROP, REASON_INTERNAL);
	if (why == REASON_NONE && s->is_truncated)
		why = REASON_RATE_TRUNCATED;
	if (!reason_has_reply(why))
		verdict = why == REASON_RATE_DROPPED ? VERDICT_DROP : pass_up(s, &why);
	if (s->is_traced)
		trace_outcome(s, why, verdict == VERDICT_QUEUED);

	if (verdict == VERDICT_REPLY || why == REASON_RATE_DROPPED)
		finish(verdict,
		       QUERY_SLOT(s->query.type,
				  verdict == VERDICT_DROP ? RCODE_DROPPED : s->answer.rcode));
	return why == REASON_NONE ? (int)verdict : finish(verdict, why);
}

/* `why` is what admission says. */
static __always_inline enum verdict serve_datagram(const struct hook *hook, struct scratch *s,
						   enum reason why)
{
	if (s->is_traced) {
		hook_read(hook, s, s->message_length);
		trace_keep_query(s);
	}
	if (why == REASON_NONE)
		why = answer_query(hook, s);
	else
		s->client.intercepted = false;
	if (why == REASON_NONE && !(s->is_traced | s->is_truncated))
		return count(VERDICT_REPLY, QUERY_SLOT(s->query.type, s->answer.rcode));

	/* Or clang would work out the tests on it ahead of each check that can lead here. */
	KEEP_IN_REGISTER(why);
	hook_read_vlan(hook, &s->packet);
	if (!hook_read(hook, s, why == REASON_NONE ? s->reply_length : s->message_length))
		s->client.intercepted = false;
	return conclude(s, why);
}
