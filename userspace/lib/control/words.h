/*
 * What people are shown in place of JSON's keys and values, which are released and cannot change.
 *
 * words.json has groups of words. A group's name lists the paths where it applies: a command's
 * object, and then keys. Its words replace the keys of an object at such a path, or the value that
 * is there. A word that starts with "~" is replaced wherever it stands in a value. A value whose
 * replacement is null is the usual one, and is not shown. Where groups overlap, the first wins.
 */
#pragma once

#include "lib/base/json.h"

/* The file's text, which the console reads too. */
extern const char words_json[] __attribute__((visibility("hidden")));

/* The words that apply at a path, or NULL. They last until the exit. Only for one thread. */
json_object *words_at(const char *path);

/* A key that has no words is shown with spaces for its underscores. */
NEVER_NULL char *words_for_key(json_object *words, const char *key);
/* Printable, and NULL if the value is not to be shown. */
char *words_for_value(json_object *words, const char *value);
