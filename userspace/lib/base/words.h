/* For messages about a word that was mistyped: which known words are like it, and lists of them. */
#pragma once

#include <stdbool.h>

#include "lib/base/vector.h"

typedef VECTOR(const char *) word_vector;

/*
 * Appends the known words that `word` is most likely a slip for, or failing that a few of which it
 * is a part. Letter case, dashes and underscores make no difference.
 */
void words_find_near(const char *word, const word_vector *known, word_vector *near);

/* Gives "a, b or c". Each word is put through `format`, which has one %s. */
NEVER_NULL char *words_join(const word_vector *words, const char *format);

/* Gives "; did you mean a or b?", or an empty text if no word is near. */
NEVER_NULL char *words_suggest(const char *word, const word_vector *known, const char *format);
