/* The snapshots that are being made or sent. All transfers of one version of a zone share one. */
#pragma once

#include "core/transfer/keeper.h"
#include "core/transfer/snapshot.h"

#define VERSIONS_BYTES_MAX (256 << 20)

/* `all` needs list_init(). */
struct versions {
	const struct keeper *keeper;
	struct list all;
	void (*ready)(void *context); /* some version is made, or has failed */
	void *context;
};

struct zone_version {
	struct list member;
	struct versions *versions;
	const struct zone_serial *zone;
	uint32_t home;
	unsigned users;
	enum {
		VERSION_QUEUED,
		VERSION_AWAITS_SERIAL,
		VERSION_READING,
		VERSION_MADE,
		VERSION_FAILED,
	} state;
	const char *failure; /* for the client too */
	struct snapshot snapshot;
};

/* Why a zone cannot be transferred just now, or NULL. */
const char *zone_hindrance(const struct keeper *keeper, const struct node *apex);

/* One that is no older than the zone is now. Its serial must be kept. */
NEVER_NULL struct zone_version *version_get(struct versions *versions, const struct node *apex);
void version_release(struct zone_version *version);
/* After the keeper has written. */
void versions_resume(struct versions *versions);
size_t versions_bytes(const struct versions *versions);
