/* Finishes a reply, now or later, and counts, logs and traces it. */
#pragma once

#include "core/resolver/query_log.h"
#include "core/resolver/relay.h"
#include "core/resolver/request.h"
#include "headers/query_counts.h"
#include "headers/rotation.h"
#include "lib/base/histogram.h"
#include "lib/dns/tsig.h"

struct resolver_stats {
	uint64_t answered; /* every reply */
	uint64_t forwarded;
	uint64_t forwarded_to_cluster_dns; /* of those */
	uint64_t forward_failed;
	uint64_t refused;
	uint64_t malformed; /* rejected or ignored */
	uint64_t truncated;
	uint64_t rate_limited;
	struct query_counts queries;
	struct histogram durations;
};

/* Is shown each reply to an address query that is not simply what an upstream has just said. */
struct reply_watcher {
	void (*replied)(void *context, const struct query *query, const uint8_t *wire, size_t size,
			bool is_stale);
	void *context;
};

/* What lasts from one reply to the next. */
struct responder {
	struct resolver_stats stats;
	struct query_log *log;    /* may be NULL */
	enum address_order order; /* for a set that states none */
	struct reply_watcher watcher;
	struct trace_sink sink;             /* is shown every reply; may be zeroed */
	size_t pending_count;               /* requests that still await their reply */
	struct rotations *kernel_rotations; /* NULL while no programs are loaded */
	struct rotations own_rotations;
	uint8_t late_reply[DNS_MESSAGE_MAX];
};

/* A query that passed the checks, and how to reply to it. */
struct task {
	struct responder *responder;
	struct query query;
	uint64_t asked_ns;
	uint32_t view;
	struct ip client;
	uint32_t link;
	bool is_stream, is_from_cluster_dns;
	enum access access;
	size_t limit;      /* leaves room for the signature */
	struct tsig *tsig; /* NULL: the request is not signed */
	reply_fn *reply;
	const void *reply_context;
	size_t reply_context_size;
	struct query_event *event; /* NULL unless tracing was on when it came */
};

/* A task that outlives its request. */
struct pending {
	struct waiter waiter; /* its list member also serves while it is deferred */
	struct task task;
	struct recursion *recursion; /* while it waits for a server */
	struct relay relay;
	struct tsig tsig;          /* the task's */
	struct query_event *event; /* the task's, followed by its query */
	max_align_t reply_context[];
};

/* The key with which the request is rightly signed, or NULL. */
static inline const struct tsig_key *task_key(const struct task *task)
{
	return task->tsig && !task->tsig->error ? task->tsig->key : NULL;
}

/* Those that give a size have written the reply, and signed it if the request was. */
size_t task_finish(const struct task *task, struct writer *writer, unsigned flags, unsigned rcode,
		   const struct fetched *fetched);
/* For a transfer's later messages, which are not counted, logged or traced. */
size_t task_finish_further(const struct task *task, struct writer *writer, unsigned flags);
size_t task_reject(const struct task *task, unsigned rcode, uint8_t *out);
/* With an Extended DNS Error. `text` may be NULL. */
size_t task_fail(const struct task *task, unsigned rcode, enum extended_error error,
		 const char *text, uint8_t *out);
/* These tell the trace why a look-up failed. The upstreams' failures count before a text. */
void task_note_text(const struct task *task, const char *cause);
void task_note_cause(const struct task *task, const struct fetched *fetched);
struct rendering task_rendering(const struct task *task, enum address_order order, bool has_choice);
void task_show_watcher(const struct task *task, const uint8_t *wire, size_t size, bool is_stale);
NEVER_NULL struct pending *pending_new(const struct task *task);
void pending_free(struct pending *pending);
/* Sends the responder's `late_reply`, unless `size` is RESOLVE_LATER, and frees it. */
void pending_reply(struct pending *pending, size_t size);
