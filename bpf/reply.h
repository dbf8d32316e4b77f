/*
 * Writes the chosen reply over the query, once the frame has its length. Nothing is read back to be
 * summed: each function adds what it writes to `sum`. They fail only if a length was wrong.
 */
#pragma once

#include "bpf/answer.h"
#include "bpf/hook.h"

#define RECORDS_MASK 127 /* no more of the shortest, of 11 bytes, fit in a message */
#define ADDRESSES_MAX (MESSAGE_MAX / RECORD_SIZE_A)
/* The records of one set differ only in so many last bytes. */
#define ADDRESS_TAIL 16

/* `to` is where a datagram would start whose message started with the copy. */
static __always_inline bool copy_records(struct span to, const __u8 *from, __u64 length, __u64 *sum)
{
	__u64 last = length - 8;

	KEEP_IN_REGISTER(last);
	if (last > MESSAGE_MAX)
		return false;
	/* Nothing may be written after the end, so a part of a word is copied with what precedes
	 * it. */
	if (last % 8) {
		struct span end = span_from(to, last);
		__u64 word = *(const any_u64 *)(from + last);

		if (!span_has(end, MESSAGE_AT + 8))
			return false;
		*(any_u64 *)(end.start + MESSAGE_AT) = word;
		*sum += checksum_halves(last_bytes(word, last));
	}
	for_each_step (at, last, 8) {
		struct span there = span_from(to, at);

		if (!span_has(there, MESSAGE_AT + 8))
			return false;
		*sum += checksum_words(from + at, 2);
		*(any_u64 *)(there.start + MESSAGE_AT) = *(const any_u64 *)(from + at);
	}
	return true;
}

/* Where the answer's address number `n` has its tail, within the records. */
static __always_inline __u64 address_tail_at(const struct table_answer *answer, __u64 n)
{
	__u64 size = answer->flags & ANSWER_IPV6_ADDRESSES ? RECORD_SIZE_AAAA : RECORD_SIZE_A;

	return bounded(answer->addresses_at + (n + 1) * size - ADDRESS_TAIL);
}

static __always_inline void copy_tail(__u8 *to, const __u8 *from)
{
	((any_u64 *)to)[0] = ((const any_u64 *)from)[0];
	((any_u64 *)to)[1] = ((const any_u64 *)from)[1];
}

static __always_inline bool take_turn(const struct hook *hook, struct scratch *s)
{
	struct shared *shared = map_element(&wiredns_shared, 0);
	/* In both families the destination lies between the source and the UDP header. */
	struct span client = span_from(hook_frame(hook), (__u8)(s->udp_at - 8 - 12 * s->is_ipv6));
	__u64 length = s->query.name_length, key;

	if (!shared || !span_has(client, sizeof(any_u32)))
		return false;
	key = rotation_key(*(const any_u32 *)client.start, s->query.type);
	for_each_word (at, length)
		key = rotation_add_word(key, *(const any_u64 *)(s->name + at));
	s->turn = rotation_next(&shared->rotations, key, s->client.view);
	return true;
}

/* The records have even sizes, so their sum stays the same. */
static __always_inline bool reorder_addresses(const struct hook *hook, struct span to,
					      struct scratch *s, const struct table_page *page)
{
	const struct table_answer *answer = &s->answer;

	s->turn = 0;
	if ((answer->flags & ANSWER_ROTATE) && !take_turn(hook, s))
		return false;
	for (__u64 n = 0; n < ADDRESSES_MAX && n < READ_ONCE(answer->address_count); n++) {
		/* A shuffle puts each at a random place so far, and what was there at the end. */
		__u64 place =
			answer->flags & ANSWER_SHUFFLE ? bpf_get_prandom_u32() * (n + 1) >> 32 : n;
		struct span end = span_from(to, address_tail_at(answer, n));
		struct span there = span_from(to, address_tail_at(answer, place));
		const __u8 *from = page_at(
			page,
			s->records_at +
				address_tail_at(answer, (n + s->turn) % answer->address_count));

		if (!from || !span_has(end, MESSAGE_AT + ADDRESS_TAIL) ||
		    !span_has(there, MESSAGE_AT + ADDRESS_TAIL))
			return false;
		copy_tail(end.start + MESSAGE_AT, there.start + MESSAGE_AT);
		copy_tail(there.start + MESSAGE_AT, from);
	}
	return true;
}

/* The sum of a value's complement takes the value out of a sum. */
static __always_inline bool set_ttls(struct span to, const struct scratch *s,
				     const struct table_page *page, __u64 *sum)
{
	const struct table_expiry *expiry = expiry_of(s, page);
	__u64 count =
		s->answer.answer_count + s->answer.authority_count + s->answer.additional_count;

	if (!expiry)
		return false;
	for_each_step (i, (count - 1) & RECORDS_MASK, 1) {
		__u64 at = bounded(expiry->ttl_at[i]);
		struct span record = span_from(to, at);
		any_u32 *ttl = (any_u32 *)(record.start + MESSAGE_AT);

		if (!span_has(record, MESSAGE_AT + sizeof(*ttl)))
			return false;
		*sum += checksum_at((__u64)s->ttl + (__u32) ~*ttl, at);
		*ttl = s->ttl;
	}
	return true;
}

static __always_inline bool write_records(const struct hook *hook, struct scratch *s,
					  const struct table_page *page, __u64 *sum)
{
	const __u8 *from = page ? page_at(page, s->records_at) : NULL;
	__u64 at = question_end(&s->query), own = 0;
	struct span to = span_from(hook_datagram(hook, s), at);

	if (!from || !copy_records(to, from, s->answer.length, &own) ||
	    ((s->answer.flags & (ANSWER_ROTATE | ANSWER_SHUFFLE)) &&
	     !reorder_addresses(hook, to, s, page)) ||
	    ((s->answer.flags & ANSWER_EXPIRES) && !set_ttls(to, s, page, &own)))
		return false;
	*sum += checksum_at(own, s->query.name_length);
	return true;
}

static __always_inline bool write_soa(const struct hook *hook, const struct scratch *s,
				      const struct table_soa *soa, __u64 *sum)
{
	struct span to = span_from(hook_datagram(hook, s),
				   bounded(question_end(&s->query) + s->answer.length));
	__u64 own = 0;
	__be16 apex;

	if (!copy_records(to, (const __u8 *)(soa + 1), soa->length, &own))
		return false;
	/* Unless the answer says otherwise, the zone's name is the end of the question's. */
	apex = bpf_htons(
		DNS_POINTER |
		(s->answer.apex_at ?: DNS_HEADER_SIZE + s->query.name_length - soa->apex_length));
	for (int i = 0; i < 3; i++) {
		__u64 at = bounded(soa->pointers_at[i]);
		struct span name = span_from(to, at);
		any_u16 *pointer = (any_u16 *)(name.start + MESSAGE_AT);

		if (!span_has(name, MESSAGE_AT + sizeof(*pointer)))
			return false;
		own += checksum_at((__u64)apex + (__u16) ~*pointer, at);
		*pointer = apex;
	}
	*sum += checksum_at(own, s->query.name_length + s->answer.length);
	return true;
}

static __always_inline bool write_opt(struct span datagram, const struct scratch *s, __u64 *sum)
{
	__u64 at = bounded(s->reply_length - DNS_OPT_SIZE);
	struct span opt = span_from(datagram, at);
	/* The root, the type, the size, no extended rcode, version 0 and the first flags. */
	__u64 word = bpf_cpu_to_be64((__u64)DNS_OPT << 40 | (__u64)MESSAGE_MAX << 24) |
		     s->query.dnssec_ok * bpf_cpu_to_be64(EDNS_FLAG_DO >> 8);

	if (!span_has(opt, MESSAGE_AT + DNS_OPT_SIZE))
		return false;
	*(any_u32 *)(opt.start + MESSAGE_AT + DNS_OPT_SIZE - 4) = 0;
	*(any_u64 *)(opt.start + MESSAGE_AT) = word;
	*sum += checksum_at(checksum_halves(word), at);
	return true;
}

/* Returns its sum. */
static __always_inline __u64 write_header(__u8 *header, const struct scratch *s)
{
	const struct table_answer *answer = &s->answer;
	const struct query *query = &s->query;
	/* The two bytes of flags, the second one on top. */
	__u32 flags = (*(any_u16 *)(header + 2) & bpf_htons(DNS_FLAG_RD | DNS_FLAG_CD)) |
		      bpf_htons(DNS_FLAG_QR) | answer->rcode << 8 |
		      s->is_truncated * bpf_htons(DNS_FLAG_TC);
	/* No count reaches 256, so each is the second byte of its field. */
	__u64 answers = answer->answer_count;
	__u64 authority = answer->authority_count + (answer->zone != 0);
	__u64 additional = answer->additional_count + query->has_edns;

	if (answer->flags & ANSWER_AUTHORITATIVE)
		flags |= bpf_htons(DNS_FLAG_AA);
	if (s->client.access == ACCESS_RECURSION)
		flags |= bpf_htons(DNS_FLAG_RA);
	if ((answer->flags & ANSWER_AUTHENTIC) &&
	    (query->dnssec_ok || (query->flags & DNS_FLAG_AD)))
		flags |= bpf_htons(DNS_FLAG_AD);
	*(any_u16 *)(header + 2) = flags;
	header[7] = answers;
	header[9] = authority;
	header[11] = additional;
	return *(any_u16 *)header + flags + ((1 + answers + authority + additional) << 8);
}

/* All before the UDP header. */
static __always_inline bool turn_around(const struct hook *hook, const struct scratch *s,
					__u32 udp_length)
{
	struct span frame = hook_frame(hook), ip = span_from(frame, s->ip_at);

	if (!span_has(frame, ETH_HLEN))
		return false;
	if (s->is_ipv6) {
		if (!span_has(ip, sizeof(struct ipv6_header)))
			return false;
		frame_turn_ipv6((void *)ip.start, udp_length);
	} else {
		if (!span_has(ip, sizeof(struct ipv4_header)))
			return false;
		frame_turn_ipv4((void *)ip.start, udp_length);
	}
	frame_turn_macs(frame.start);
	return true;
}

static __always_inline bool write_reply(const struct hook *hook, struct scratch *s,
					const struct records *records)
{
	__u64 sum = s->query.question_sum;
	struct span datagram;

	if ((s->answer.length && !write_records(hook, s, records->page, &sum)) ||
	    (records->soa && !write_soa(hook, s, records->soa, &sum)) ||
	    !turn_around(hook, s, MESSAGE_AT + s->reply_length))
		return false;
	datagram = hook_datagram(hook, s);
	if (!span_has(datagram, NAME_AT) || (s->query.has_edns && !write_opt(datagram, s, &sum)))
		return false;
	sum += write_header(datagram.start + MESSAGE_AT, s);
	sum += frame_turn_udp((void *)datagram.start, MESSAGE_AT + s->reply_length);
	return hook_set_checksum(hook, s, (void *)datagram.start, sum);
}
