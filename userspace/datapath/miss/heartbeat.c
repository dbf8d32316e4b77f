#include "datapath/miss/heartbeat.h"

#include "lib/base/clock.h"

#define BEAT_MS 200
/* The loop may stall for the difference before the kernel stops waiting for it. */
#define ALIVE_MS 700
/* The longest that a restart is taken to last. */
#define RESTART_MS 5000

static void set_deadline(__u64 *deadline, uint64_t ns)
{
	__atomic_store_n(deadline, ns, __ATOMIC_RELAXED);
}

void heartbeat_beat(const struct heartbeat *heartbeat)
{
	uint64_t soon = clock_now_ns() + ALIVE_MS * NS_PER_MS;
	uint64_t for_new = heartbeat->is_stopping ? 0 : soon;
	struct shared *shared;

	if (!heartbeat->programs)
		return;
	shared = heartbeat->programs->shared;
	set_deadline(&shared->flows_until_ns, heartbeat->takes_tcp ? soon : 0);
	set_deadline(&heartbeat->programs->owner->alive_until_ns,
		     heartbeat->takes_misses ? for_new : 0);
	if (heartbeat->takes_misses)
		set_deadline(&shared->restart_until_ns, clock_now_ns() + RESTART_MS * NS_PER_MS);
	set_deadline(&shared->negatives_until_ns, heartbeat->has_fallback ? for_new : UINT64_MAX);
	set_deadline(&shared->hits_until_ns,
		     heartbeat->has_fallback ? soon + 1000 * NS_PER_MS * heartbeat->hits_seconds
					     : UINT64_MAX);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *heartbeat)
{
	heartbeat_beat(heartbeat);
}

void heartbeat_start(struct heartbeat *heartbeat, struct event_base *loop,
		     const struct programs *programs)
{
	heartbeat->programs = programs;
	heartbeat->timer = must(event_new(loop, -1, EV_PERSIST, on_timer, heartbeat));
	event_add(heartbeat->timer, AFTER_MS(BEAT_MS));
	heartbeat_beat(heartbeat);
}

void heartbeat_end(struct heartbeat *heartbeat)
{
	if (!heartbeat->programs)
		return;
	heartbeat->takes_misses = heartbeat->takes_tcp = false;
	heartbeat_beat(heartbeat);
	event_free(heartbeat->timer);
	heartbeat->programs = NULL;
}
