/* A command of wirednsctl. One row gives its grammar, its help, its work and how it is printed. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/json.h"

/* One request, in the daemon. It lasts until it is answered, even if its client leaves. */
struct call;

/* One run of wirednsctl. */
struct invocation {
	const char *socket;
	const char *pin_dir; /* NULL if not given */
	bool json, pretty;
	bool until_eof; /* a live command ends with standard input */
	const struct command *command;
	json_object *arguments; /* text, by lower-case name */
};

/* Who may run it through the status page. */
enum page_access {
	PAGE_NOBODY,
	PAGE_TRUSTED,
	PAGE_ANYONE, /* others than the trusted see only the keys that are listed as public */
};

/* What a word of a syntax means: a positional one, such as NAME, or a keyword. */
struct term {
	const char *word, *help;
};

struct command {
	const char *name; /* "OBJECT VERB", or "OBJECT". An object's rows stand together */
	/*
	 * Both the help and the grammar. UPPER-CASE words are positional, optional once a bracket
	 * has opened. "word VALUE" is a keyword, and comes after them; "[word]" is one with no
	 * value. With "..." a keyword takes a list, as one text with commas, and the last
	 * positional word takes an array.
	 */
	const char *syntax;
	const char *help;
	const char *const *examples; /* what follows "wirednsctl" */
	/* These two are the object's, and stand in its first row, which is its default. */
	const char *summary;
	const struct term *terms; /* the last has no word */
	/* The minor version that brought it, or 0. Older words keep their short forms. */
	unsigned since;

	/* In the daemon. `self` is the state of the component that has the row. */
	void (*run)(void *self, struct call *call);
	bool changes_state; /* such commands run one at a time */
	enum page_access page;

	/* In wirednsctl. With no `client` it asks the daemon. */
	int (*client)(const struct invocation *invocation, json_object **result,
		      struct error *error);
	const char *const *sort_by;         /* keys of a list's rows */
	const char *const *columns;         /* the result is printed as a table of these keys, */
	void (*print)(json_object *result); /* or by this, or not at all */
	bool (*is_failure)(json_object *result); /* though printed, it makes the exit status 1 */
	bool is_live; /* `client` prints as it goes, and gives no result */
};

/* Empty for an object that is a command by itself. */
static inline const char *command_verb(const struct command *command)
{
	const char *end = strchrnul(command->name, ' ');

	return end + !!*end;
}
