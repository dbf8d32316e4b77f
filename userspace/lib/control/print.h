/* A command's result, for a script or for a person. */
#pragma once

#include "lib/control/command.h"

void print_json(json_object *value, const struct invocation *invocation);
/* For a person, as the command's row says. */
void print_result(const struct command *command, json_object *result);

/* Below, `path` chooses the plain words: see words.h. `keys` ends with NULL. */
void print_table(json_object *rows, const char *path, const char *const *keys);
/* A line for each value, indented under its section. A section with no lines is left out. */
void print_tree(json_object *object, const char *path);
/* Takes a list out of `parent`, so that the tree leaves it to print_rows(). */
json_object *take_rows(json_object *parent, const char *key);
/* After a blank line, a table of the rows, if any, and their problems. It frees them. */
void print_rows(json_object *rows, const char *path, const char *const *keys);
