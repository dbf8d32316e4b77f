#include "lib/dns/key_file.h"

#include <strings.h>

#include "lib/base/base64.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define KEYS_NAMED_MAX 10
#define KEY_FILE_MAX (4 << 20)

struct parser {
	const char *text, *at;
	struct error *error;
};

/* It stops at a comment that does not end. */
static void skip_space(struct parser *parser)
{
	for (;;) {
		const char *at = parser->at = text_skip_space(parser->at), *end;

		if (*at == '#' || !strncmp(at, "//", 2))
			parser->at += strcspn(at, "\n");
		else if (!strncmp(at, "/*", 2) && (end = strstr(at + 2, "*/")))
			parser->at = end + 2;
		else
			return;
	}
}

static bool take_mark(struct parser *parser, char mark)
{
	skip_space(parser);
	if (*parser->at != mark)
		return false;
	parser->at++;
	return true;
}

/* With or without quotes. It is empty if none is next. */
static char *take_word(struct parser *parser)
{
	bool is_quoted = take_mark(parser, '"');
	size_t length = strcspn(parser->at, is_quoted ? "\"" : " \t\n{};\"#");
	const char *start = parser->at;

	if (is_quoted && !start[length])
		return xstrdup("");
	parser->at += length + is_quoted;
	return must(strndup(start, length));
}

static int read_clause(struct parser *parser, struct tsig_key *key)
{
	AUTO_FREE char *clause = take_word(parser);
	AUTO_FREE char *value = take_word(parser);

	if (!strcasecmp(clause, "algorithm") && !key->algorithm) {
		if (tsig_algorithm_parse(value, &key->algorithm, parser->error))
			return -EINVAL;
	} else if (!strcasecmp(clause, "secret") && !key->secret.count) {
		if (!base64_decode(value, &key->secret) || !key->secret.count)
			return error_set(parser->error, "the secret must be base64, in quotes");
	} else {
		return error_set(parser->error, "expected one algorithm, one secret, and then }");
	}
	return take_mark(parser, ';') ? 0
				      : error_set(parser->error, "expected ; after the %s", clause);
}

static int read_body(struct parser *parser, struct tsig_key *key)
{
	while (!take_mark(parser, '}')) {
		if (read_clause(parser, key))
			return -EINVAL;
	}
	if (!key->algorithm || !key->secret.count)
		return error_set(parser->error, "it has no %s",
				 key->algorithm ? "secret" : "algorithm");
	return take_mark(parser, ';') ? 0 : error_set(parser->error, "expected ; after }");
}

static int read_key(struct parser *parser, tsig_keys *keys)
{
	AUTO_FREE char *statement = take_word(parser);
	AUTO_FREE char *name = strcasecmp(statement, "key") ? NULL : take_word(parser);
	struct tsig_key key = { 0 };
	int err;

	if (!name || !*name || !take_mark(parser, '{'))
		return error_set(parser->error,
				 "expected key \"NAME\" {, as tsig-keygen writes it");
	if (name_parse(name, NAME_ROOT, key.name, parser->error))
		return error_wrap(parser->error, "the key's name");
	if (tsig_keys_find(keys, key.name))
		return error_set(parser->error, "there is already a key %s", name);
	if (keys->count == TSIG_KEYS_MAX)
		return error_set(parser->error, "there are more than %d keys", TSIG_KEYS_MAX);
	err = read_body(parser, &key);
	vector_push(keys, key);
	return err ? error_wrap(parser->error, "key %s", name) : 0;
}

static unsigned line_of(const struct parser *parser)
{
	unsigned line = 1;

	for (const char *at = parser->text; at < parser->at; at++)
		line += *at == '\n';
	return line;
}

int key_file_parse(const char *text, tsig_keys *keys, struct error *error)
{
	struct parser parser = { text, text, error };

	do {
		if (read_key(&parser, keys))
			return error_wrap(error, "line %u", line_of(&parser));
		skip_space(&parser);
	} while (*parser.at);
	return 0;
}

int key_file_read(const char *path, tsig_keys *keys, struct error *error)
{
	AUTO_VECTOR byte_vector bytes = { 0 };
	int err = file_read(path, KEY_FILE_MAX, &bytes, error);

	if (err)
		return err;
	if (text_normalize(&bytes, error) || key_file_parse((const char *)bytes.items, keys, error))
		return error_wrap(error, "%s", path);
	return 0;
}

char *key_names_text(const tsig_keys *keys)
{
	char *text = xstrdup(keys->count ? "the keys are" : "there are no keys");

	for (size_t i = 0; i < keys->count && i <= KEYS_NAMED_MAX; i++) {
		AUTO_FREE char *former = text;

		text = xformat("%s%s %s", former, i ? "," : "",
			       i < KEYS_NAMED_MAX ? name_text(keys->items[i].name).text
						  : "and more");
	}
	return text;
}
