/* Finds the object and the verb that a word stands for, or says which it might have meant. */
#pragma once

#include "cmd/wirednsctl/objects.h"

/* `next` is the following word, or NULL. */
MUST_CHECK int lookup_object(const object_vector *objects, const char *word, const char *next,
			     const struct object **object, struct error *error);
MUST_CHECK int lookup_verb(const struct object *object, const char *word,
			   const struct command **command, struct error *error);
