/*
 * Every name that we know, in every view, with who claims what there.
 *
 * A name has a node while it, or a name below it, has a claim. One claim serves each type of a
 * name: the one that had it first, until it is withdrawn. A CNAME conflicts with all other types.
 */
#pragma once

#include "core/store/host_index.h"
#include "core/store/node_map.h"
#include "core/store/pass_rules.h"
#include "core/store/served.h"

enum node_change {
	CHANGE_NODE,    /* it is new, or its records or its wildcard changed */
	CHANGE_SUBTREE, /* and so did the answers for every name below it */
	CHANGE_SERIAL,  /* only its SOA's serial */
};

/* The store is half-way through an update until `committed`. */
struct store_observer {
	void (*changed)(void *context, struct node *node, enum node_change change);
	void (*removing)(void *context, struct node *node);
	void (*key_changed)(void *context, uint64_t key); /* of a name that has no node */
	void (*committed)(void *context);
	void *context;
};

struct store {
	struct node_map nodes;
	struct hashmap owners, origins, claim_keys;
	struct host_index hosts;
	struct node_list roots;         /* a node for each view */
	struct store_observer observer; /* zeroed: none */
	const struct pass_rules *rules; /* for the host's view; NULL: none */
	struct serials *serials;        /* see serial.h; NULL: none */
	size_t record_count;            /* of those served */
	size_t zone_count;
	size_t incomplete_count;   /* of names with CLAIM_INCOMPLETE */
	size_t pass_through_count; /* and with CLAIM_PASS_THROUGH */
	size_t blocked_count;      /* and with CLAIM_BLOCKED */
	bool half_updated;  /* a name may be missing that both the old and the new state have */
	bool awaits_source; /* of the host's names, in any zone; it holds back only transfers */
};

void store_clear(struct store *store);

/* Tells the observer that the rules at and below the name have changed. Commit after the last. */
void store_note_rules(struct store *store, const uint8_t *name);
void store_commit(struct store *store);
/* Clears `awaits_source`. As an update's `done`, with the store for its context. */
void store_end_waiting(void *store);

struct node *store_find(const struct store *store, uint32_t view, const uint8_t *name);
/* It has no list unless the name is a host's, and has no node. */
struct host_ref store_find_host(const struct store *store, uint32_t view, const uint8_t *name);

/* After a change to the index, which leaves the parent with or without any hosts. */
void store_note_host(struct store *store, struct node *parent, const uint8_t *name, bool has_hosts);
/* Frees the parent, if nothing is left at or below it. */
void store_remove_host(struct store *store, struct node *parent, const uint8_t *name);

/* Creates it if need be. It must then get a claim, or a host as a child. */
NEVER_NULL struct node *store_get_node(struct store *store, uint32_t view, const uint8_t *name);
/* `node` may be NULL. */
struct claim *store_find_claim(const struct store *store, const struct node *node,
			       const struct store_owner *owner);

/*
 * Changes to one name's claims, during which nothing may read it. To begin and to finish take time
 * in proportion to all that the name has, and each change only in proportion to itself.
 */
struct node_edit {
	struct store *store;
	struct node *node;
	arena_ref *end; /* of its claims, or a place on the way there */
};

struct node_edit store_edit(struct store *store, struct node *node);
/* Puts a copy of the claim in place of the owner's present one on that name. */
void edit_put(struct node_edit *edit, struct store_owner *owner, const struct claim *original);
void edit_withdraw(struct node_edit *edit, struct claim *claim);
/* Frees the node, if nothing is left at or below it. */
void edit_finish(struct node_edit *edit);
