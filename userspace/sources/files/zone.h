/* Zones of ours: zone files, and those that only have a name. */
#pragma once

#include "lib/dns/master_file.h"
#include "sources/files/objects.h"

/* Returns the finished changeset of a zone's default SOA and NS records. */
NEVER_NULL struct changeset *zone_defaults(const uint8_t *apex, uint32_t view, uint32_t ttl);

struct zone_file {
	const char *path;
	struct includer includer;
	bool is_named; /* the caller has set the apex, which is otherwise found */
	uint8_t apex[DNS_NAME_MAX];
	bool is_named_in_text;
	bool is_whole; /* it has a SOA, and the name that was found is not in doubt */
	bool is_copy;  /* an earlier release may have made it, and taken data that we refuse */
};

/*
 * Appends the changesets of a zone file: its records, and then the defaults. Any line that cannot
 * be read fails the whole file, with "LINE: cause": its name would otherwise be denied. A path
 * whose format is tentative gives -ENOMSG if it is no zone, and -ENOTUNIQ if its name is in doubt.
 */
MUST_CHECK int zone_parse(const char *text, struct zone_file *zone, const struct decoding *decoding,
			  changeset_vector *changesets, struct error *error);
