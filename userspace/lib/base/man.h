/* Prints a man page of section 8 on standard output. All text is taken literally. */
#pragma once

void man_start(const char *program, const char *summary, const char *usage);
void man_section(const char *title);
void man_subsection(const char *title);
void man_paragraph(const char *text);
void man_item(const char *term, const char *text);
/* An item of a list that belongs to the paragraph before. */
void man_inner_item(const char *term, const char *text);
/* A command, indented. */
void man_example(const char *program, const char *arguments);
/* The exit statuses, and where to read on. */
void man_finish(const char *other_program);
