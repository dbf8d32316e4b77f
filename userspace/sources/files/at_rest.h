/* Reading a file only when it is whole, and noticing that it has changed since. It blocks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

#define RECORD_FILE_MAX (256 << 20)

bool same_version(const struct stat *a, const struct stat *b);
/* Whether the file is so young that it could change again and look the same. */
bool may_change_unseen(const struct stat *status);

/*
 * Returns -EAGAIN if the file is not at rest. `*has_writer`: it is open for writing, though it may
 * have rested for long enough. With no `bytes` it only looks.
 */
MUST_CHECK int read_at_rest(const char *path, struct stat *status, byte_vector *bytes,
			    bool *has_writer, struct error *error);

/* Goes by its first bytes alone, and does not wait for it to rest. */
bool file_is_binary(const char *path);
/* Its first bytes, or none if it cannot be read. The caller frees them. */
byte_vector file_peek(const char *path);
