/* Joins what the kernel and the daemon see, and keeps it for each reader until that asks. */
#pragma once

#include "admin/trace/topk.h"
#include "core/resolver/resolver.h"
#include "datapath/datapath.h"

#define READERS_MAX 16
#define READER_BACKLOG_BYTES (4 << 20)
#define READER_TIMEOUT_MS 15000
#define RECENT_BYTES (128 << 10)
#define RECENT_TIMEOUT_MS 600000

struct trace_filter {
	struct prefix client;
	bool has_client, has_view, has_rcode;
	uint32_t ifindex; /* 0: any */
	uint32_t view;
	unsigned rcode;
	uint8_t name[DNS_NAME_MAX]; /* and all below it */
};

struct queued_event {
	struct list member;
	struct query_event event;
	uint8_t messages[];
};

/* The keys of the top-k counts. Unused bytes are zero, and a name's key ends with the name. */
struct client_topk_key {
	uint32_t ifindex, view;
	struct ip ip;
};

struct name_topk_key {
	uint32_t view;
	uint8_t name[DNS_NAME_MAX];
};

struct reader {
	struct list member;
	uint64_t id, asked_ms, dropped;
	struct trace_filter filter;
	bool only_counts;
	bool keeps_recent; /* the last RECENT_BYTES of queries, while asked every RECENT_TIMEOUT_MS
			    */
	struct trace_sink sink; /* if it is set, it is shown each query at once, and need not ask */

	struct list backlog;
	size_t backlog_bytes;

	uint64_t counted_since_ns, queries, kernel_hits;
	struct topk clients, names, nxdomain_names;
};

struct tracer {
	struct env *env;
	struct event *tick;
	struct list readers;
	size_t reader_count;
	struct hint *
		hints; /* the kernel's reasons for misses that await a reply; NULL with no reader */
};

void tracer_start(void *tracer);
void tracer_stop(void *tracer);

/* NULL if there are too many. It lasts while it is asked for every READER_TIMEOUT_MS. */
struct reader *tracer_add_reader(struct tracer *tracer, const struct trace_filter *filter,
				 bool only_counts);
/* Brings it up to date. NULL if it has ended. */
struct reader *tracer_find_reader(struct tracer *tracer, uint64_t id);
/* Brings every reader up to date. */
void tracer_drain(struct tracer *tracer);
void tracer_remove_reader(struct tracer *tracer, struct reader *reader);

/* The oldest, for the caller to free; or NULL. */
struct queued_event *reader_take(struct reader *reader);
void reader_reset_counts(struct reader *reader);

/* -1 if it has no reply. */
int query_event_rcode(const struct query_event *event);
