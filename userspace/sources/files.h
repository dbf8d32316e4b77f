/* The --records source: files and folders, followed as they change. */
#pragma once

#include "sources/record_file.h"
#include "store/update.h"

struct files;

/* Returns with the first reading in the store. A path that does not exist is an error. */
MUST_CHECK int files_open(struct files **files, struct event_base *loop, struct updater *updater,
			  const string_vector *paths, const struct record_file_options *options,
			  struct error *error);
void files_close(struct files *files);

/* Starts following changes. */
void files_watch(struct files *files);

/* An array with each file's path, state and problems. */
json_object *files_status(const struct files *files);
size_t files_refusal_count(const struct files *files);
