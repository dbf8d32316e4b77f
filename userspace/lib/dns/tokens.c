#include "lib/dns/tokens.h"

static int read_word(struct tokens *tokens, const char **text, unsigned *line, bool joined,
		     struct error *error)
{
	bool quoted = **text == '"';
	const char *start = *text + quoted, *at = start;

	while (*at && !strchr(quoted ? "\"\n" : " \t\n;()\"", *at)) {
		at += at[0] == '\\' && at[1] && (quoted || at[1] != '\n');
		*line += *at++ == '\n';
	}
	if (quoted && *at != '"')
		return error_set(error, "a quote is not closed");
	vector_append(&tokens->storage, start, (size_t)(at - start));
	vector_push(&tokens->storage, 0);
	vector_push(&tokens->list, (struct token){ .quoted = quoted, .joined = joined });
	*text = at + quoted;
	return 0;
}

/* Only at the end has the storage stopped moving. */
static void point_at_texts(struct tokens *tokens)
{
	const char *text = (const char *)tokens->storage.items;

	vector_for_each (token, &tokens->list) {
		token->text = text;
		text += strlen(text) + 1;
	}
}

int tokens_read(struct tokens *tokens, const char **text, unsigned *line, struct error *error)
{
	const char *at = *text, *word_end = NULL;
	size_t parentheses = 0;

	tokens->list.count = tokens->storage.count = 0;
	while (*at && (*at != '\n' || parentheses)) {
		if (*at == ';') {
			at = strchrnul(at, '\n');
		} else if (*at == '(' || *at == ')') {
			if (*at == ')' && !parentheses)
				return error_set(error, "unexpected \")\"");
			parentheses = *at++ == '(' ? parentheses + 1 : parentheses - 1;
		} else if (*at == ' ' || *at == '\t' || *at == '\n') {
			*line += *at++ == '\n';
		} else if (read_word(tokens, &at, line, at == word_end, error)) {
			return -EINVAL;
		} else {
			word_end = at;
		}
	}
	if (parentheses)
		return error_set(error, "a \"(\" is not closed");
	point_at_texts(tokens);
	*line += *at == '\n';
	*text = at + (*at == '\n');
	return 0;
}

void tokens_free(struct tokens *tokens)
{
	vector_free(&tokens->list);
	vector_free(&tokens->storage);
}
