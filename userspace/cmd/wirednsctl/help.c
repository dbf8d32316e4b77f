#include "cmd/wirednsctl/help.h"

#include <stdio.h>

#include "lib/base/help_text.h"
#include "lib/base/man.h"
#include "lib/control/print.h"

#define PROGRAM "wirednsctl"
#define USAGE PROGRAM " [OPTION]... OBJECT [COMMAND] [ARGUMENT]... [keyword value]..."
#define RULES \
	"An object alone runs its first command, so `wirednsctl record` is " \
	"`wirednsctl record show`. You may cut an object or a command short, but not a keyword. " \
	"The words `view` and `vdns` mean the same."
#define BLOCKING "To block domains, list them in a file NAME.block in the daemon's records folder."
#define OBJECT_COLUMN 15
#define TERM_COLUMN 20
#define USAGE_INDENT 11

typedef VECTOR(struct parameter) parameter_vector;

char *usage_of(const struct command *command)
{
	return xformat(PROGRAM " %s%s%s", command->name, *command->syntax ? " " : "",
		       command->syntax);
}

/* NULL if the object's terms lack it. */
static const char *explain(const struct object *object, const struct parameter *parameter)
{
	for (const struct term *term = object->commands.items->terms; term && term->word; term++) {
		size_t length = strlen(term->word);

		if (length == strlen(parameter->name) &&
		    !strncmp(term->word, parameter->text, length))
			return term->help;
	}
	return NULL;
}

static bool is_wanted(const struct command *command, const struct command *only)
{
	return !only || command == only;
}

/* Of two forms of one keyword, the first is kept. */
static void add_parameter(parameter_vector *list, const struct parameter *parameter)
{
	vector_for_each (known, list) {
		if (known->is_keyword == parameter->is_keyword &&
		    !strcmp(known->name, parameter->name))
			return;
	}
	vector_push(list, *parameter);
}

/* Those of one command, or of all the object's if `only` is NULL. */
static parameter_vector list_parameters(const struct object *object, const struct command *only)
{
	parameter_vector list = { 0 };

	vector_for_each (command, &object->commands) {
		struct parameter parameters[SYNTAX_WORDS_MAX];
		size_t count =
			is_wanted(command, only) ? read_syntax(command->syntax, parameters) : 0;

		for (size_t i = 0; i < count; i++)
			add_parameter(&list, &parameters[i]);
	}
	return list;
}

static void print_terms(const struct object *object, const parameter_vector *parameters,
			void (*item)(const char *term, const char *text))
{
	vector_for_each (parameter, parameters) {
		AUTO_FREE char *term = parameter_text(parameter);
		const char *text = explain(object, parameter);

		item(term, text ? text : "");
	}
}

static void print_examples(const struct object *object, const struct command *only,
			   void (*example)(const char *program, const char *arguments))
{
	vector_for_each (command, &object->commands) {
		if (!is_wanted(command, only))
			continue;
		for (const char *const *each = command->examples; each && *each; each++)
			example(PROGRAM, *each);
	}
}

static bool starts_job(const object_vector *objects, const struct object *object)
{
	return object == objects->items || object->job != object[-1].job;
}

static void print_overview(const object_vector *objects)
{
	puts("usage: " USAGE);
	vector_for_each (object, objects) {
		if (starts_job(objects, object))
			printf("\n%s:\n", object->job);
		help_item(object->name, OBJECT_COLUMN, object->commands.items->summary);
	}
	puts("\nOptions:");
	for (const struct option_help *option = option_helps; option->flags; option++)
		help_item(option->flags, TERM_COLUMN, option->help);
	puts("\nExamples:");
	vector_for_each (object, objects) {
		if (object->job == objects->items->job && object->commands.items->examples)
			help_example(PROGRAM, object->commands.items->examples[0]);
	}
	putchar('\n');
	help_wrap("", 0,
		  "`wirednsctl OBJECT help` explains an object's commands, with examples. " RULES);
	putchar('\n');
	help_wrap("", 0, BLOCKING);
}

static void print_term(const char *term, const char *text)
{
	help_item(term, TERM_COLUMN, text);
}

static void print_object(const struct object *object, const struct command *only)
{
	AUTO_VECTOR parameter_vector parameters = list_parameters(object, only);

	vector_for_each (command, &object->commands) {
		AUTO_FREE char *usage = usage_of(command);

		if (is_wanted(command, only)) {
			help_wrap("usage: ", USAGE_INDENT, usage);
			help_wrap("  ", 2, command->help);
			putchar('\n');
		}
	}
	if (parameters.count) {
		puts("Arguments:");
		print_terms(object, &parameters, print_term);
		putchar('\n');
	}
	puts("Examples:");
	print_examples(object, only, help_example);
}

static void print_manual_object(const struct object *object)
{
	AUTO_VECTOR parameter_vector parameters = list_parameters(object, NULL);
	AUTO_FREE char *title = xformat("%s: %s", object->name, object->commands.items->summary);

	man_subsection(title);
	vector_for_each (command, &object->commands) {
		AUTO_FREE char *usage = usage_of(command);

		man_item(usage, command->help);
	}
	if (parameters.count)
		man_paragraph("Arguments:");
	print_terms(object, &parameters, man_inner_item);
	man_paragraph("Examples:");
	print_examples(object, NULL, man_example);
}

static void print_manual(const object_vector *objects)
{
	man_start(PROGRAM, "inspect and change a running wirednsd", USAGE);
	man_section("DESCRIPTION");
	man_paragraph("wirednsctl sends a command to wirednsd through the daemon's control socket, "
		      "so run it as root or as the daemon's user. A command that changes something "
		      "returns once the change is stored and being answered.");
	man_paragraph(RULES);
	man_paragraph(BLOCKING);
	man_section("OPTIONS");
	for (const struct option_help *option = option_helps; option->flags; option++)
		man_item(option->flags, option->help);
	vector_for_each (object, objects) {
		if (starts_job(objects, object))
			man_section(object->job);
		print_manual_object(object);
	}
	man_finish("wirednsd");
}

static void describe(json_object *item, const struct object *object, const struct command *command)
{
	AUTO_VECTOR parameter_vector parameters = list_parameters(object, command);
	AUTO_FREE char *usage = usage_of(command);
	json_object *arguments, *examples;

	json_set_text(item, "usage", usage);
	json_set_text(item, "help", command->help);
	json_set_text(item, "command", command->name);
	arguments = json_set_object(item, "arguments");
	vector_for_each (parameter, &parameters) {
		AUTO_FREE char *term = parameter_text(parameter);

		json_set_text(arguments, term, explain(object, parameter));
	}
	examples = json_set_array(item, "examples");
	for (const char *const *each = command->examples; each && *each; each++)
		json_append_text(examples, *each);
}

static void print_as_json(const struct command_line *line)
{
	AUTO_PUT json_object *list = json_object_new_array();

	vector_for_each (object, line->objects) {
		if (line->object && object != line->object)
			continue;
		vector_for_each (command, &object->commands) {
			if (is_wanted(command, line->invocation.command))
				describe(json_append_object(list), object, command);
		}
	}
	print_json(list, &line->invocation);
}

void print_help(const struct command_line *line)
{
	if (line->wants_manual)
		print_manual(line->objects);
	else if (line->invocation.json)
		print_as_json(line);
	else if (line->object)
		print_object(line->object, line->invocation.command);
	else
		print_overview(line->objects);
}
