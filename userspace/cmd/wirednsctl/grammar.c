#include "cmd/wirednsctl/grammar.h"

#include <ctype.h>

#include "cmd/wirednsctl/lookup.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/control/protocol.h"

const struct option_help option_helps[] = {
	{ "-j, --json", "Print JSON, errors included" },
	{ "-p, --pretty", "Print indented JSON" },
	{ "--socket PATH", "The daemon's control socket (default " SOCKET_DEFAULT ")" },
	{ "--pin-dir DIR", "The folder of the pinned programs and maps, for `unload`, `bypass` and "
			   "`doctor` when no daemon runs" },
	{ "--until-eof", "End `trace` and `top` when standard input ends" },
	{ "-V, --version", "Print the version" },
	{ "--man", "Print the man page" },
	{ "-h, --help", "Print help, for an object or a command too" },
	{ 0 },
};

void list_options(string_vector *flags)
{
	for (const struct option_help *option = option_helps; option->flags; option++) {
		const char *flag = strstr(option->flags, "--");

		vector_push(flags, must(strndup(flag, strcspn(flag, " "))));
	}
}

size_t read_syntax(const char *syntax, struct parameter parameters[SYNTAX_WORDS_MAX])
{
	size_t count = 0;

	for (const char *at = syntax; *at && count < SYNTAX_WORDS_MAX; at += strspn(at, "] ")) {
		struct parameter *parameter = &parameters[count++];
		size_t length = 0;

		*parameter = (struct parameter){ .is_optional = *at == '[' };
		at += *at == '[';
		parameter->is_keyword = islower((unsigned char)*at);
		parameter->text = parameter->value = at;
		for (; *at && !strchr("]. ", *at) && length < WORD_MAX - 1; at++)
			parameter->name[length++] = (char)tolower((unsigned char)*at);
		parameter->is_flag = parameter->is_keyword && *at == ']';
		if (parameter->is_keyword && !parameter->is_flag)
			parameter->value = ++at;
		length = strcspn(at, " ");
		parameter->is_list = memchr(at, '.', length);
		at += length;
	}
	return count;
}

char *parameter_text(const struct parameter *parameter)
{
	const char *end = parameter->value + strcspn(parameter->value, "]. ");

	return must(strndup(parameter->text, (size_t)(end - parameter->text)));
}

bool is_keyword_of(const struct parameter *parameter, const char *word)
{
	return parameter->is_keyword &&
	       (!strcmp(word, parameter->name) || text_equal(word, synonym_of(parameter->name)));
}

/* Of two forms of one keyword, the later is the more general. */
static const struct parameter *find_keyword(const struct parameter *parameters, size_t count,
					    const char *word)
{
	for (size_t i = count; i--;) {
		if (is_keyword_of(&parameters[i], word))
			return &parameters[i];
	}
	return NULL;
}

/* A list's items get commas between them. */
static void add_value(json_object *arguments, const char *name, const char *value)
{
	const char *known = json_get_text(arguments, name);
	AUTO_FREE char *all = xformat("%s%s%s", known ? known : "", known ? "," : "", value);

	json_set_text(arguments, name, all);
}

static void list_keywords(const struct parameter *parameters, size_t count, word_vector *keywords)
{
	for (size_t i = 0; i < count; i++) {
		if (find_keyword(parameters, count, parameters[i].name) == &parameters[i])
			vector_push(keywords, parameters[i].name);
	}
}

/* In `record show vnds blue`, the mistyped keyword was taken for NAME. Returns it, or NULL. */
static const char *find_mistyped(json_object *arguments, const struct parameter *parameters,
				 size_t count, const word_vector *keywords, const char *previous)
{
	for (size_t i = 0; i < count && previous; i++) {
		AUTO_VECTOR word_vector near = { 0 };

		if (parameters[i].is_optional && !parameters[i].is_keyword &&
		    text_equal(json_get_text(arguments, parameters[i].name), previous))
			words_find_near(previous, keywords, &near);
		if (near.count)
			return previous;
	}
	return NULL;
}

static int refuse_option(const char *word, struct error *error)
{
	AUTO_STRINGS string_vector flags = { 0 };
	AUTO_VECTOR word_vector known = { 0 };
	AUTO_FREE char *list = NULL;

	list_options(&flags);
	vector_for_each (flag, &flags)
		vector_push(&known, *flag);
	list = words_join(&known, "%s");
	return error_set(error, "%.64s is not an option; use %s", word, list);
}

/* The command's own name comes before `words`. */
static int refuse_keyword(const struct invocation *invocation, const struct parameter *parameters,
			  size_t count, const char **words, struct error *error)
{
	const char *name = invocation->command->name, *mistyped;
	AUTO_VECTOR word_vector keywords = { 0 };
	AUTO_FREE char *list = NULL;

	if (!strncmp(*words, "--", 2) && !find_keyword(parameters, count, *words + 2))
		return refuse_option(*words, error);
	list_keywords(parameters, count, &keywords);
	if (!keywords.count)
		return error_set(error, "`%s` takes no %sargument, but got \"%.64s\"", name,
				 count ? "further " : "", *words);
	list = words_join(&keywords, "%s");
	mistyped = find_mistyped(invocation->arguments, parameters, count, &keywords, words[-1]);
	return error_set(error, "`%s` has no keyword \"%.64s\"; use %s%s", name,
			 mistyped ? mistyped : *words, list,
			 json_get(invocation->arguments, "data") ? ". DATA with spaces needs quotes"
								 : "");
}

/* A keyword's list holds addresses or subnets, so a plain word cannot be a further item of it. */
static bool continues_list(const struct parameter *last, const char *word)
{
	return last && last->is_list && (isdigit((unsigned char)*word) || strpbrk(word, ".:,"));
}

static int check_required(const struct invocation *invocation, const struct parameter *parameters,
			  size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = parameter_text(&parameters[i]);

		if (!parameters[i].is_optional &&
		    !json_get(invocation->arguments, parameters[i].name))
			return error_set(error, "`%s` needs %s", invocation->command->name, text);
	}
	return 0;
}

static int read_keywords(struct invocation *invocation, const struct parameter *parameters,
			 size_t count, const char **words, size_t left, struct error *error)
{
	json_object *arguments = invocation->arguments;
	const struct parameter *last = NULL;

	for (; left; words++, left--) {
		const struct parameter *keyword = find_keyword(parameters, count, *words);

		if (!keyword && !continues_list(last, *words))
			return refuse_keyword(invocation, parameters, count, words, error);
		if (keyword && keyword->is_flag) {
			json_set_bool(arguments, keyword->name, true);
			last = NULL;
			continue;
		}
		if (keyword && left < 2)
			return error_set(error, "%s needs a value: %.*s", *words,
					 (int)strcspn(keyword->value, "]. "), keyword->value);
		if (keyword && !keyword->is_list && json_get(arguments, keyword->name))
			return error_set(error, "%s is given twice; give it once", *words);
		if (keyword) {
			last = keyword;
			words++;
			left--;
		}
		add_value(arguments, last->name, *words);
	}
	return check_required(invocation, parameters, count, error);
}

static int read_arguments(struct invocation *invocation, const char **words, size_t left,
			  struct error *error)
{
	struct parameter parameters[SYNTAX_WORDS_MAX];
	size_t count = read_syntax(invocation->command->syntax, parameters);
	json_object *list;

	for (size_t i = 0; i < count && left && !parameters[i].is_keyword; i++, words++, left--) {
		if (parameters[i].is_optional && left > 1 && left % 2 == 0 &&
		    find_keyword(parameters, count, *words))
			break;
		if (!parameters[i].is_list) {
			json_set_text(invocation->arguments, parameters[i].name, *words);
			continue;
		}
		list = json_set_array(invocation->arguments, parameters[i].name);
		json_append_text(list, *words);
		for (; left > 1 && !find_keyword(parameters, count, words[1]); left--)
			json_append_text(list, *++words);
	}
	return read_keywords(invocation, parameters, count, words, left, error);
}

static int read_words(struct command_line *line, const char **words, size_t count,
		      struct error *error)
{
	if (count && !strcmp(words[0], "help")) {
		line->wants_help = true;
		words++;
		count--;
	} else if (count > 1 && count <= 3 && !strcmp(words[count - 1], "help")) {
		line->wants_help = true;
		count--;
	}
	if (!count)
		return line->wants_help
			       ? 0
			       : error_set(error, "no command is given; try `wirednsctl status`");
	if (lookup_object(line->objects, words[0], count > 1 ? words[1] : NULL, &line->object,
			  error))
		return -EINVAL;
	words++;

	if (--count && *command_verb(line->object->commands.items)) {
		line->has_verb = true;
		if (lookup_verb(line->object, *words++, &line->invocation.command, error))
			return -EINVAL;
		count--;
	} else if (!line->wants_help) {
		line->invocation.command = line->object->commands.items;
	}
	return line->wants_help ? 0 : read_arguments(&line->invocation, words, count, error);
}

/* Returns how many words `flag` took: 0 if it is another. */
static int read_valued(char **argv, const char *flag, const char **value, struct command_line *line,
		       struct error *error)
{
	const char *former = *value;
	size_t length = strlen(flag);

	if (strncmp(argv[0], flag, length) != 0 || (argv[0][length] && argv[0][length] != '='))
		return 0;
	*value = argv[0][length] ? argv[0] + length + 1 : argv[1];
	if (!*value || !**value)
		return error_set(error, "%s needs a path", flag);
	if (former && strcmp(former, *value) != 0)
		line->repeated_option = flag;
	return argv[0][length] ? 1 : 2;
}

static bool is_flag(const char *word, const char *brief, const char *full)
{
	return !strcmp(word, brief) || !strcmp(word, full);
}

static int read_option(char **argv, struct command_line *line, word_vector *words,
		       struct error *error)
{
	int taken = read_valued(argv, "--socket", &line->invocation.socket, line, error);

	if (taken ||
	    (taken = read_valued(argv, "--pin-dir", &line->invocation.pin_dir, line, error)))
		return taken;
	if (is_flag(*argv, "-j", "--json"))
		line->invocation.json = true;
	else if (is_flag(*argv, "-p", "--pretty") || is_flag(*argv, "-jp", "-pj"))
		line->invocation.json = line->invocation.pretty = true;
	else if (is_flag(*argv, "-h", "--help"))
		line->wants_help = true;
	else if (!strcmp(*argv, "--until-eof"))
		line->invocation.until_eof = true;
	else if (!strcmp(*argv, "--man"))
		line->wants_help = line->wants_manual = true;
	else if (is_flag(*argv, "-V", "--version"))
		vector_push(words, "version");
	else if (**argv == '-' && !words->count) /* later, it may be data such as "-all" */
		return refuse_option(*argv, error);
	else
		vector_push(words, *argv);
	return 1;
}

int parse_command_line(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO_VECTOR word_vector words = { 0 };
	int at = 1, err = 0;

	/* It reads on after a mistake, so that a later -j still shapes the message. */
	while (at < argc && strcmp(argv[at], "--") != 0) {
		int taken = read_option(argv + at, line, &words, error);

		err = taken < 0 ? taken : err;
		at += taken < 0 ? 1 : taken;
	}
	if (!line->invocation.socket)
		line->invocation.socket = SOCKET_DEFAULT;
	while (++at < argc)
		vector_push(&words, argv[at]);
	if (!err)
		err = read_words(line, words.items, words.count, error);
	return err;
}
