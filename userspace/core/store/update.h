/*
 * The one way to change the store. An update is compared with what is served, in slices, and
 * only the differences are applied: in a single step, unless there are thousands.
 */
#pragma once

#include <event2/event.h>

#include "core/store/changeset.h"
#include "core/store/store.h"

struct updater;
struct update;

NEVER_NULL struct updater *updater_new(struct event_base *loop, struct store *store);
/* Applies what is still queued first. */
void updater_free(struct updater *updater);

NEVER_NULL struct update *update_new(void);

/* Takes the finished changesets, which become all that the origin has. Name an origin only once. */
void update_replace_origin(struct update *update, const char *origin, changeset_vector *changesets);

/* Takes the finished changeset, and keeps the origin's other objects. */
void update_replace_object(struct update *update, const char *origin, struct changeset *changeset);

/* Takes the update. Updates keep their order. `done`, if not NULL, is called after this returns. */
void updater_submit(struct updater *updater, struct update *update, void (*done)(void *context),
		    void *context);

/*
 * Calls `read` on each turn of the loop until it returns true. It takes its turn among the updates,
 * so it sees one whole version of the store.
 */
void updater_submit_reader(struct updater *updater, bool (*read)(void *context), void *context);

/* Applies everything that is queued, now. */
void updater_drain(struct updater *updater);

/* How many conflicts, and new faults among the diagnostics, have been reported. */
size_t updater_conflict_count(const struct updater *updater);

/* For updater.c: */

struct update_counts {
	size_t objects, names, withdrawn, conflicts;
};

/* Returns true once it is applied. No other update of the store may have that `generation`. */
bool update_run_slice(struct update *update, struct store *store, uint32_t generation);
struct update_counts update_counts(const struct update *update);
/* Any thread may. */
void update_free(void *context);
