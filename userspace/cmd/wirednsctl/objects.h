/* wirednsctl's objects: those of the daemon's components, and its own. */
#pragma once

#include "lib/control/command.h"

#define WORD_MAX 32

struct object {
	char name[WORD_MAX];
	const char *job; /* the heading that the help lists it under */
	struct {
		const struct command *items;
		size_t count;
	} commands;
};

typedef VECTOR(struct object) object_vector;

/* In the order of the help. */
object_vector objects_list(void);

#define SYNONYMS_SINCE 2 /* as a command's `since` */

/* The other word for an object or a keyword, which is accepted in its place; or NULL. */
const char *synonym_of(const char *word);
