/*
 * Chooses the zones whose serials are kept, and stores a limit for each. The limit runs ahead of
 * the serial, so a change need not wait for the disk, and a daemon that crashed starts above it.
 */
#pragma once

#include "core/store/serial.h"
#include "core/zone_rule.h"

struct keeper {
	struct env *env;
	VECTOR(zone_rules *) rules; /* it keeps their zones found */
	const zone_rules *unread;   /* see transfers_await_files(); may be NULL */
	void (*raised)(void *context, const struct zone_serial *zone);
	callback_fn *written; /* or failed to */
	callback_fn *zones_changed;
	void *context;

	struct serials serials;
	char *path;          /* NULL: there is no state folder */
	json_object *unused; /* the stored zones that no flag names now */
	struct timer timer;
	struct error unreadable, unwritable; /* empty while all is well */
	bool is_due, is_writing, is_stopped;
};

/* It blocks, so that the first answers have serials which are stored. */
void keeper_open(struct keeper *keeper);
/* After the tenants' servers have changed. */
void keeper_find_zones(struct keeper *keeper);
/* Whether a stale serial is about to rise. */
bool keeper_is_at_work(const struct keeper *keeper);
/* The path of a file that has some of the zone, but has not been read; or NULL. */
const char *keeper_unread_file(const struct keeper *keeper, uint32_t home, const uint8_t *apex);
void keeper_stop(struct keeper *keeper);
/* Stores the serials themselves, so that the next daemon goes on from there. */
void keeper_close(struct keeper *keeper);

/* The copy of a server's zone that outside clients see, or NULL. */
const struct node *zone_outside_copy(const struct store *store, uint32_t home, const uint8_t *apex);
