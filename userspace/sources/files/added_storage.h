/* Where added records are kept: one DNSEndpoint for each name. It is called in the loop. */
#pragma once

#include "core/env.h"
#include "sources/files/added_refused.h"

struct added_change {
	char *name;
	char *text; /* NULL: the name is gone */
};

typedef VECTOR(struct added_change) added_changes;

/* One edit's way through a storage. It must stay in place until `done` is called. */
struct added_write {
	added_changes changes;
	void (*done)(struct added_write *write);
	struct error error;
	int err;

	struct added_storage *storage;
	uint64_t base;         /* for etcd: the state that the edit was made on */
	struct update *update; /* for the folder: what it has stored */
};

struct added_storage {
	const char *origin; /* of its records in the store */
	/* Is done when the store has all that is stored. The changes have only their names yet. */
	void (*begin)(struct added_write *write);
	/* Is done when all changes are stored and in the store, or none. -EAGAIN: begin again. */
	void (*commit)(struct added_write *write);
	/*
	 * A copy of a name's text, or NULL. The folder has only those with a refused record.
	 * Whoever has the turn may call it from any thread.
	 */
	char *(*get)(struct added_storage *storage, const char *name);
	void (*close)(struct added_storage *storage);
	struct problems problems;
};

/*
 * Returns NULL, with a problem, if the text is not a stored name's. A refused record is no problem
 * of the text's, and gets a diagnostic.
 */
struct changeset *added_decode(const char *text, uint32_t default_ttl, struct problems *problems);
/* The same, but an empty changeset for a name that is gone. */
struct changeset *added_change_decode(const struct added_change *change, uint32_t default_ttl,
				      struct problems *problems);
refused_records added_find_refused(struct added_storage *storage, const char *name);
/* Sets the text from a finished changeset of that one name. It fails unless that decodes again. */
MUST_CHECK int added_encode(struct added_change *change, const struct changeset *changeset,
			    const refused_records *kept, struct error *error);
void added_changes_free(added_changes *changes);
