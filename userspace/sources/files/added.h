/* The records added with wirednsctl or by UPDATE: one stored DNSEndpoint for each name. */
#pragma once

#include "core/env.h"

struct added {
	struct env *env;
	struct added_storage *folder, *etcd; /* the latter may be NULL */
	struct list turns;                   /* the first is under way */
};

/* One writer at a time reads the records, decides and commits. */
struct added_turn {
	struct list member;
	callback_fn *start;
	void *context;
};

/* The text of a command's arguments; NULL where it gave none. */
struct record_edit {
	enum {
		RECORD_ADD,
		RECORD_SET,
		RECORD_DEL,
	} verb;
	const char *name, *type, *ttl;
	json_object *data; /* a text, or an array of them */
	bool is_for_host;  /* expressly, so it is no slip that tenants do not see it */
};

/* `error` is NULL on success. `warning` says why the records are not served, or is NULL. */
typedef void added_done_fn(void *context, const struct error *error, const char *warning);

/* Returns with the stored records in the store. A damaged file is reported and left alone. */
NEVER_NULL struct added *added_open(struct env *env, const zone_names *zones);
void added_close(struct added *added);

/*
 * Calls `done` once the edit is stored and in the store, or has failed. Its texts must stay in
 * place until then.
 */
void added_edit(struct added *added, const struct record_edit *edit, added_done_fn *done,
		void *context);

/* Calls `start` once all earlier turns have ended. `turn` must stay in place until its own has. */
void added_take_turn(struct added *added, struct added_turn *turn, callback_fn *start,
		     void *context);
void added_end_turn(struct added *added);
/* A name is changed where it is. */
NEVER_NULL struct added_storage *added_storage_for(const struct added *added, const uint8_t *name);

const struct problems *added_problems(const struct added *added);
