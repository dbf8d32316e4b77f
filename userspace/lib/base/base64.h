#pragma once

#include <stdbool.h>

#include "lib/base/vector.h"

/* Appends the bytes, followed by an uncounted NUL. White space is skipped. */
MUST_CHECK bool base64_decode(const char *text, byte_vector *bytes);

NEVER_NULL char *base64_encode(const void *bytes, size_t size);
