/* One version of a zone as a client in its view sees it, cut into the messages of a transfer. */
#pragma once

#include "core/store/location.h"
#include "lib/dns/writer.h"

struct snapshot_message {
	size_t end; /* in `records` */
	uint16_t count;
};

struct snapshot {
	byte_vector records; /* their owners point at a question that is the zone's name */
	VECTOR(struct snapshot_message) messages;
	uint32_t serial;
	size_t record_count;
	size_t left_out; /* names that are blocked, or that the cluster's DNS answers */

	/* How far it has come. */
	const struct store *store;
	const struct node *apex, *node;
	size_t host_place;
	bool is_at_hosts;
	struct hashmap glue;
};

enum zone_state {
	ZONE_WHOLE,
	ZONE_INCOMPLETE,
	ZONE_NOT_SERVED, /* it is blocked, or left to the cluster's DNS */
};

/* As far as its apex and the names above tell. */
enum zone_state zone_state(const struct store *store, const struct node *apex);

/* `snapshot` is zeroed. The store must not change until the last step. */
void snapshot_start(struct snapshot *snapshot, const struct store *store, const struct node *apex,
		    uint32_t serial);
/* Does one name's worth of work. Returns 1 if there is more, 0 at the end, and -EAGAIN if the zone
 * is incomplete. */
MUST_CHECK int snapshot_step(struct snapshot *snapshot);
/* The writer has just been started, with room for DNS_MESSAGE_MAX bytes less a signature. */
void snapshot_write(const struct snapshot *snapshot, size_t index, struct writer *writer);
void snapshot_free(struct snapshot *snapshot);
