/* Help and the man page, from the rows of the commands. */
#pragma once

#include "cmd/wirednsctl/grammar.h"

/* For as much as the line names. */
void print_help(const struct command_line *line);
NEVER_NULL char *usage_of(const struct command *command);
