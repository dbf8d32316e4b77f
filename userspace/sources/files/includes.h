/* The files that a zone's $INCLUDE lines name. It blocks. */
#pragma once

#include "lib/dns/master_file.h"
#include "sources/files/at_rest.h"

struct include {
	char *name; /* as it is written */
	char *path;
	byte_vector text; /* empty unless it could be read, and after includes_pack() */
	struct stat seen; /* zeroed if it was missing */
	bool has_writer;
};

struct includes {
	VECTOR(struct include) files;
	const char *zone_path;
	const string_vector *folders; /* where they may be, beside the zone's own folder */
	bool is_copy;                 /* all come from includes_unpack(), and none from the disk */
	bool is_busy;                 /* one is not at rest */
	bool has_writer;              /* one is open for writing all the same */
};

/* It reads each file once, and adds it to `includes`. */
struct includer includes_reader(struct includes *includes);
void includes_free(struct includes *includes);

bool includes_have_changed(const struct includes *includes);
bool includes_are_at_rest(const struct includes *includes);

/* Moves their texts to the end of the zone's, which so becomes its last-good copy. */
void includes_pack(struct includes *includes, byte_vector *text);
/* The reverse. */
void includes_unpack(struct includes *includes, byte_vector *text);
