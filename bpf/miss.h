/* Queues a miss for the daemon, whose sockets get nothing sent to an intercepted address. */
#pragma once

#include "bpf/state.h"

/* A tenant's names are private, so its queries wait for a daemon. But see outage.h. */
static __always_inline bool is_from_tenant(const struct scratch *s)
{
	return s->client.view > VIEW_EXTERNAL;
}

/* Returns REASON_NONE once the copy is in the ring. */
VERIFIED_ALONE int queue_miss(struct scratch *s)
{
	const struct owner *owner = map_element(&wiredns_owner, 0);
	struct shared *shared = map_element(&wiredns_shared, 0);
	void *ring = map_element(&wiredns_ring, 0);
	__u64 size, budget, deadline;

	if (!s || !owner || !shared)
		return REASON_INTERNAL;
	s->packet.view = s->client.view;
	s->packet.generation = s->client.generation;
	s->packet.time_ns = bpf_ktime_get_ns();
	deadline = s->packet.kind == MISS_SEGMENT ? READ_ONCE(shared->flows_until_ns)
						  : READ_ONCE(owner->alive_until_ns);
	if (!ring || (s->packet.time_ns > deadline && !is_from_tenant(s)))
		return REASON_DAEMON_LATE;

	size = MISS_SIZE(s->packet.frame.message_length & MESSAGE_MASK);
	budget = s->packet.ifindex % RING_BUDGETS;
	/* Signed, as the daemon may count a query out before it is counted in below. */
	if ((__s32)(READ_ONCE(shared->queued[budget]) - READ_ONCE(shared->drained[budget])) >
	    RING_LINK_BUDGET)
		return REASON_OVER_BUDGET;
	if (bpf_ringbuf_output(ring, &s->packet, size, 0))
		return REASON_RING_FULL;
	__sync_fetch_and_add(&shared->queued[budget], size);
	return REASON_NONE;
}
