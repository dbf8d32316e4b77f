/* Reads a query. It accepts only what the daemon would answer without an error. */
#pragma once

#include "bpf/state.h"

#define EDNS_OPTIONS_MAX 8
/* The header's four counts, as one word. */
#define ONE_QUESTION bpf_cpu_to_be64(1ULL << 48)
#define ONE_ADDITIONAL bpf_cpu_to_be64(1ULL)
#define EVERY_BYTE(value) (0x0101010101010101ULL * (value))

/* Returns the length of the question's name, or 0 if it is compressed or too long. */
static __always_inline __u64 measure_name(struct scratch *s)
{
	const __u8 *name = s->packet.frame.message + DNS_HEADER_SIZE;

	for (__u64 at = 0; at < DNS_NAME_MAX;) {
		__u64 label = name[at];

		/* Or clang 19 adds in 8 bits, and to Linux 6.12 the loop seems endless. */
		KEEP_IN_REGISTER(label);
		if (!label)
			return at + 1;
		if (label > DNS_LABEL_MAX)
			break;
		at += 1 + label;
		KEEP_IN_REGISTER(at);
	}
	return 0;
}

/* Label lengths are below 'A', so they come through unchanged. */
static __always_inline __u64 lower_case(__u64 word)
{
	__u64 ascii = word & EVERY_BYTE(0x7f);
	__u64 from_a = ascii + EVERY_BYTE(0x80 - 'A');
	__u64 past_z = ascii + EVERY_BYTE(0x7f - 'Z');

	return word | (from_a & ~past_z & ~word & EVERY_BYTE(0x80)) >> 2;
}

static __always_inline void fold_name(struct scratch *s)
{
	const __u8 *name = s->packet.frame.message + DNS_HEADER_SIZE;
	__u64 length = s->query.name_length;

	for_each_step (at, (__u8)(length - 1), 8)
		*(any_u64 *)(s->name + at) = lower_case(*(const any_u64 *)(name + at));
	*(any_u64 *)(s->name + s->query.name_length) = 0;
}

/* Options are checked and then ignored: a reply never carries one. */
VERIFIED_ALONE int parse_options(struct scratch *s, __u64 at)
{
	if (!s)
		return REASON_INTERNAL;
	for (int i = 0; i < EDNS_OPTIONS_MAX && at < s->packet.frame.message_length; i++) {
		const __u8 *option = message_at(s, at);

		if (get_u16(option) == EDNS_OPTION_SUBNET)
			s->query.has_subnet = true;
		at += 4 + get_u16(option + 2);
	}
	return at == s->packet.frame.message_length ? REASON_NONE : REASON_EDNS;
}

static __always_inline enum reason parse_opt(struct scratch *s, __u64 at)
{
	const __u8 *opt = message_at(s, at);
	__u16 size = get_u16(opt + 3);

	if (opt[0] != 0 || get_u16(opt + 1) != DNS_OPT ||
	    at + DNS_OPT_SIZE + get_u16(opt + 9) != s->packet.frame.message_length)
		return REASON_MALFORMED;
	if (opt[6] != 0) /* the version */
		return REASON_EDNS;

	s->query.has_edns = true;
	s->query.dnssec_ok = get_u16(opt + 7) & EDNS_FLAG_DO;
	if (size > DNS_PLAIN_UDP_MAX)
		s->query.reply_limit = size < MESSAGE_MAX ? size : MESSAGE_MAX;
	return get_u16(opt + 9) ? parse_options(s, at + DNS_OPT_SIZE) : REASON_NONE;
}

static __always_inline __u64 question_end(const struct query *query)
{
	return DNS_HEADER_SIZE + query->name_length + 4;
}

static __always_inline enum reason parse_query(struct scratch *s)
{
	const __u8 *message = s->packet.frame.message;
	struct query *query = &s->query;
	__u64 counts, end;

	if (query->flags & DNS_OPCODE_MASK)
		return REASON_OPCODE;
	counts = *(const any_u64 *)(message + 4);
	if ((counts & ~ONE_ADDITIONAL) != ONE_QUESTION)
		return REASON_MALFORMED;

	query->name_length = measure_name(s);
	/* Read back from memory, the length is one unknown to the verifier, not 128 cases. */
	asm volatile("" ::: "memory");
	end = question_end(query);
	if (!query->name_length || end > s->packet.frame.message_length)
		return REASON_MALFORMED;
	query->type = get_u16(message_at(s, end - 4));
	if (get_u16(message_at(s, end - 2)) != DNS_CLASS_IN)
		return REASON_QUERY_CLASS;
	if (DNS_TYPE_IS_META(query->type))
		return REASON_QUERY_TYPE;
	fold_name(s);

	query->reply_limit = DNS_PLAIN_UDP_MAX;
	query->has_edns = query->dnssec_ok = query->has_subnet = false;
	if (counts & ONE_ADDITIONAL)
		return parse_opt(s, end);
	return end == s->packet.frame.message_length ? REASON_NONE : REASON_MALFORMED;
}
