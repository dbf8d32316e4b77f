/* TCP for an intercepted address. But for a tenant's, it stays with whoever got its SYN. */
#pragma once

#include "bpf/admit.h"
#include "bpf/outage.h"
#include "bpf/parse.h"

#define PIECES_MAX (0xffff / SEGMENT_PIECE_MAX + 1)
/* Where `message` starts within the TCP header. */
#define TCP_IN_HEAD ((__u32)sizeof(struct udp_header))

static __always_inline bool daemon_is_alive(void)
{
	const struct owner *owner = map_element(&wiredns_owner, 0);

	return owner && bpf_ktime_get_ns() <= READ_ONCE(owner->alive_until_ns);
}

/* The copy has the headers, but no options. */
VERIFIED_ALONE int admit_segment(struct scratch *s)
{
	struct flow_key key;

	if (!s)
		return REASON_INTERNAL;
	if (!s->client.intercepted || s->client.access == ACCESS_DENIED)
		return REASON_NOT_UDP;
	s->packet.generation = s->client.generation;
	key = flow_key_of(&s->packet);
	/* An earlier connection with the same ports must not catch this one, wherever it goes. */
	if (frame_opens_connection(&s->packet.frame))
		bpf_map_delete_elem(&wiredns_flows, &key);
	if (is_bypassed())
		return REASON_BYPASS;
	if (s->client.link_flags & (LINK_NO_TCP | LINK_OWN_NAMES | LINK_NO_MISSES | LINK_SHADOW))
		return REASON_NOT_INTERCEPTED;
	if (is_from_tenant(s))
		return is_outage() && is_public_view(s) ? REASON_DAEMON_LATE : REASON_NONE;
	if (frame_opens_connection(&s->packet.frame))
		return daemon_is_alive() ? REASON_NONE : REASON_DAEMON_LATE;
	return bpf_map_lookup_elem(&wiredns_flows, &key) ? REASON_NONE : REASON_NOT_UDP;
}

/* Appends `length` bytes of the real frame to the copy's message. */
static __always_inline bool append_from(const struct hook *hook, struct scratch *s, __u32 at,
					__u64 length)
{
	__u8 *to = s->packet.frame.message + (s->packet.frame.message_length & 63);
	__u64 last = length - 1; /* Linux 6.1 learns nothing from "not zero" */

	s->packet.frame.message_length += length;
	KEEP_IN_REGISTER(last);
	return last < SEGMENT_PIECE_MAX ? hook_load(hook, at, to, last + 1) : !length;
}

static __always_inline enum reason queue_segment(const struct hook *hook, struct scratch *s)
{
	struct frame *frame = &s->packet.frame;
	__u32 header = (frame_tcp(frame)->words >> 4) * 4U - TCP_IN_HEAD;
	enum reason why = REASON_NONE;

	if (header < frame->message_length || header > s->message_length ||
	    !append_from(hook, s, frame->head_length + frame->message_length,
			 header - frame->message_length))
		return REASON_BAD_FRAME;
	hook_read_vlan(hook, &s->packet);
	s->packet.kind = MISS_SEGMENT;
	s->packet.piece_at = 0;
	for (int i = 0; i < PIECES_MAX; i++) {
		__u32 at = header + READ_ONCE(s->packet.piece_at);
		__u32 left = s->message_length - at;

		frame->message_length = header;
		s->packet.has_more_pieces = left > SEGMENT_PIECE_MAX;
		if (!append_from(hook, s, frame->head_length + at,
				 left > SEGMENT_PIECE_MAX ? SEGMENT_PIECE_MAX : left))
			return REASON_BAD_FRAME;
		why = queue_miss(s);
		if (why != REASON_NONE || !READ_ONCE(s->packet.has_more_pieces))
			break;
		s->packet.piece_at += SEGMENT_PIECE_MAX;
	}
	return why;
}
