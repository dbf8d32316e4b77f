/*
 * Spreads endpoints over DNSEndpoint objects, each within ExternalDNS's and etcd's limits. One that
 * the spec cannot hold as it was given is kept in an annotation, so that it can be given back.
 */
#pragma once

#include "core/store/diagnostics.h"
#include "lib/base/error.h"
#include "lib/base/json.h"

#define GIVEN_ANNOTATION "wiredns.io/given"

struct shard {
	json_object *present;   /* the object; NULL for a new one */
	json_object *endpoints; /* for the spec */
	json_object *given;     /* of {endpoint, reason}. With no reason it is in the spec too */
	size_t size, given_size;
	char *name; /* the caller sets it if the shard is to be written */
};

typedef VECTOR(struct shard) shard_vector;

/*
 * Appends a shard for each of the `objects`, and any new ones. A name's endpoints stay together,
 * and in their object, which is what owns the name. `refusals` has the API server's reason for
 * each endpoint that it does not take, by that one's text. `unserved` gets all that is in no spec.
 */
void shards_plan(json_object *objects, json_object *endpoints, json_object *refusals,
		 shard_vector *shards, diagnostic_vector *unserved);
void shards_free(shard_vector *shards);

/* Sets the object's spec and annotation. */
void shard_write(const struct shard *shard, json_object *object);
bool shard_has_changed(const struct shard *shard);

/* Fills `endpoints` and `given` from the object. It needs shard_free() even if it fails. */
MUST_CHECK int shard_read(json_object *object, struct shard *shard, struct error *error);
void shard_free(struct shard *shard);

/* Appends its endpoints as they were given. `refusals` may be NULL. */
void shard_list(const struct shard *shard, json_object *endpoints, json_object *refusals,
		diagnostic_vector *unserved);
