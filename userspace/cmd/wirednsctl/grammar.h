/* wirednsctl's command line. */
#pragma once

#include "cmd/wirednsctl/objects.h"

#define SYNTAX_WORDS_MAX 16

struct command_line {
	const object_vector *objects;
	const struct object *object;
	struct invocation invocation;
	const char *repeated_option; /* whose first value is lost; or NULL */
	bool has_verb;               /* so the command is not the object's default */
	bool wants_help, wants_manual;
};

struct parameter {
	char name[WORD_MAX];
	const char *text;  /* where it starts in the syntax */
	const char *value; /* its place in the syntax: NAME, or a|b|c */
	bool is_keyword, is_optional, is_list;
	bool is_flag; /* a keyword with no value */
};

/* The last has no flags. */
extern const struct option_help {
	const char *flags, *help;
} option_helps[];

/* Appends each option's long form, such as "--json". */
void list_options(string_vector *flags);

/* As the syntax has it, without brackets or dots: "NAME", or "ttl N". */
NEVER_NULL char *parameter_text(const struct parameter *parameter);
/* Whether `word` is this keyword, or its synonym. */
bool is_keyword_of(const struct parameter *parameter, const char *word);
/* Returns how many there are. */
size_t read_syntax(const char *syntax, struct parameter parameters[SYNTAX_WORDS_MAX]);
/* On failure `line` has as much as was understood, for the help. */
MUST_CHECK int parse_command_line(int argc, char **argv, struct command_line *line,
				  struct error *error);
