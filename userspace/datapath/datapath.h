/* The kernel path as a whole: load, publish, attach, and in the end unload. */
#pragma once

#include "datapath/attach/attach.h"
#include "datapath/miss/handler.h"
#include "datapath/miss/heartbeat.h"
#include "datapath/miss/trace_ring.h"
#include "datapath/table/publisher.h"

#define NOT_INTERCEPTING "the intercepted addresses are not served"

enum phase {
	PHASE_OFF,
	PHASE_LOADING,    /* the worker has the programs */
	PHASE_PUBLISHING, /* links keep what they have until the table is whole */
	PHASE_ON,
	PHASE_UNLOADING,
};

struct datapath {
	struct env *env;
	sockaddr_vector stated_intercept;

	/* Later components set these: the first four before the start, as they add providers. */
	struct publisher_options table;
	struct shadow *shadow;                  /* not NULL: nothing intercepted is answered */
	bool may_intercept;                     /* now or later; a provider's links may anyway */
	bool is_held;                           /* until datapath_release() */
	const struct ip *other_intercept;       /* in place of the stated ones; may be NULL */
	const sockaddr_vector *more_intercepts; /* may be NULL */

	struct attach attach;
	struct publisher *publisher; /* NULL while nothing is loaded */
	struct miss_handler *misses;
	struct heartbeat heartbeat;
	struct trace_sink trace_sink;
	struct trace_ring *trace;
	struct query_counts queries; /* the kernel's, as far as this daemon has taken them */
	char *failure;               /* NULL unless the last try to load failed */
	uint64_t bypass;             /* BYPASS_ flags */
	char *overrides_path;        /* NULL: `link attach` and `link detach` cannot be stored */

	struct worker *worker; /* from the start on */
	struct event *resync_timer, *source_timer;
	uint64_t sources_due_ms;
	enum phase phase;
	bool is_released, is_closing, is_reconciling, reconcile_again;
	callback_vector waiting, syncing; /* for the next reconcile, and for the one under way */
	bool links_have_changed, is_syncing_links;
	callback_vector awaiting_links;

	/* The worker's, during a job: */
	const struct link_provider *adds_misses; /* the first that intercepts, if it came late */
	struct miss_handler *new_misses;
	int err;
	struct error error;
};

void datapath_start(struct datapath *datapath);
/* Loads and attaches, and makes the daemon ready. Until then an earlier daemon's programs stay. */
void datapath_release(struct datapath *datapath);
/* The same, but first gives remote sources a moment, or a backlog would get SERVFAIL. */
void datapath_release_when_loaded(struct datapath *datapath);
/* Stops taking misses and new connections. Hits go on, now and after datapath_stop(). */
void datapath_fall_back(struct datapath *datapath);
void datapath_stop(struct datapath *datapath);

/* Call it after changing what is intercepted. */
void datapath_choose_addresses(struct datapath *datapath);
/* Whether another server stands behind those addresses. */
void datapath_set_fallback(struct datapath *datapath, bool has_fallback);
/* Our own BYPASS_ flags, and BYPASS_HELD. */
uint64_t datapath_bypass(const struct datapath *datapath);
/* Replaces the BYPASS_ flags of `mask`. */
void datapath_set_bypass(struct datapath *datapath, uint64_t mask, uint64_t flags);
/* As publisher_reconsider(). */
void datapath_reconsider(void *datapath, const uint8_t *name);

/* The host has changed, or what a provider goes by. It does nothing while nothing is loaded. */
void datapath_reconcile(struct datapath *datapath);
/*
 * Loads the programs if a provider needs them, attaches, and then calls `done`. If BPF cannot be
 * used, `failure` says why. If none needs them, an earlier daemon's programs go.
 */
void datapath_sync(struct datapath *datapath, callback_fn *done, void *context);
/* A provider's links have changed, so the programs may have to be loaded. */
void datapath_links_changed(struct datapath *datapath);
/* Follows up on that, once the daemon is ready. */
void datapath_sync_links(struct datapath *datapath);
/* Calls `done` once those links are attached, and the kernel answers as the store does now. */
void datapath_await_links(struct datapath *datapath, callback_fn *done, void *context);

/* Removes every program and pin, until the next datapath_sync(). Not while one is under way. */
void datapath_unload(struct datapath *datapath, callback_fn *done, void *context);

/* Call it every TRACE_RENEW_MS, and in the end with a zeroed `sink`. Programs may load later. */
void datapath_trace(struct datapath *datapath, struct trace_sink sink);
struct link_limits datapath_limits(const struct datapath *datapath);
