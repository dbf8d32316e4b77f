/*
 * A UDP frame, copied so that its DNS message starts at a fixed place, and the edits that turn a
 * query's headers into a reply's. The kernel makes those in place, and the daemon in such a copy.
 */
#pragma once

#include <asm/byteorder.h>
#include <linux/if_ether.h>
#include <linux/types.h>

#define FRAME_INLINE static inline __attribute__((always_inline))

/* Keeps clang from checking one copy of a value and using another, which the verifier refuses. */
#define KEEP_IN_REGISTER(value) __asm__ volatile("" : "+r"(value))

/*
 * Downwards, so that each turn has one test and that is against a constant: from any other, Linux
 * 6.1 cannot tell that a loop ends.
 */
#define for_each_step(at, last, step) \
	for (__s64 at = (__s64)(last) & -(step); __extension__({ \
		     KEEP_IN_REGISTER(at); \
		     (at) >= 0; \
	     }); \
	     (at) -= (step))

/* For access at any alignment, which x86-64 and arm64 allow. Told so, BPF would go byte by byte. */
#ifdef __bpf__
#define ANYWHERE __attribute__((may_alias))
#else
#define ANYWHERE __attribute__((may_alias, aligned(1)))
#endif
typedef __u64 ANYWHERE any_u64;
typedef __u32 ANYWHERE any_u32;
typedef __u16 ANYWHERE any_u16;

/* The longest DNS message sent or taken over UDP: it fits IPv6's smallest MTU. */
#define MESSAGE_MAX 1232
/* The verifier follows masks better than sums, so offsets are masked and the buffer is larger. */
#define MESSAGE_MASK 2047
#define FRAME_HEAD 80
#define FRAME_VLANS_MAX 2
#define FRAME_HOP_LIMIT 64
#define FRAME_PROTOCOL_TCP 6
#define FRAME_PROTOCOL_UDP 17
#define FRAME_PROTOCOL_FRAGMENT 44
#define FRAME_PROTOCOL_ICMPV6 58
#define IPV4_DONT_FRAGMENT 0x4000

struct ipv4_header {
	__u8 version_and_words;
	__u8 traffic_class;
	__be16 length;
	__be16 id;
	__be16 fragment;
	__u8 hop_limit;
	__u8 protocol;
	__u16 checksum;
	__u32 source;
	__u32 destination;
};

struct ipv6_header {
	__be32 version_class_and_flow;
	__be16 payload_length;
	__u8 protocol;
	__u8 hop_limit;
	__u32 source[4];
	__u32 destination[4];
};

struct udp_header {
	__be16 source;
	__be16 destination;
	__be16 length;
	__u16 checksum;
};

#define TCP_FLAG_FIN 0x01
#define TCP_FLAG_SYN 0x02
#define TCP_FLAG_RST 0x04
#define TCP_FLAG_ACK 0x10

struct tcp_header {
	__be16 source;
	__be16 destination;
	__be32 sequence;
	__be32 acknowledgement;
	__u8 words; /* in the upper four bits */
	__u8 flags;
	__be16 window;
	__u16 checksum;
	__be16 urgent;
};

/* A TCP segment lies the same way: `udp` has its first bytes, and `message` the rest. */
struct frame {
	__u16 message_length;
	__u8 head_length; /* the headers are the last so many bytes of `head` */
	__u8 is_ipv6;
	__u32 unused;
	union {
		__u8 head[FRAME_HEAD];
		struct {
			__u8 link_layer[FRAME_HEAD - 48];
			union {
				struct ipv6_header ipv6;
				struct {
					__u8 more_link_layer[20];
					struct ipv4_header ipv4;
				};
			};
			struct udp_header udp;
		};
	};
	__u8 message[MESSAGE_MASK + 1 + MESSAGE_MAX + 16];
} __attribute__((aligned(8)));

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "partial words are masked");
_Static_assert(__builtin_offsetof(struct frame, message) == 8 + FRAME_HEAD, "layout");

/* The frame's first byte. */
FRAME_INLINE __u8 *frame_start(struct frame *frame)
{
	return frame->head + ((FRAME_HEAD - frame->head_length) & 63);
}

FRAME_INLINE const struct tcp_header *frame_tcp(const struct frame *frame)
{
	return (const void *)((const __u8 *)frame + __builtin_offsetof(struct frame, udp));
}

FRAME_INLINE int frame_opens_connection(const struct frame *frame)
{
	return (frame_tcp(frame)->flags & (TCP_FLAG_SYN | TCP_FLAG_ACK)) == TCP_FLAG_SYN;
}

FRAME_INLINE __u32 frame_ip_and_udp_length(const struct frame *frame)
{
	return (frame->is_ipv6 ? sizeof(frame->ipv6) : sizeof(frame->ipv4)) + sizeof(frame->udp);
}

/* Sums are of native words: the Internet checksum does not depend on byte order (RFC 1071). */
FRAME_INLINE __u64 checksum_words(const void *data, int count)
{
	__u64 sum = 0;

	for (int i = 0; i < count; i++)
		sum += ((const any_u32 *)data)[i];
	return sum;
}

/* BPF has no carry flag, so a long word counts as two. */
FRAME_INLINE __u64 checksum_halves(__u64 word)
{
	return (__u64)(__u32)word + (word >> 32);
}

/*
 * Takes a sum of up to 48 bits, which is that of 256 KiB. The factor is (2^64 - 1) / 65535, so
 * 65535q + r becomes four copies of r, less q. The top one is r, or 65535 if r is 0 and q is not.
 */
FRAME_INLINE __u16 checksum_fold(__u64 sum)
{
	return (__u16)(sum * 0x0001000100010001ULL >> 48);
}

/* What bytes with this sum add to a message's when they stand at `at`. */
FRAME_INLINE __u64 checksum_at(__u64 sum, __u64 at)
{
	return (__u64)checksum_fold(sum) << (at & 1) * 8;
}

/* The part of the pseudo-header's sum that a query and its reply share. */
FRAME_INLINE __u64 frame_address_sum(const struct frame *frame)
{
	const __u8 *end = frame->head + FRAME_HEAD - sizeof(frame->udp);

	return (frame->is_ipv6 ? checksum_words(end - 32, 8) : checksum_words(end - 8, 2)) +
	       __constant_cpu_to_be16(FRAME_PROTOCOL_UDP);
}

FRAME_INLINE __u16 frame_pseudo_header_sum(const struct frame *frame)
{
	return checksum_fold(frame_address_sum(frame) + frame->udp.length);
}

/* Sums the UDP header and the message, after which it writes zeros. */
FRAME_INLINE __u64 frame_datagram_sum(struct frame *frame)
{
	__u8 *start = (__u8 *)frame + __builtin_offsetof(struct frame, udp);
	__u64 length = sizeof(frame->udp) + (frame->message_length & MESSAGE_MASK), sum = 0;

	*(any_u64 *)(start + length) = 0;
	for_each_step (at, length - 1, 8)
		sum += checksum_words(start + at, 2);
	return sum;
}

/* The UDP checksum field, from the two sums above taken with that field zero. */
FRAME_INLINE __u16 checksum_udp(__u64 pseudo_header_sum, __u64 datagram_sum)
{
	__u16 checksum = (__u16)~checksum_fold(datagram_sum + pseudo_header_sum);

	return checksum ? checksum : 0xffff;
}

FRAME_INLINE __be16 frame_be16(__u32 value)
{
	return __constant_cpu_to_be16((__u16)value);
}

FRAME_INLINE void frame_turn_macs(void *ethernet)
{
	__u8 *to = ethernet, *from = to + ETH_ALEN;
	__u32 start = *(any_u32 *)to;
	__u16 end = *(any_u16 *)(to + 4);

	*(any_u32 *)to = *(any_u32 *)from;
	*(any_u16 *)(to + 4) = *(any_u16 *)(from + 4);
	*(any_u32 *)from = start;
	*(any_u16 *)(from + 4) = end;
}

FRAME_INLINE void frame_turn_ipv4(struct ipv4_header *ip, __u32 udp_length)
{
	/* The ID is unused in a packet that cannot be fragmented (RFC 6864). */
	__u64 first = 0x45 | (__u64)frame_be16(sizeof(*ip) + udp_length) << 16;
	__u64 second = (__u64)frame_be16(IPV4_DONT_FRAGMENT) << 16;
	__u64 third = FRAME_HOP_LIMIT | (__u64)ip->protocol << 8;
	__u64 source = ip->source, destination = ip->destination;

	*(any_u64 *)ip = first | second << 32;
	*(any_u16 *)&ip->hop_limit = (__u16)third;
	ip->checksum = (__u16)~checksum_fold(first + second + third + source + destination);
	ip->source = (__u32)destination;
	ip->destination = (__u32)source;
}

FRAME_INLINE void frame_turn_ipv6(struct ipv6_header *ip, __u32 udp_length)
{
	any_u64 *source = (any_u64 *)ip->source, *destination = (any_u64 *)ip->destination;

	for (int i = 0; i < 2; i++) {
		__u64 word = source[i];

		source[i] = destination[i];
		destination[i] = word;
	}
	ip->version_class_and_flow = __constant_cpu_to_be32(6U << 28);
	ip->payload_length = frame_be16(udp_length);
	ip->hop_limit = FRAME_HOP_LIMIT;
}

/* Leaves the checksum zero, and returns the header's sum. */
FRAME_INLINE __u64 frame_turn_udp(struct udp_header *udp, __u32 udp_length)
{
	__u64 source = udp->source, destination = udp->destination, length = frame_be16(udp_length);

	udp->source = (__be16)destination;
	udp->destination = (__be16)source;
	*(any_u32 *)&udp->length = (__u32)length;
	return source + destination + length;
}

/* Addresses the frame to its sender, for `message_length` bytes. The UDP checksum is left zero. */
FRAME_INLINE void frame_turn_around(struct frame *frame)
{
	__u32 udp_length = sizeof(frame->udp) + frame->message_length;

	frame_turn_macs(frame_start(frame));
	if (frame->is_ipv6)
		frame_turn_ipv6(&frame->ipv6, udp_length);
	else
		frame_turn_ipv4(&frame->ipv4, udp_length);
	frame_turn_udp(&frame->udp, udp_length);
}
