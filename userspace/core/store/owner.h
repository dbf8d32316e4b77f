/* The objects that make claims, and the origins that they come from. */
#pragma once

#include "core/store/claim.h"
#include "core/store/diagnostics.h"
#include "lib/base/hashmap.h"
#include "lib/base/list.h"

struct store;

/* A file, or any other whole that objects come from. */
struct store_origin {
	struct hash_member member;
	struct list owners;
	char name[];
};

struct store_owner {
	struct hash_member member;
	struct list of_origin;
	VECTOR(arena_ref) nodes; /* where it has claims, in no order */
	struct store_origin *origin;
	struct host_list *host_lists; /* more than one only during an update, as a rule */
	diagnostic_vector diagnostics;
	uint32_t generation; /* of the last update that named it */
	uint32_t copy_of;    /* as in its changeset */
	enum priority priority : 8;
	uint8_t round; /* counts the updates that have replaced its claims */
	bool is_in_cluster_dns;
	char object[];
};

static inline struct store_owner *claim_owner(const struct claim *claim)
{
	return arena_at(claim->owner);
}

struct store_origin *store_find_origin(const struct store *store, const char *name);
struct store_owner *store_find_owner(const struct store *store, const char *origin,
				     const char *object);
/* Creates it if need be. */
struct store_owner *store_get_owner(struct store *store, const char *origin, const char *object);
/* Does nothing while the owner has claims, hosts or diagnostics. */
void store_release_owner(struct store *store, struct store_owner *owner);
/* Only frees its memory. */
void store_owner_free(struct store_owner *owner);
NEVER_NULL char *store_owner_text(const struct store_owner *owner);
