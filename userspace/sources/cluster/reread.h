/*
 * Reads objects again that a watch has brought once. Every node reads the same ones, so namespaces
 * take turns, each with a back-off of its own, and one request gets all that it wants of a kind.
 */
#pragma once

#include "lib/base/hashmap.h"
#include "lib/kube/backoff.h"
#include "lib/kube/client.h"

struct rereader;

/* One namespace's. */
struct reread_queue {
	struct rereader *rereader;
	const char *namespace;
	struct list wanted, of_waiting;
	struct backoff backoff;
};

/* One version of one object. Set its queue and its texts, and zero the rest. */
struct reread {
	struct hash_member member;
	struct reread_queue *queue;
	const char *const *path; /* its watch's, which may change */
	const char *name, *version;

	struct list of_wanted;
	bool is_asked; /* by the request under way */
};

/* It is not called if the server has another version, which the watch is about to bring. */
typedef void reread_fn(struct reread *reread, json_object *object);

NEVER_NULL struct rereader *rereader_new(struct kube_client *client, reread_fn *found);
/* After its queues. */
void rereader_free(struct rereader *rereader);

/* The namespace must stay in place. */
void reread_queue_init(struct reread_queue *queue, struct rereader *rereader,
		       const char *namespace);
/* It must want nothing. */
void reread_queue_clear(struct reread_queue *queue);

/* Either may be repeated. */
void reread_want(struct reread *reread);
void reread_cancel(struct reread *reread);
