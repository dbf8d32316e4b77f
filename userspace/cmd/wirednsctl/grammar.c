#include "cmd/wirednsctl/grammar.h"

#include <ctype.h>

#include "lib/control/protocol.h"

typedef VECTOR(const char *) word_vector;

size_t read_syntax(const char *syntax, struct parameter parameters[SYNTAX_WORDS_MAX])
{
	size_t count = 0;

	for (const char *at = syntax; *at && count < SYNTAX_WORDS_MAX; at += strspn(at, "] ")) {
		struct parameter *parameter = &parameters[count++];
		size_t length = 0;

		*parameter = (struct parameter){ .is_optional = *at == '[' };
		at += *at == '[';
		parameter->is_keyword = islower((unsigned char)*at);
		parameter->value = at;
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

/* Of two forms of one keyword, the later is the more general. */
static const struct parameter *find_keyword(const struct parameter *parameters, size_t count,
					    const char *word)
{
	for (size_t i = count; i--;) {
		if (parameters[i].is_keyword && !strcmp(parameters[i].name, word))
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

static int read_keywords(json_object *arguments, const struct parameter *parameters, size_t count,
			 const char **words, size_t left, struct error *error)
{
	const struct parameter *last = NULL;

	for (; left; words++, left--) {
		const struct parameter *keyword = find_keyword(parameters, count, *words);

		if (!keyword && !(last && last->is_list))
			return error_set(error, "unexpected \"%s\"%s", *words,
					 json_get(arguments, "data")
						 ? "; data with spaces needs quotes"
						 : "");
		if (keyword && keyword->is_flag) {
			json_set_bool(arguments, keyword->name, true);
			last = NULL;
			continue;
		}
		if (keyword && left < 2)
			return error_set(error, "%s needs a value", *words);
		if (keyword && !keyword->is_list && json_get(arguments, *words))
			return error_set(error, "%s is given twice", *words);
		if (keyword) {
			last = keyword;
			words++;
			left--;
		}
		add_value(arguments, last->name, *words);
	}
	for (size_t i = 0; i < count; i++) {
		if (!parameters[i].is_optional && !json_get(arguments, parameters[i].name))
			return error_set(error, "the %s is missing", parameters[i].name);
	}
	return 0;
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
	return read_keywords(invocation->arguments, parameters, count, words, left, error);
}

/* Returns the index of the name that `word` is, or is the start of and no other's. */
static int choose(const char *word, const word_vector *names, const char *what, struct error *error)
{
	int chosen = -1, matches = 0;

	for (size_t i = 0; i < names->count; i++) {
		if (!strcmp(names->items[i], word))
			return (int)i;
		if (*word && !strncmp(names->items[i], word, strlen(word))) {
			chosen = (int)i;
			matches++;
		}
	}
	if (matches == 1)
		return chosen;
	return error_set(error, matches ? "\"%s\" could be more than one %s" : "\"%s\" is no %s",
			 word, what);
}

/* A name that is added later must not take a short form from an older one. */
static const char *prefer(const char *word, const char *older)
{
	return *word && !strncmp(older, word, strlen(word)) ? older : word;
}

static int read_object(struct command_line *line, const char *word, struct error *error)
{
	static const char *const older[] = { "record", "cache", "trace" };
	AUTO_VECTOR word_vector names = { 0 };
	int index;

	vector_for_each (object, line->objects)
		vector_push(&names, object->name);
	for (size_t i = 0; i < ARRAY_SIZE(older); i++)
		word = prefer(word, older[i]);
	index = choose(word, &names, "object", error);
	line->object = index < 0 ? NULL : &line->objects->items[index];
	return index;
}

static int read_verb(struct command_line *line, const char *word, struct error *error)
{
	const char *first = command_verb(line->object->commands.items);
	AUTO_VECTOR word_vector names = { 0 };
	int index;

	vector_for_each (command, &line->object->commands)
		vector_push(&names, command_verb(command));
	index = choose(prefer(word, first), &names, "command", error);
	line->invocation.command = index < 0 ? NULL : &line->object->commands.items[index];
	line->has_verb = true;
	return index;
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
		return line->wants_help ? 0 : error_set(error, "no object is given");
	if (read_object(line, *words++, error) < 0)
		return -EINVAL;

	if (--count && *command_verb(line->object->commands.items)) {
		if (read_verb(line, *words++, error) < 0)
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
		return error_set(error, "%s is not an option", *argv);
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
