/* Regular expressions in Perl's syntax, of which Go's is a part. POSIX's would misread \d. */
#pragma once

#include <stdbool.h>

#include "lib/base/error.h"

struct regex;

MUST_CHECK int regex_parse(const char *text, struct regex **regex, struct error *error);
/* Anywhere in the text, and from any thread. It does not backtrack, so no text makes it slow. */
bool regex_matches(const struct regex *regex, const char *text);
/* It may be NULL. */
void regex_free(struct regex *regex);
