/*
 * Objects of other kinds that a resource's targets depend on, such as a Service's pods. They are
 * watched only while some object needs them, and most kinds only in its namespace.
 */
#pragma once

#include "lib/kube/watch_set.h"
#include "sources/externaldns/registry.h"

/* The start of each kind's own struct. */
struct related_object {
	const char *name; /* first, as its key in a tree */
	struct list member;
	json_object *json;   /* the part that the kind needs whole, such as the labels; or NULL */
	string_vector texts; /* all else that is kept, so a change shows in these */
};

struct related_kind {
	const char *api_version, *plural;
	bool is_namespaced; /* and those in the subscriber's namespace will do */
	/* Returns NULL for one that does not count. */
	struct related_object *(*decode)(const struct externaldns_options *options,
					 json_object *json);
	/* Whether it could change the subscriber's targets. NULL: each one could. */
	bool (*concerns)(const struct related_object *object, json_object *subscriber);

	/* For a CRD: */
	const char *const *older_versions;
	/* Sets the only namespace and the label selector to watch. Either may be NULL. */
	void (*narrow)(const struct externaldns_options *options, const char **namespace,
		       const char **label_selector);
};

/* One watch, and what it has seen. */
struct related_cache {
	void *by_name;
	struct list objects, member;
	const struct related_kind *kind;
	char *namespace; /* its subscribers'; empty for all */
	struct related_watcher *watcher;
	struct watch *watch;
	struct quota_watch *quota;
	size_t subscribers;
};

/* An object whose targets need related ones. */
struct subscriber {
	struct source_object object; /* with a reference to its JSON, but for a stand-in */
	struct quota_ticket *ticket;
	struct list member, of_stale;
};

/* Set the first five, and initialize the lists. With no subscribers, a review frees the rest. */
struct related_watcher {
	const struct externaldns_options *options;
	struct registry *registry;
	struct watch_set *watches;
	struct quota *quota;
	struct callback changed; /* related_watcher_review() is due */
	struct list all, stale, caches;
};

/* For a kind's decode(). The first allocates `size` bytes, and the others return the value. */
NEVER_NULL void *related_new(json_object *json, size_t size);
const char *related_keep(struct related_object *object, const char *text);
bool related_keep_flag(struct related_object *object, bool flag);
void related_free(void *object);

/* Either may be NULL. */
void related_replace(struct related_cache *cache, struct related_object *former,
		     struct related_object *object);

/* These note that the object needs the kind, and return NULL until it is watched. */
const struct related_cache *related_cache(struct source_object *object,
					  const struct related_kind *kind);
const void *related_find(struct source_object *object, const struct related_kind *kind,
			 const char *name);

/* Starts the watches that it needs. Its resource reaches the registry once those have synced. */
void related_watcher_add(struct related_watcher *watcher, struct subscriber *subscriber);
/* The stand-in, which is zeroed, follows the same objects: a change in them may make room. */
void related_watcher_add_stand_in(struct related_watcher *watcher, struct subscriber *stand_in,
				  const struct subscriber *refused);
/* It may be zeroed, or not yet added. Its resource is left to the caller. */
void subscriber_clear(struct subscriber *subscriber);
/* Decodes the stale ones again, and ends unused watches. Not in a request's callback. */
void related_watcher_review(struct related_watcher *watcher);
