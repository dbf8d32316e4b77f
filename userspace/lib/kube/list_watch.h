/* Follows one collection for its subscriptions: a list, then a watch, for as long as it exists. */
#pragma once

#include "lib/kube/client.h"
#include "lib/kube/subscriptions.h"
#include "lib/kube/watch_status.h"

struct list_watch;

/* The texts are copied, but for the versions. */
struct list_watch_options {
	const char *name, *path, *label_selector, *field_selector;
	bool may_be_absent, is_expected;
	const char *const *older_versions;
};

/* It begins when the client's loop next runs. */
NEVER_NULL struct list_watch *list_watch_new(struct kube_client *client,
					     const struct list_watch_options *options);
/* One that asks for the same and has not begun, or NULL. */
struct list_watch *list_watch_find(struct kube_client *client,
				   const struct list_watch_options *options);

/* Only before it has begun: no object is kept that a later subscription could be shown. */
void list_watch_subscribe(struct list_watch *watch, struct subscription *subscription);
/* It is freed with its last subscription. */
void list_watch_unsubscribe(struct list_watch *watch, struct subscription *subscription);

const char *list_watch_path(const struct list_watch *watch);

/* These two work from any thread. The report's `objects` and `events` are the subscriptions'. */
const char *list_watch_name(const struct list_watch *watch);
struct watch_report list_watch_report(struct list_watch *watch);
