#include "cmd/wirednsctl/help.h"

#include <stdio.h>

#include "lib/base/man.h"
#include "lib/control/print.h"
#include "lib/control/protocol.h"

#define USAGE "wirednsctl [OPTION]... OBJECT [COMMAND] [ARGUMENT]... [keyword value]..."

const struct option_help option_helps[] = {
	{ "-j, --json", "Print JSON, errors included" },
	{ "-p, --pretty", "The same, indented" },
	{ "--socket PATH", "The daemon's control socket (default " SOCKET_DEFAULT ")" },
	{ "--pin-dir DIR", "For `unload`, `bypass` and `doctor` with no daemon" },
	{ "--until-eof", "End `trace` and `top` when standard input ends" },
	{ "-V, --version", "Print the version" },
	{ "--man", "Print the man page" },
	{ "-h, --help", "Print help, for an object or a command too" },
	{ 0 },
};

char *usage_of(const struct command *command)
{
	return xformat("wirednsctl %s%s%s", command->name, *command->syntax ? " " : "",
		       command->syntax);
}

static void print_overview(const object_vector *objects)
{
	puts("usage: " USAGE "\n\nObjects:");
	vector_for_each (object, objects)
		printf("  %-13s%s\n", object->name, object->commands.items->summary);
	puts("\nOptions:");
	for (const struct option_help *option = option_helps; option->flags; option++)
		printf("  %-17s%s\n", option->flags, option->help);
	puts("\n`wirednsctl OBJECT help` lists an object's commands. A word may be cut short.");
}

static void print_manual(const object_vector *objects)
{
	man_start("wirednsctl", "inspect and change a running wirednsd", USAGE);
	man_section("DESCRIPTION");
	man_paragraph(
		"An object alone runs its first command, and a word may be cut short. A command "
		"that changes something returns once the change is stored and being answered.");
	man_section("OPTIONS");
	for (const struct option_help *option = option_helps; option->flags; option++)
		man_item(option->flags, option->help);
	man_section("COMMANDS");
	vector_for_each (object, objects) {
		man_subsection(object->commands.items->summary);
		vector_for_each (command, &object->commands) {
			AUTO_FREE char *usage = usage_of(command);

			man_item(usage, command->help);
		}
		if (object->commands.items->examples)
			man_example("", object->commands.items->examples);
	}
	man_finish("wirednsd");
}

/* Prints each command's usage, or adds it to `list`. */
static void describe(const struct object *object, const struct command *only, json_object *list)
{
	vector_for_each (command, &object->commands) {
		AUTO_FREE char *usage = usage_of(command);

		if (list && (!only || command == only)) {
			json_object *item = json_append_object(list);

			json_set_text(item, "usage", usage);
			json_set_text(item, "help", command->help);
		} else if (!only || command == only) {
			printf("usage: %s\n       %s\n", usage, command->help);
		}
	}
}

void print_help(const struct command_line *line)
{
	const struct invocation *invocation = &line->invocation;

	if (line->wants_manual) {
		print_manual(line->objects);
	} else if (invocation->json) {
		AUTO_PUT json_object *list = json_object_new_array();

		vector_for_each (object, line->objects) {
			if (!line->object || object == line->object)
				describe(object, invocation->command, list);
		}
		print_json(list, invocation);
	} else if (!line->object) {
		print_overview(line->objects);
	} else {
		describe(line->object, invocation->command, NULL);
		if (line->object->commands.items->examples)
			printf("\nExamples:\n%s", line->object->commands.items->examples);
	}
}
