/* What a feature gives the daemon. Every member may be left out. cmd/components.c lists them. */
#pragma once

#include "core/metric.h"
#include "core/store/problems.h"
#include "lib/config/setting.h"
#include "lib/control/server.h"
#include "lib/kube/watch.h"

enum env_event {
	EVENT_STARTED,         /* every component has been */
	EVENT_SERVING,         /* the sockets are to answer */
	EVENT_READY,           /* and the kernel does too, if it is going to */
	EVENT_HOST_CHANGED,    /* its links or addresses, or the node's pods */
	EVENT_CLUSTER_CHANGED, /* its DNS servers, or the first sync has ended */
	EVENT_DOMAIN_CHANGED,
	EVENT_VIEWS_CHANGED, /* the tenants' servers */
	/* The stages of a graceful stop. Each lasts while any component is busy. */
	EVENT_STOPPING,
	EVENT_FALLING_BACK,
	EVENT_CLOSING_CONNECTIONS,
	EVENT_DRAINING, /* no query is taken any more */
};

/* How long a component may hold up each of the last two stages for the sake of clients. */
#define DRAIN_TIMEOUT_MS 2000

typedef VECTOR(const struct problems *) problem_lists;
typedef void watches_fn(void *self, watch_statuses *statuses);

/* The keys that anyone may see of the objects at a path, such as "status.kernel". "*" is all. */
struct public_keys {
	const char *path, *keys;
};

#define WATCH_PUBLIC_KEYS \
	"name state age_seconds silent_seconds objects lists events unreadable failures error " \
	"problem_count"

struct component {
	size_t size;    /* of its `self`, which starts zeroed but for a `struct env *` in front. */
			/* With none, `self` is the env. */
	bool is_source; /* so it is opened, though not started, for --check and --once too */

	/* The last row of each is zeroed. */
	const struct setting *settings;
	const struct refused_flags *refused_flags;
	const struct command *commands;
	const struct metric *metrics;
	const struct public_keys *public_keys;

	/* In the list's order, each for all components before the next. */
	int (*configure)(void *self, struct error *error); /* what no single setting can tell */
	int (*open)(void *self, struct error *error);      /* loads, and makes watches */
	void (*start)(void *self);                         /* starts threads, and follows changes */
	/* In reverse, whether or not it was opened. After `stop` it calls no other component. */
	void (*stop)(void *self);
	void (*close)(void *self);

	/* Takes one changed setting from `fresh`, which is only configured. False: it cannot. */
	bool (*reload)(void *self, void *fresh, const char *setting);
	void (*notify)(void *self, enum env_event event);
	bool (*is_busy)(void *self, uint64_t stage_ms);

	/* For /readyz: fails with the reason, or may add notes for people. */
	int (*check_ready)(void *self, string_vector *notes, struct error *why);
	void (*status)(void *self, json_object *status);
	watches_fn *watches;
	void (*problems)(void *self, problem_lists *lists); /* that are of no watch */
};
