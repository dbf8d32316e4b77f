/*
 * Bounds the memory that one namespace's objects take. It stands between a watch and its reader.
 *
 * The objects are put in order, by rank and then by age, and those past the limit are refused. So
 * what is served depends on the objects alone, and is the same on every node. Nothing is kept of a
 * refused object but a stand-in that says why; once there is room, it is read again.
 */
#pragma once

#include "lib/kube/watch.h"
#include "sources/cluster/options.h"

struct quota;
struct quota_watch;
/* One version of one object. It lasts at least as long as the reader's value. */
struct quota_ticket;

enum quota_rank {
	QUOTA_SERVICE,
	QUOTA_SLICE,
	QUOTA_SOURCE,
	/* Not every daemon watches these, so each has an account of its own. */
	QUOTA_RELATED,
	QUOTA_POLICY,
	QUOTA_VM,
};

struct weight {
	size_t kept;   /* bytes of the value itself */
	size_t served; /* and of all that is made from it */
	size_t shared; /* and more, which count once for all that have the same key */
	uint64_t shared_key;
	bool keeps_former; /* the records of the former version stay */
};

struct quota_kind {
	enum quota_rank rank;
	struct weight (*weigh)(void *value, struct quota_ticket *ticket);
	/* Makes the value that takes the place of a refused one. NULL: there is none. */
	void *(*stand_in)(const struct reflector_reader *reader, const void *value,
			  const char *why);
};

/* The limits must stay in place. */
NEVER_NULL struct quota *quota_new(struct kube_client *client, const namespace_limits *limits);
/* After the watches. */
void quota_free(struct quota *quota);

/* Changes the options of a watch that is about to start. Use free() on the result after that watch.
 */
NEVER_NULL struct quota_watch *quota_apply(struct quota *quota, const struct quota_kind *kind,
					   struct watch_options *options);
/* For a watch with older versions, when its state changes. The path must outlast its objects. */
void quota_follow_path(struct quota_watch *watch, const char *path);

/*
 * For a value whose cost has changed. It may refuse others, and returns false if it has refused
 * this one, which is then released.
 */
MUST_CHECK bool quota_reweigh(struct quota_ticket *ticket, struct weight weight);
/*
 * For a stand-in whose object's cost may have changed. Once that matters, the object is read again
 * even with no room for it, and the listener must then call quota_reweigh().
 */
void quota_note_outdated(struct quota_ticket *ticket);

/* What a parsed document takes. */
size_t json_footprint(json_object *json);
