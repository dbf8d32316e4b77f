/* Prints help on standard output, in lines that fit a terminal of 80 columns. */
#pragma once

/* `text` follows `start` on the first line. Its further lines are indented by `indent`. */
void help_wrap(const char *start, int indent, const char *text);
/* A term, and its explanation from `column` on. */
void help_item(const char *term, int column, const char *text);
/* A command on one line, however long, so that it can be pasted. */
void help_example(const char *program, const char *arguments);
