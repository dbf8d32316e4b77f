#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define NS_PER_MS 1000000ULL

static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* The clock that bpf_ktime_get_ns() reads. */
static inline uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline uint64_t clock_now_ms(void)
{
	return clock_now_ns() / NS_PER_MS;
}

static inline uint64_t clock_unix_us(void)
{
	return clock_read_ns(CLOCK_REALTIME) / 1000;
}

static inline uint64_t clock_unix_seconds(void)
{
	return clock_unix_us() / 1000000;
}

/* A pointer to a temporary, as libevent's timers take it. */
#define AFTER_MS(ms) \
	(&(struct timeval){ .tv_sec = (time_t)((ms) / 1000), \
			    .tv_usec = (long)((ms) % 1000) * 1000 })
