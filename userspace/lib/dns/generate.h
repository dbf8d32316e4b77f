/* The range and the templates of BIND's $GENERATE. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

struct generate_range {
	uint64_t start, stop, step;
};

/* START-STOP, or START-STOP/STEP. */
MUST_CHECK int generate_parse_range(const char *text, struct generate_range *range,
				    struct error *error);

/*
 * Replaces `text` with the template and a NUL. "$" and "${OFFSET,WIDTH,BASE}" stand for the number,
 * and "$$" for a dollar sign. Escapes stay in it.
 */
MUST_CHECK int generate_expand(const char *template, uint64_t number, byte_vector *text,
			       struct error *error);
