/* The files in --records folders that are not served, and why. */
#pragma once

#include "sources/files/record_file.h"

#define SKIPPED_LISTED_MAX 1000

struct skipped_file {
	char *path, *reason;
};

struct skipped_files {
	VECTOR(struct skipped_file) listed;
	size_t count;
};

/*
 * Fills an empty list from the `files`, and from the paths of `others` that are not named like any.
 * It logs the lines that are not in `logged`, which it then replaces.
 */
void skipped_files_list(struct skipped_files *skipped, const file_vector *files,
			const string_vector *others, string_vector *logged);
void skipped_files_free(struct skipped_files *skipped);
