/*
 * Which zone a file is. BIND is told that in named.conf, so many files do not say, and a wrong
 * guess would deny the names of a domain that is not ours.
 */
#pragma once

#include "lib/dns/master_file.h"

struct zone_naming {
	uint8_t name[DNS_NAME_MAX];
	bool is_in_text;   /* so the file's name does not matter */
	bool has_soa;      /* among its first records */
	bool is_faulty;    /* one of those cannot be read */
	const char *doubt; /* why the name may be wrong, or NULL */
};

/* The file's name without db., .db or .zone. Returns false, with "invalid.", if that is no name. */
bool zone_name_of_path(const char *path, uint8_t name[DNS_NAME_MAX]);

/* Goes by the first records of the text, and by the path. `fault` is set if it `is_faulty`. */
struct zone_naming zone_name_find(const char *text, const char *path, struct includer includer,
				  struct error *fault);
