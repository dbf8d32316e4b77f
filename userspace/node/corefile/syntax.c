#include "node/corefile/syntax.h"

#include "lib/base/text.h"

#define SPACE " \t\r\v\f"

struct reader {
	const struct corefile_part *part;
	const char *at;
	unsigned line;
	bool has_just_closed;
};

/* A backslash escapes only a quote, and otherwise stays. */
static char *read_quoted(struct reader *reader)
{
	byte_vector word = { 0 };

	for (reader->at++; *reader->at && *reader->at != '"'; reader->at++) {
		if (reader->at[0] == '\\' && reader->at[1] && *++reader->at != '"')
			vector_push(&word, '\\');
		reader->line += *reader->at == '\n';
		vector_push(&word, *reader->at);
	}
	reader->at += *reader->at == '"';
	vector_push(&word, '\0');
	return (char *)word.items;
}

/* Returns NULL at the end of a line. A comment may start within a word. */
static char *read_word(struct reader *reader)
{
	const char *start = reader->at += strspn(reader->at, SPACE);

	if (*start == '"')
		return read_quoted(reader);
	reader->at += strcspn(start, *start == '#' ? "\n" : SPACE "#\n");
	return reader->at == start || *start == '#'
		       ? NULL
		       : xformat("%.*s", (int)(reader->at - start), start);
}

static int read_block(struct reader *reader, directives *list, unsigned depth, struct error *error);

static int open_block(struct reader *reader, directives *list, unsigned depth, struct error *error)
{
	if (!list->count)
		return error_set(error, "%u: this { has no zone or plugin before it", reader->line);
	if (depth == COREFILE_DEPTH_MAX)
		return error_set(error, "%u: blocks are nested more than %d deep", reader->line,
				 COREFILE_DEPTH_MAX);
	list->items[list->count - 1].has_block = true;
	return read_block(reader, &list->items[list->count - 1].block, depth + 1, error);
}

static bool is_at_end(struct reader reader)
{
	while (*(reader.at = text_skip_space(reader.at)) == '#')
		reader.at += strcspn(reader.at, "\n");
	return !*reader.at;
}

/* As CoreDNS does, it lets the last of several closing braces be missing, or be one too many. */
static int read_block(struct reader *reader, directives *list, unsigned depth, struct error *error)
{
	bool goes_on = false;

	while (*reader->at) {
		char *word = read_word(reader);
		bool closes = text_equal(word, "}");

		if (!word) {
			reader->line += *reader->at == '\n';
			reader->at += *reader->at == '\n';
			goes_on = false;
		} else if (!closes && strcmp(word, "{") != 0) {
			if (!goes_on)
				vector_push(list, (struct directive){ .part = reader->part,
								      .line = reader->line });
			vector_push(&list->items[list->count - 1].words, word);
			goes_on = true;
			reader->has_just_closed = false;
		} else {
			free(word);
			reader->has_just_closed = closes;
			if (closes && depth)
				return 0;
			if (closes)
				return list->count && is_at_end(*reader)
					       ? 0
					       : error_set(error, "%u: this } closes no block",
							   reader->line);
			if (open_block(reader, list, depth, error))
				return -EINVAL;
			goes_on = false;
		}
	}
	return depth > reader->has_just_closed
		       ? error_set(error, "%u: a block is not closed: a } is missing", reader->line)
		       : 0;
}

int directives_parse(const char *text, const struct corefile_part *part, directives *list,
		     struct error *error)
{
	struct error cause;

	return read_block(&(struct reader){ part, text, 1, false }, list, 0, &cause)
		       ? error_set(error, "%s:%s", part->label, cause.text)
		       : 0;
}

const struct directive *directives_find(const directives *list, const char *name)
{
	vector_for_each (directive, list) {
		if (word_is(directive, 0, name))
			return directive;
	}
	return NULL;
}

bool directive_mentions(const struct directive *directive, const char *const *texts)
{
	vector_for_each (word, &directive->words) {
		for (const char *const *text = texts; *text; text++) {
			if (strstr(*word, *text))
				return true;
		}
	}
	vector_for_each (line, &directive->block) {
		if (directive_mentions(line, texts))
			return true;
	}
	return false;
}

void directives_free(directives *list)
{
	vector_for_each (directive, list) {
		string_vector_free(&directive->words);
		directives_free(&directive->block);
		free(directive->why_unseen);
	}
	vector_free(list);
}
