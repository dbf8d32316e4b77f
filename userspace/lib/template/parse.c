#include "lib/template/tree.h"

#include <ctype.h>

#include "lib/base/text.h"
#include "lib/template/fields.h"

struct parser {
	const char *at;
	struct error *error;
	unsigned depth;
	bool dot_is_object;      /* so its fields can be checked */
	string_vector variables; /* those in scope */
};

/* What ended a list. */
enum {
	AT_END_OF_TEXT = 1,
	AT_END,
	AT_ELSE
};

static struct template *part_add(struct template *parent, enum part_kind kind)
{
	struct template *part = xzalloc(sizeof(*part));

	part->kind = kind;
	vector_push(&parent->children, part);
	return part;
}

/* A word must not run on into more letters. */
static bool take(struct parser *parser, const char *text)
{
	size_t length = strlen(text);

	parser->at = text_skip_space(parser->at);
	if (strncmp(parser->at, text, length) != 0 ||
	    (isalpha((unsigned char)*text) && isalnum((unsigned char)parser->at[length])))
		return false;
	parser->at += length;
	return true;
}

static bool is_at_close(const struct parser *parser)
{
	return !strncmp(parser->at, "}}", 2) || !strncmp(parser->at, "-}}", 3);
}

static int expected(const struct parser *parser, const char *what)
{
	return *parser->at ? error_set(parser->error, "expected %s at \"%.40s\"", what, parser->at)
			   : error_set(parser->error, "expected %s at the end", what);
}

static int descend(struct parser *parser)
{
	if (++parser->depth > TEMPLATE_DEPTH_MAX)
		return error_set(parser->error, "it is nested more than %d deep",
				 TEMPLATE_DEPTH_MAX);
	return 0;
}

/* Pipelines: what is between the braces. */

/* It may set up to `variables_max` variables. */
static int parse_pipeline(struct parser *parser, struct template *parent, size_t variables_max);

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static char *take_word(struct parser *parser)
{
	const char *start = parser->at;

	while (is_word_character(*parser->at))
		parser->at++;
	return must(strndup(start, (size_t)(parser->at - start)));
}

static int parse_string(struct parser *parser, struct template *literal)
{
	static const char escapes[] = "\"\\nt", meanings[] = "\"\\\n\t";
	const char quote = *parser->at, *at = parser->at + 1, *escape;
	AUTO_VECTOR byte_vector text = { 0 };

	for (; *at && *at != quote; at++) {
		if (*at != '\\' || quote == '`')
			vector_push(&text, (unsigned char)*at);
		else if (at[1] && (escape = strchr(escapes, *++at)))
			vector_push(&text, (unsigned char)meanings[escape - escapes]);
		else
			break;
	}
	vector_push(&text, 0);
	literal->literal = json_object_new_string((const char *)text.items);
	if (*at != quote)
		return expected(parser, "a whole string, with no escapes but \\\" \\\\ \\n \\t,");
	parser->at = at + 1;
	return 0;
}

static int check_variable(const struct parser *parser, const char *name)
{
	vector_for_each (known, &parser->variables) {
		if (!strcmp(*known, name))
			return 0;
	}
	return error_set(parser->error, "the variable $%s is not defined", name);
}

static int parse_name(struct parser *parser, struct template *parent)
{
	AUTO_FREE char *word = take_word(parser);
	const struct function *function = function_find(word);

	if (function)
		part_add(parent, PART_CALL)->function = function;
	else if (!strcmp(word, "true") || !strcmp(word, "false"))
		part_add(parent, PART_LITERAL)->literal = json_object_new_boolean(*word == 't');
	else
		return error_set(parser->error, "\"%s\" is not supported", word);
	return 0;
}

static int parse_term(struct parser *parser, struct template *parent)
{
	char first = *parser->at, *end;

	if (first == '"' || first == '`')
		return parse_string(parser, part_add(parent, PART_LITERAL));
	if (isdigit((unsigned char)parser->at[first == '-'])) {
		part_add(parent, PART_LITERAL)->literal =
			json_object_new_int64(strtoll(parser->at, &end, 10));
		parser->at = end;
		return 0;
	}
	if (first == '.') {
		parser->at += !is_word_character(parser->at[1]);
		part_add(parent, PART_DOT);
		return 0;
	}
	if (take(parser, "$"))
		return check_variable(parser,
				      part_add(parent, PART_VARIABLE)->name = take_word(parser));
	if (!take(parser, "("))
		return is_word_character(first) ? parse_name(parser, parent)
						: expected(parser, "a value");
	if (descend(parser) || parse_pipeline(parser, parent, 0))
		return -EINVAL;
	parser->depth--;
	return take(parser, ")") ? 0 : expected(parser, "\")\"");
}

/* Wraps the parent's last child in each field that follows it. */
static int parse_fields(struct parser *parser, struct template *parent)
{
	struct template *inner = parent->children.items[parent->children.count - 1];
	bool is_checked = (inner->kind == PART_DOT && parser->dot_is_object) ||
			  (inner->kind == PART_VARIABLE && !*inner->name);
	const char *start = parser->at, *outer_name = NULL;
	unsigned depth = parser->depth;

	while (*parser->at == '.' && is_word_character(parser->at[1])) {
		struct template *field;

		parent->children.count--;
		field = part_add(parent, PART_FIELD);
		vector_push(&field->children, inner);
		parser->at++;
		field->name = take_word(parser);
		if (is_checked && !field_exists(outer_name, field->name))
			return error_set(parser->error, "the field %.*s is not supported",
					 (int)(parser->at - start), start);
		if (descend(parser))
			return -EINVAL;
		outer_name = field->name;
		inner = field;
	}
	parser->depth = depth;
	return 0;
}

static bool command_goes_on(struct parser *parser)
{
	parser->at = text_skip_space(parser->at);
	return *parser->at && !strchr("|)", *parser->at) && !is_at_close(parser);
}

/* A literal format can be tried at once, since any value suits any verb. */
static int check_format(const struct parser *parser, const struct template *call, size_t count)
{
	AUTO_FREE json_object **items = xzalloc(count * sizeof(json_object *));
	struct arguments trial = { .items = items, .count = count, .error = parser->error };
	AUTO_PUT json_object *result = NULL;

	if (strcmp(call->function->name, "printf") != 0 || !call->children.count ||
	    !call->children.items[0]->literal)
		return 0;
	items[0] = call->children.items[0]->literal;
	return call->function->call(&trial, &result) ? error_wrap(parser->error, "printf") : 0;
}

static int check_call(const struct parser *parser, const struct template *call, bool is_piped)
{
	size_t count = call->children.count + is_piped;

	if (count < call->function->least || count > call->function->most)
		return error_set(parser->error, "%s cannot take %zu argument%s",
				 call->function->name, count, count == 1 ? "" : "s");
	return check_format(parser, call, count);
}

static int parse_operand(struct parser *parser, struct template *parent)
{
	struct template *term;

	if (parse_term(parser, parent))
		return -EINVAL;
	term = parent->children.items[parent->children.count - 1];
	if (term->kind != PART_CALL)
		return parse_fields(parser, parent);
	return parent->kind == PART_CALL ? check_call(parser, term, false) : 0;
}

static int parse_command(struct parser *parser, struct template *pipeline)
{
	bool is_piped = pipeline->children.count;
	struct template *head;

	parser->at = text_skip_space(parser->at);
	if (parse_operand(parser, pipeline))
		return -EINVAL;
	head = pipeline->children.items[pipeline->children.count - 1];
	if (head->kind != PART_CALL)
		return is_piped ? error_set(parser->error, "only a function can follow a \"|\"")
				: 0;
	while (command_goes_on(parser)) {
		if (parse_operand(parser, head))
			return -EINVAL;
	}
	return check_call(parser, head, is_piped);
}

/* Takes "$a, $b :=" or "$a =", or else nothing. */
static void parse_variables(struct parser *parser, struct template *pipeline, size_t most)
{
	const char *start = parser->at;

	while (pipeline->variables.count < most &&
	       (!pipeline->variables.count || take(parser, ",")) && take(parser, "$"))
		vector_push(&pipeline->variables, take_word(parser));
	pipeline->declares = pipeline->variables.count && take(parser, ":=");
	if (pipeline->declares || (pipeline->variables.count && take(parser, "=")))
		return;
	string_vector_free(&pipeline->variables);
	parser->at = start;
}

static int parse_pipeline(struct parser *parser, struct template *parent, size_t variables_max)
{
	struct template *pipeline = part_add(parent, PART_PIPELINE);

	parse_variables(parser, pipeline, variables_max);
	do {
		if (parse_command(parser, pipeline))
			return -EINVAL;
	} while (take(parser, "|"));
	vector_for_each (name, &pipeline->variables) {
		if (pipeline->declares)
			vector_push(&parser->variables, xstrdup(*name));
		else if (check_variable(parser, *name))
			return -EINVAL;
	}
	return 0;
}

/* Text and actions. */

static int close_action(struct parser *parser)
{
	if (!take(parser, "-}}"))
		return take(parser, "}}") ? 0 : expected(parser, "\"}}\"");
	parser->at = text_skip_space(parser->at);
	return 0;
}

/* Goes past the next "{{". Returns false if there is none. */
static bool parse_text(struct parser *parser, struct template *list)
{
	const char *open = strstr(parser->at, "{{"), *end = open ? open : strchr(parser->at, '\0');
	bool trims = open && open[2] == '-' && isspace((unsigned char)open[3]);

	while (trims && end > parser->at && isspace((unsigned char)end[-1]))
		end--;
	if (end > parser->at)
		part_add(part_add(list, PART_PRINT), PART_LITERAL)->literal =
			json_object_new_string_len(parser->at, (int)(end - parser->at));
	parser->at = open ? open + 2 + trims : end;
	return open;
}

static int parse_list(struct parser *parser, struct template *list);
static int parse_control(struct parser *parser, struct template *list, enum part_kind kind);

static int parse_else(struct parser *parser, struct template *control)
{
	struct template *list = part_add(control, PART_LIST);

	if (take(parser, "if"))
		return parse_control(parser, list, PART_IF) ? -EINVAL : AT_END;
	return close_action(parser) ? -EINVAL : parse_list(parser, list);
}

static int parse_control(struct parser *parser, struct template *list, enum part_kind kind)
{
	struct template *control = part_add(list, kind);
	bool dot_was_object = parser->dot_is_object;
	size_t variables = parser->variables.count;
	int ending;

	if (descend(parser) || parse_pipeline(parser, control, kind == PART_RANGE ? 2 : 1) ||
	    close_action(parser))
		return -EINVAL;
	parser->dot_is_object &= kind == PART_IF;
	ending = parse_list(parser, part_add(control, PART_LIST));
	parser->dot_is_object = dot_was_object;
	if (ending == AT_ELSE)
		ending = parse_else(parser, control);
	while (parser->variables.count > variables)
		free(parser->variables.items[--parser->variables.count]);
	parser->depth--;
	if (ending < 0)
		return ending;
	return ending == AT_END ? 0 : expected(parser, "{{end}}");
}

static int parse_action(struct parser *parser, struct template *list)
{
	if (take(parser, "/*")) {
		const char *end = strstr(parser->at, "*/");

		if (!end)
			return error_set(parser->error, "a comment has no end");
		parser->at = end + 2;
		return close_action(parser);
	}
	if (take(parser, "end"))
		return close_action(parser) ? -EINVAL : AT_END;
	if (take(parser, "else"))
		return AT_ELSE;
	if (take(parser, "if"))
		return parse_control(parser, list, PART_IF);
	if (take(parser, "with"))
		return parse_control(parser, list, PART_WITH);
	if (take(parser, "range"))
		return parse_control(parser, list, PART_RANGE);
	return parse_pipeline(parser, part_add(list, PART_PRINT), 1) ? -EINVAL
								     : close_action(parser);
}

static int parse_list(struct parser *parser, struct template *list)
{
	int ending = 0;

	while (!ending)
		ending = parse_text(parser, list) ? parse_action(parser, list) : AT_END_OF_TEXT;
	return ending;
}

int template_parse(struct template **template, const char *text, struct error *error)
{
	struct parser parser = { .at = text, .error = error, .dot_is_object = true };
	struct template *list;
	int ending;

	if (strlen(text) > TEMPLATE_BYTES_MAX)
		return error_set(error, "it is longer than %d bytes", TEMPLATE_BYTES_MAX);
	list = xzalloc(sizeof(*list));
	vector_push(&parser.variables, xstrdup(""));
	ending = parse_list(&parser, list);
	string_vector_free(&parser.variables);
	if (ending == AT_END_OF_TEXT) {
		*template = list;
		return 0;
	}
	template_free(list);
	return ending < 0 ? ending
			  : error_set(error,
				      "an {{%s}} has no {{if}}, {{with}} or {{range}} before it",
				      ending == AT_END ? "end" : "else");
}

void template_free(struct template *template)
{
	vector_for_each (child, &template->children)
		template_free(*child);
	vector_free(&template->children);
	string_vector_free(&template->variables);
	json_object_put(template->literal);
	free(template->name);
	free(template);
}
