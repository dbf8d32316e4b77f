/* Response rate limiting by the client's network, as the programs and the daemon both do it. */
#pragma once

#include "headers/frame.h"

#define RATE_SLOT_BITS 13
#define RATE_BURST_NS 1000000000ULL

struct rate_limit {
	__u64 interval_ns; /* between two replies; 0: there is no limit */
	__u64 key;         /* of the hash: odd, and random */
	/* Until when a network's replies are paid for. Networks that collide share a limit. */
	__u64 paid_until_ns[1 << RATE_SLOT_BITS];
};

enum rate_verdict {
	RATE_REPLY,
	RATE_DROP,
	RATE_TRUNCATE, /* every other one, so that a real client comes back over TCP */
};

/* A network is a /24 or a /56. CPUs may race here, which lets a few more replies through. */
FRAME_INLINE enum rate_verdict rate_limit_take(struct rate_limit *limit, const __u8 *ip,
					       int is_ipv6, __u64 now_ns)
{
	__u64 network = (__u64)ip[0] << 16 | (__u64)ip[1] << 8 | ip[2], paid, *slot;

	if (is_ipv6)
		network = (network | 1U << 24) << 32 | *(const any_u32 *)(ip + 3);
	slot = &limit->paid_until_ns[network * limit->key >> (64 - RATE_SLOT_BITS)];
	paid = *slot;
	if (paid >= now_ns + RATE_BURST_NS) {
		*slot = paid ^ 1;
		return paid & 1 ? RATE_TRUNCATE : RATE_DROP;
	}
	*slot = (paid > now_ns ? paid : now_ns) + limit->interval_ns;
	return RATE_REPLY;
}
