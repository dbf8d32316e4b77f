/* Blocked domains: those of --block, and files that list them. */
#pragma once

#include "core/store/changeset.h"

#define BLOCKLIST_SUFFIX ".block"

/* The changeset must hold nothing but blocks. */
MUST_CHECK int blocklist_add(struct changeset *changeset, const char *domain, struct error *error);

/*
 * Appends the changeset of a file with a domain on each line. A bad line is refused alone. With
 * bad lines and no good one it is no such list, and fails with "LINE: cause".
 */
MUST_CHECK int blocklist_parse(const char *text, struct problems *problems,
			       changeset_vector *changesets, struct error *error);
