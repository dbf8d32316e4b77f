/* The text of a zone (RFC 1035, section 5), with $TTL and $GENERATE, as BIND reads it. */
#pragma once

#include "lib/dns/rdata.h"

#define INCLUDE_DEPTH_MAX 16
#define INCLUDES_MAX 4096
#define GENERATED_RECORDS_MAX (1 << 20)
/* Of what $INCLUDE and $GENERATE add, each time that they do. */
#define ADDED_TEXT_MAX (256 << 20)

struct includer {
	/* Gives the text for a name: the same pointer each time, and good until the reading ends.
	 */
	int (*get)(void *context, const char *name, const char **text, struct error *error);
	void *context;
};

struct master_file {
	uint8_t origin[DNS_NAME_MAX];
	uint32_t ttl;          /* for a record that states none */
	bool may_take_soa_ttl; /* as the default, if no TTL comes before the SOA's data */
	bool skips_bad_data;   /* a record that has it is left out, and fails nothing */
	struct includer includer;
	/* The record is good until it returns. A result above 0 ends the reading. */
	int (*take)(struct master_file *file, const struct record *record, struct error *error);
	void *context;

	/* The reading keeps these, and the first two, up to date. */
	unsigned line; /* in the outermost text */
	bool has_origin_directive;
};

/* Fails with "LINE: cause". */
MUST_CHECK int master_file_read(struct master_file *file, const char *text, struct error *error);
