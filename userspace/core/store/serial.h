/*
 * Serials that rise with every change, for the zones that are transferred or updated. Such a serial
 * is written over the one in the zone's SOA, and never passes a limit that is stored on disk.
 */
#pragma once

#include "core/store/store.h"

/* In a default SOA as its source makes it. */
#define DEFAULT_SERIAL 1

struct zone_serial {
	struct hash_member member;
	struct list of_changed;
	uint32_t view;
	uint32_t value;    /* in the SOA that is served */
	uint32_t wanted;   /* ahead of `value` while the limit holds that back */
	uint32_t limit;    /* if `has_limit` */
	uint32_t original; /* as the SOA's source has it */
	uint32_t compared; /* the last original that was weighed, if `has_begun` */
	uint32_t copy_of;  /* as that SOA's owner has it */
	bool has_limit, has_begun;
	bool is_stale; /* the zone has changed, and `value` could not rise */
	uint8_t apex[DNS_NAME_MAX];
};

/* `changed` needs list_init(). */
struct serials {
	struct hashmap zones;
	struct list changed;
	bool has_other_zones; /* a zone has come, gone or changed hands since the last commit */

	void (*raised)(void *context, struct zone_serial *zone); /* `value` or `wanted` */
	void (*committed)(void *context, bool has_other_zones);
	void *context;
};

/* RFC 1982. */
static inline bool serial_is_newer(uint32_t serial, uint32_t than)
{
	return (int32_t)(serial - than) > 0;
}

struct zone_serial *serial_find(const struct store *store, uint32_t view, const uint8_t *apex);
/*
 * Starts to keep a zone's serial, above the `limit` that a former daemon stored. If that is NULL,
 * the zone must exist.
 */
void serial_keep(struct store *store, uint32_t view, const uint8_t *apex, const uint32_t *limit);
/* Once it is on disk. */
void serial_set_limit(struct store *store, struct zone_serial *zone, uint32_t limit);
void serials_free(struct serials *serials);

/* Whether one of its NS records has the name. */
bool node_has_server(const struct node *node, const uint8_t *name);

/* For the store itself. All of these do nothing unless it has `serials`. */

/* Between these two, the node's SOA is as its source has it. `node` may be NULL. */
void serial_take_out(const struct store *store, const struct node *node);
void serial_put_in(const struct store *store, const struct node *node);
/*
 * For a change to the node, whose flags were `before`, or to a `host` below it, which may be NULL.
 * Returns whether the serial of its zone is kept here.
 */
bool serials_note_change(const struct store *store, const struct node *node, uint16_t before,
			 const uint8_t *host);
/* For a change that concerns every zone that has the name, or lies below it. */
void serials_note_subtree(const struct store *store, uint32_t view, const uint8_t *name);
void serials_commit(struct store *store);
