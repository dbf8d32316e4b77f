#include "lib/dns/master_file.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "lib/dns/generate.h"
#include "lib/dns/wire.h"

/* The outermost text, or an included one. */
struct source {
	const char *text, *rest;
	char *name;
	unsigned line, next_line;
	uint8_t outer_origin[DNS_NAME_MAX], outer_owner[DNS_NAME_MAX]; /* return at its end */
};

struct reader {
	struct master_file *file;
	struct error *error;
	struct tokens tokens, generated;
	byte_vector rdata, expansion;
	struct source sources[1 + INCLUDE_DEPTH_MAX];
	size_t depth, include_count, generated_count, added_text;
	bool has_default_ttl, has_stated_ttl, has_record;
	uint8_t owner[DNS_NAME_MAX];
};

static bool is_one_of(const char *text, const char *const *words)
{
	while (*words && strcasecmp(text, *words) != 0)
		words++;
	return *words;
}

/* Reads the TTL and the class, which come in either order or not at all, and then the type. */
static int read_preamble(struct reader *reader, size_t *at, struct record *record)
{
	bool has_ttl = false;

	record->ttl = reader->file->ttl;
	for (; *at < reader->tokens.list.count; ++*at) {
		const char *text = reader->tokens.list.items[*at].text;

		if (!has_ttl && (isdigit((unsigned char)*text) || *text == '-')) {
			has_ttl = reader->has_stated_ttl = true;
			if (ttl_parse(text, &record->ttl, reader->error))
				return error_wrap(reader->error, "the TTL");
			if (!reader->has_default_ttl)
				reader->file->ttl = record->ttl;
		} else if (is_one_of(text, TEXTS("CH", "CHAOS", "HS", "HESIOD"))) {
			return error_set(reader->error, "only class IN is served");
		} else if (!is_one_of(text, TEXTS("IN", "CLASS1"))) {
			++*at;
			return type_parse(text, &record->type, reader->error);
		}
	}
	return error_set(reader->error, "the record has no type");
}

static int take_record(struct reader *reader, struct record *record, const struct tokens *tokens,
		       size_t at)
{
	struct master_file *file = reader->file;

	if (record->type == DNS_SOA && !reader->has_record && !file->has_origin_directive) {
		name_copy(file->origin, record->owner);
		for (size_t i = 1; i <= reader->depth; i++)
			name_copy(reader->sources[i].outer_origin, record->owner);
	}
	reader->has_record = true;
	if (rdata_parse(record->type, tokens->list.items + at, tokens->list.count - at,
			file->origin, &reader->rdata, reader->error))
		return file->skips_bad_data
			       ? 0
			       : error_wrap(reader->error, "%s %s", name_text(record->owner).text,
					    type_text(record->type).text);
	record->rdata = reader->rdata.items;
	record->length = (uint16_t)reader->rdata.count;
	/* That is what the minimum meant before RFC 2308, and old files count on it. */
	if (record->type == DNS_SOA && file->may_take_soa_ttl && !reader->has_default_ttl &&
	    !reader->has_stated_ttl) {
		uint32_t minimum = wire_get_u32(record->rdata + record->length - 4);

		record->ttl = file->ttl = MIN(minimum, TTL_MAX);
		reader->has_default_ttl = true;
	}
	return file->take(file, record, reader->error);
}

static int read_record(struct reader *reader, bool has_owner)
{
	struct record record = { .owner = reader->owner };
	const uint8_t *origin = reader->file->origin;
	size_t at = has_owner;

	if (has_owner &&
	    name_parse(reader->tokens.list.items[0].text, origin, reader->owner, reader->error))
		return -EINVAL;
	if (!has_owner && !reader->has_record)
		name_copy(reader->owner, origin);
	if (read_preamble(reader, &at, &record))
		return -EINVAL;
	return take_record(reader, &record, &reader->tokens, at);
}

static int count_added_text(struct reader *reader, size_t size)
{
	reader->added_text += size;
	if (reader->added_text > ADDED_TEXT_MAX)
		return error_set(reader->error, "$INCLUDE and $GENERATE add more than %d bytes",
				 ADDED_TEXT_MAX);
	return 0;
}

static int read_ttl(struct reader *reader, const struct token *words, size_t count UNUSED)
{
	reader->has_default_ttl = true;
	return ttl_parse(words[0].text, &reader->file->ttl, reader->error);
}

static int read_origin(struct reader *reader, const struct token *words, size_t count UNUSED)
{
	struct master_file *file = reader->file;

	/* Before any record, a missing final dot is a slip, not a name below the file's. */
	if (!file->has_origin_directive && !reader->has_record && strcmp(words[0].text, "@") != 0)
		name_copy(file->origin, NAME_ROOT);
	file->has_origin_directive = true;
	return name_parse(words[0].text, file->origin, file->origin, reader->error);
}

static int read_include(struct reader *reader, const struct token *words, size_t count)
{
	struct master_file *file = reader->file;
	const char *name = words[0].text, *text;
	struct source *source;

	if (++reader->include_count > INCLUDES_MAX)
		return error_set(reader->error, "$INCLUDE is used more than %d times",
				 INCLUDES_MAX);
	if (reader->depth == INCLUDE_DEPTH_MAX)
		return error_set(reader->error, "$INCLUDE is nested more than %d deep",
				 INCLUDE_DEPTH_MAX);
	if (!file->includer.get)
		return error_set(reader->error, "$INCLUDE works only in a file");
	if (file->includer.get(file->includer.context, name, &text, reader->error))
		return error_wrap(reader->error, "$INCLUDE %.200s", name);
	for (size_t i = 0; i <= reader->depth; i++) {
		if (reader->sources[i].text == text)
			return error_set(reader->error, "$INCLUDE %.200s makes a loop", name);
	}
	if (count_added_text(reader, strlen(text)))
		return -EINVAL;
	source = &reader->sources[reader->depth + 1];
	*source = (struct source){ text, text, .next_line = 1 };
	name_copy(source->outer_origin, file->origin);
	name_copy(source->outer_owner, reader->has_record ? reader->owner : file->origin);
	if (count > 1 && name_parse(words[1].text, file->origin, file->origin, reader->error))
		return -EINVAL;
	source->name = xstrdup(name);
	reader->depth++;
	return 0;
}

static void end_include(struct reader *reader)
{
	struct source *source = &reader->sources[reader->depth--];

	name_copy(reader->file->origin, source->outer_origin);
	name_copy(reader->owner, source->outer_owner);
	free(source->name);
}

static int expand(struct reader *reader, const char *template, uint64_t number)
{
	if (generate_expand(template, number, &reader->expansion, reader->error))
		return error_wrap(reader->error, "$GENERATE");
	return count_added_text(reader, MAX(reader->expansion.count, strlen(template)));
}

static int generate_one(struct reader *reader, struct record record, const char *owner_template,
			const char *data_template, uint64_t number)
{
	uint8_t owner[DNS_NAME_MAX];
	const char *data;
	unsigned line = 0;

	if (++reader->generated_count > GENERATED_RECORDS_MAX)
		return error_set(reader->error, "$GENERATE makes more than %d records",
				 GENERATED_RECORDS_MAX);
	if (expand(reader, owner_template, number) ||
	    name_parse((char *)reader->expansion.items, reader->file->origin, owner,
		       reader->error) ||
	    expand(reader, data_template, number))
		return -EINVAL;
	data = (char *)reader->expansion.items;
	if (tokens_read(&reader->generated, &data, &line, reader->error))
		return -EINVAL;
	if (!reader->generated.list.count)
		return error_set(reader->error, "$GENERATE has no data");
	record.owner = owner;
	return take_record(reader, &record, &reader->generated, 0);
}

/* Quotes only hold the data's words together, so within them \" is a quote of the data's own. */
static char *data_template(const struct token *word)
{
	char *template = xstrdup(word->text), *to = template;

	for (const char *at = word->text; *at;) {
		if (*at == '\\' && at[1] == '"' && word->quoted)
			at++;
		else if (*at == '\\' && at[1])
			*to++ = *at++;
		*to++ = *at++;
	}
	*to = '\0';
	return template;
}

static int read_generate(struct reader *reader, const struct token *words, size_t count)
{
	AUTO_FREE char *data = data_template(&words[count - 1]);
	struct generate_range range;
	struct record record = { 0 };
	size_t at = 3;
	int err = 0;

	if (generate_parse_range(words[0].text, &range, reader->error) ||
	    read_preamble(reader, &at, &record))
		return error_wrap(reader->error, "$GENERATE");
	if (at != count)
		return error_set(reader->error,
				 "$GENERATE takes its data as one word: put it in double quotes");
	for (uint64_t number = range.start; !err && number <= range.stop; number += range.step)
		err = generate_one(reader, record, words[1].text, data, number);
	return err;
}

static int read_directive(struct reader *reader)
{
	static const struct directive {
		const char *name, *form;
		size_t min, max;
		int (*read)(struct reader *reader, const struct token *words, size_t count);
	} directives[] = {
		{ "$TTL", "one value", 1, 1, read_ttl },
		{ "$ORIGIN", "one value", 1, 1, read_origin },
		{ "$INCLUDE", "FILE [ORIGIN]", 1, 2, read_include },
		{ "$GENERATE", "RANGE OWNER [TTL] [CLASS] TYPE DATA", 4, SIZE_MAX, read_generate },
	};
	const struct token *tokens = reader->tokens.list.items;
	size_t count = reader->tokens.list.count - 1;

	for (const struct directive *each = directives; each < directives + ARRAY_SIZE(directives);
	     each++) {
		if (strcasecmp(tokens[0].text, each->name) != 0)
			continue;
		if (count < each->min || count > each->max)
			return error_set(reader->error, "%s takes %s", each->name, each->form);
		return each->read(reader, tokens + 1, count);
	}
	return error_set(reader->error, "%.80s is none of $ORIGIN, $TTL, $INCLUDE and $GENERATE",
			 tokens[0].text);
}

static int read_entry(struct reader *reader, struct source *source)
{
	bool has_owner = *source->rest != ' ' && *source->rest != '\t';

	source->line = source->next_line;
	reader->file->line = reader->sources[0].line;
	if (tokens_read(&reader->tokens, &source->rest, &source->next_line, reader->error))
		return -EINVAL;
	if (!reader->tokens.list.count)
		return 0;
	return reader->tokens.list.items[0].text[0] == '$' ? read_directive(reader)
							   : read_record(reader, has_owner);
}

int master_file_read(struct master_file *file, const char *text, struct error *error)
{
	struct reader reader = { file, error, .sources = { { text, text, .next_line = 1 } } };
	int err = 0;

	while (!err && (reader.depth || *reader.sources[0].rest)) {
		struct source *source = &reader.sources[reader.depth];

		if (*source->rest)
			err = read_entry(&reader, source);
		else
			end_include(&reader);
		if (err < 0 && source->name)
			error_prepend(error, "in %.200s:%u", source->name, source->line);
	}
	while (reader.depth)
		end_include(&reader);
	tokens_free(&reader.tokens);
	tokens_free(&reader.generated);
	vector_free(&reader.rdata);
	vector_free(&reader.expansion);
	return err < 0 ? error_wrap(error, "%u", file->line) : 0;
}
