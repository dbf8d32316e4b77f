/* What all components share, and the order in which they are run. */
#pragma once

#include "core/component.h"
#include "core/store/render.h"
#include "core/store/update.h"
#include "lib/base/stalls.h"
#include "lib/base/timers.h"
#include "lib/base/worker.h"
#include "lib/host/watcher.h"

struct instance {
	const struct component *component;
	void *self;
};

/* Whoever has views besides the host's and the outside's names them. */
struct view_names {
	int (*find)(void *context, const char *name, uint32_t *view, struct error *error);
	const char *(*name)(void *context, uint32_t view);
	/* Reads a name that may be relative to a view's domain. */
	bool (*parse_relative)(const char *text, const uint8_t *domain, uint8_t name[DNS_NAME_MAX]);
	void *context;
};

struct env {
	VECTOR(struct instance) instances;
	size_t opened;
	void (*reload)(struct env *env, struct call *call); /* the config file */

	/* From the settings. */
	int (*report)(struct env *env); /* runs in place of serving, and nothing is written */
	bool is_offline;                /* nor is anything connected to */
	bool is_controller;
	bool has_admin;              /* so a controller reads and edits the CRDs of virtual DNS */
	const char *node_name;       /* NULL: pods are not followed */
	const char *openstack_cloud; /* in clouds.yaml, or NULL */
	const char *socket;
	uint32_t default_ttl;
	uint64_t capabilities; /* to keep, with a bit for each */
	sockaddr_vector listen, external_listen;

	struct event_base *loop;
	struct stalls stalls;
	struct timers *timers;
	struct worker *disk;
	struct watcher *watcher; /* NULL for a report */
	struct store store;
	struct updater *updater;
	struct {
		size_t connections, probes, upstreams;
	} descriptors; /* that each use may take */

	/* Each is kept by one component, for those before it too. */
	sockaddr_vector intercept;
	uint8_t cluster_domain[DNS_NAME_MAX];
	struct view_names views;
	struct kernel_waiter {
		void (*wait)(void *context, callback_fn *done, void *done_context);
		void *context;
	} kernel;

	uint64_t started_ms;
	bool may_have_backlog; /* of queries that came while there was no daemon */
	bool is_serving, is_ready, is_closing;
	enum env_event stop_stage; /* 0 while it runs */
	bool is_uninstalling;      /* so nothing is left for a next daemon */
};

/* Runs a member of every component that has it, in order. */
#define env_for_each(env, member, ...) \
	do { \
		vector_for_each (instance_, &(env)->instances) { \
			if (instance_->component->member) \
				instance_->component->member(instance_->self, ##__VA_ARGS__); \
		} \
	} while (0)

/* `env` is zeroed, and must stay in place. It needs env_close() whatever fails. */
void env_init(struct env *env, const struct component *const *components, size_t count);
MUST_CHECK int env_configure(struct env *env, struct error *error);
MUST_CHECK int env_open(struct env *env, struct error *error);
void env_start(struct env *env);
/* Settings are freed between these two. */
void env_close(struct env *env);
void env_free(struct env *env);

/* A component's `self`. */
NEVER_NULL void *env_find(const struct env *env, const struct component *component);
/* As a command_finder, with the env for its context. `name` may be NULL. */
struct bound_command env_find_command(void *env, const char *name);

void env_notify(struct env *env, enum env_event event);
void env_start_serving(struct env *env);
/* As a callback, with the env for its context. */
void env_set_ready(void *env);
/* `notes` gets lines for people, which matter only if it succeeds. */
MUST_CHECK int env_check_ready(const struct env *env, string_vector *notes, struct error *why);
bool env_is_busy(const struct env *env, uint64_t stage_ms);
/* Calls `done` once the kernel answers as the store does now. */
void env_await_kernel(void *env, callback_fn *done, void *context);

/* Whether one of our sockets has that address. */
bool env_listens_on(const struct env *env, const union sockaddr_any *address);
/* For a component's check_ready(). `has_cause` says that `why` has one already. */
static inline int not_ready(struct error *why, const char *text, bool has_cause)
{
	return has_cause ? error_wrap(why, "%s", text) : error_set(why, "%s", text);
}

/* For its part of `status`. */
void status_set_watches(json_object *section, watches_fn *watches, void *self);
void status_set_sockaddrs(json_object *section, const char *key, const sockaddr_vector *addresses);
