/* The last good text of each name that etcd has, in memory and in the state folder. */
#pragma once

#include "sources/files/added_storage.h"

struct added_copy;

/* It starts empty, and `restored` gets what was saved. */
NEVER_NULL struct added_copy *added_copy_open(struct env *env, added_changes *restored);
/* Saves it first. */
void added_copy_close(struct added_copy *copy);
void added_copy_save_soon(struct added_copy *copy);
/* For a daemon without etcd: the copy would be stale when it has one again. */
void added_copy_remove(const struct env *env);

/* The rest work from any thread. */

void added_copy_set(struct added_copy *copy, const struct added_change *change, bool is_unreadable);
/* The names that are not set between these two are removed. */
void added_copy_mark_all(struct added_copy *copy);
void added_copy_sweep(struct added_copy *copy);
/* A copy of the text, or NULL. */
char *added_copy_get(struct added_copy *copy, const char *name);
