/*
 * A copy of the names that an UPDATE mentions. Its prerequisites are checked and its updates are
 * made here, in any thread, and then only the difference is stored.
 */
#pragma once

#include "lib/dns/update_message.h"

#define DRAFT_NAMES_MAX 1000
/* That updates may leave at one name. */
#define DRAFT_RECORDS_MAX 1000

enum record_holder {
	HELD_BY_US,    /* in the storage that the update writes to */
	HELD_BY_OTHER, /* so it stays, and nothing may conflict with it */
	HELD_LOOSELY,  /* a default, or a guest's choice: it yields to any record of ours */
	HELD_REFUSED,  /* ours, with data that we refuse: it has none here, and goes only with its
			  set */
};

struct draft_record {
	struct record record;
	enum record_holder holder;
	bool is_served;
	const char *source; /* for messages, unless it is ours; a refused one's data */
	void *object;       /* by which a storage deletes it; may be NULL */

	bool is_new, is_deleted, is_added; /* the last even if it was there */
	uint32_t former_ttl;
};

struct draft_name {
	const uint8_t *name;
	VECTOR(struct draft_record) records;
	bool is_updated;
	bool may_hide_below;   /* an update adds a delegation or a DNAME here */
	bool has_others_below; /* must be set if so */
};

struct draft {
	const struct update_message *message;
	VECTOR(struct draft_name) names;
	VECTOR(void *) copies;
	unsigned rcode;
	struct error cause;           /* unless that is DNS_NOERROR */
	const struct record *ignored; /* the first addition that RFC 2136 leaves out, or NULL */
};

/* Sets the rcode and its cause: gives -EINVAL. */
#define draft_fail(draft, code, ...) \
	((draft)->rcode = (code), error_set(&(draft)->cause, __VA_ARGS__))

/* Empties a draft that is zeroed or used, and gives it the message's names with no records. */
MUST_CHECK int draft_start(struct draft *draft, const struct update_message *message);
void draft_free(struct draft *draft);
struct draft_name *draft_find(const struct draft *draft, const uint8_t *name);
/* For a text that records have as their `source`. The copy lasts as long as they do. */
NEVER_NULL const char *draft_keep_text(struct draft *draft, const char *text);
/* Copies the record's data, for what the name has before the update. */
void draft_put(struct draft *draft, struct draft_name *name, struct draft_record record);

/* Sections 3.2 and 3.4.2 of RFC 2136. */
MUST_CHECK int draft_apply(struct draft *draft);

bool records_equal(const struct record *a, const struct record *b);

/* Of a record that is stored, or is to be. */
static inline bool draft_record_has_changed(const struct draft_record *each)
{
	if (each->holder == HELD_BY_OTHER || (each->holder == HELD_LOOSELY && !each->object))
		return false;
	return each->is_new ? !each->is_deleted
			    : each->is_deleted || each->record.ttl != each->former_ttl;
}

/* For the log. NULL if nothing changes. */
char *draft_describe(const struct draft *draft);
/* To follow that. It is empty if nothing was ignored. */
NEVER_NULL char *draft_describe_ignored(const struct draft *draft);
