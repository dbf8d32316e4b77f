/* One file of records: noticing a change, and reading it only when it is whole. It blocks. */
#pragma once

#include "core/last_good.h"
#include "core/state.h"
#include "core/zone_rule.h"
#include "sources/files/file_format.h"
#include "sources/files/includes.h"
#include "sources/files/zone.h"

/* Files are taken in this order, so that a guess displaces nothing that was asked for. */
enum file_rank {
	RANK_ZONE_FLAG,
	RANK_ORDINARY,
	RANK_TENTATIVE, /* found in a folder, and of such a format */
};

struct record_file {
	char *path;
	char *origin;                 /* of its records: the path, or ZONE=PATH */
	const struct zone_rule *rule; /* its --zone-file, or NULL */
	enum file_format format;
	enum file_rank rank;
	struct problems problems;
	bool has_unlogged_problems, has_unlogged_contents;
	bool is_broken; /* what it holds now is not what is served */
	bool is_served;
	bool is_busy; /* at the last look, it could not be read yet */
	bool is_gone;
	uint64_t missing_since_ms;
	struct contents unserved; /* read, and not yet on their way to the store */
	bool has_unserved, has_vdns_objects;
	struct contents served; /* all but the changesets, which the store has taken */

	char *unfit;    /* why its own text is not served, though that is no fault; or NULL */
	char *skipped;  /* why another file takes its place, or NULL */
	bool is_unread; /* that does not depend on its text */

	bool has_zone; /* the next two are from its last good text */
	bool is_named_in_text;
	uint8_t zone[DNS_NAME_MAX];
	bool stands_alone;                /* its last good text was more than a part of a zone */
	bool is_named_otherwise;          /* than its zone, the last time that it had one */
	uint8_t meant_zone[DNS_NAME_MAX]; /* as far as its name and a refused text tell */
	struct record_file *main_file;    /* of its zone, if that is another; good for one scan */
	uint64_t logged_main_file;        /* the hash of that one's path, or 0 */
	struct includes includes;         /* as far as the last reading came */
	string_vector good_includes;      /* the paths of those in its last good text */

	struct stat status; /* when it was last there */
	struct stat seen;   /* when it was last read */
	bool seen_is_sure;
	uint64_t content_hash;
	size_t good_size;    /* of the text that is served */
	byte_vector unsaved; /* good text that has no last-good copy yet */
	struct last_good copy;
};

typedef VECTOR(struct record_file *) file_vector;

struct record_file_options {
	uint32_t default_ttl;
	const struct state *state;    /* for last-good copies; NULL for none */
	const string_vector *folders; /* that a zone may include from */
};

/* `rule` may be NULL, and must outlast it. */
NEVER_NULL struct record_file *record_file_new(const char *path, enum file_rank rank,
					       const struct zone_rule *rule);
void record_file_free(struct record_file *file);

/* These two go by its `status`. */
bool record_file_may_have_changed(const struct record_file *file);
/* Returns whether it has new `unserved` contents. */
bool record_file_refresh(struct record_file *file, const struct record_file_options *options);

/* Its records are to go, and its last-good copy does. */
void record_file_withdraw(struct record_file *file, const struct state *state);
/* The next refresh reads it as for the first time. */
void record_file_forget(struct record_file *file);

/* Brings the last-good copy up to date. It waits for the disk, so serve the records first. */
void record_file_save_copy(struct record_file *file, const struct state *state);
NEVER_NULL char *record_file_copy_path(const struct record_file *file, const struct state *state);
