/*
 * Follows one collection of any kind. Watches that start together share their requests, if an
 * earlier one asks for the same objects or for the whole kind.
 */
#pragma once

#include "lib/base/callback.h"
#include "lib/kube/client.h"
#include "lib/kube/reflector.h"
#include "lib/kube/watch_status.h"

struct watch;

struct watch_listener {
	reflector_changed_fn *object_changed;
	callback_fn *state_changed; /* may be NULL */
	void *context;
};

/* The name, the path and the selectors are copied. All else must stay in place. */
struct watch_options {
	const char *name; /* for people */
	const char *path;
	const char *label_selector, *field_selector; /* may be NULL */
	bool may_be_absent;                          /* a CRD's: with no CRD it is empty */
	bool is_expected; /* that CRD may be a moment away, so it is looked for soon at first */
	/* That CRD's other versions, such as v1beta1, for a server that lacks the path's. Or NULL.
	 */
	const char *const *older_versions;
	const char *const *unused_keys; /* as for a stream decoder */
	struct reflector_reader reader;
	struct watch_listener listener;
};

NEVER_NULL struct watch *watch_start(struct kube_client *client,
				     const struct watch_options *options);
void watch_free(struct watch *watch);

/* In the version that it asks for now. It may be the whole kind's, if that is shared. */
const char *watch_path(const struct watch *watch);
/* It has been listed to the end, at some time. */
bool watch_has_synced(const struct watch *watch);
/* It has, and nothing has failed since it last caught up. */
bool watch_is_current(const struct watch *watch);

/* These three work from any thread. */
const char *watch_name(const struct watch *watch);
struct watch_report watch_report(struct watch *watch);
void watch_add_status(struct watch *watch, watch_statuses *statuses);
