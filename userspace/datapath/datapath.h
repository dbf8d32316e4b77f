/* The kernel path as a whole: load, publish, attach, and in the end unload. */
#pragma once

#include "datapath/links.h"
#include "datapath/publisher.h"
#include "host/watcher.h"
#include "resolver/resolver.h"

struct datapath;

struct datapath_options {
	const char *pin_dir, *socket;
	const struct served_addresses *addresses; /* the caller's; see datapath_host_changed() */
	bool may_intercept;                       /* now or later */
	const struct access_policy *configured_access;
	const rule_vector *configured;
	const rule_vector *overrides; /* the caller's; call datapath_sync() after changing them */
	size_t table_memory;
	enum address_order order;
	unsigned former_table_ms; /* as for the publisher */
	struct store *store;
	struct cache *cache;
	struct name_filter watched;
	struct resolver *resolver;
	const struct watcher *watcher;
};

NEVER_NULL struct datapath *datapath_new(struct event_base *loop,
					 const struct datapath_options *options);

/* Stops taking misses. Hits go on, now and after datapath_free(). */
void datapath_stop(struct datapath *datapath);
void datapath_free(struct datapath *datapath);

/*
 * Loads the programs if a rule needs them, attaches by the rules, and then calls `done`. If BPF
 * cannot be used, datapath_failure() says why. With no rule, an earlier daemon's programs go.
 */
void datapath_sync(struct datapath *datapath, callback_fn *done, void *context);

/* Or the addresses to intercept have. */
void datapath_host_changed(struct datapath *datapath);

/* Calls `done` once the kernel answers as the store does now; at once if it answers nothing. */
void datapath_wait(struct datapath *datapath, callback_fn *done, void *context);

/* Removes every program and pin, until the next datapath_sync(). Not while one is under way. */
void datapath_unload(struct datapath *datapath, callback_fn *done, void *context);

/* NULL unless the last try to load failed. */
const char *datapath_failure(const struct datapath *datapath);
const link_states *datapath_links(const struct datapath *datapath);
/* These are NULL while nothing is loaded. */
const struct programs *datapath_programs(const struct datapath *datapath);
struct publisher *datapath_publisher(const struct datapath *datapath);
