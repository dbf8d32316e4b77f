#include "cli/cli.h"

#include <stdio.h>

#include "control/protocol.h"

char *usage_of(const struct object *object, const struct verb *verb)
{
	return xformat("wirednsctl %s%s%s%s%s", object->name, *verb->name ? " " : "", verb->name,
		       *verb->syntax ? " " : "", verb->syntax);
}

static void print_overview(void)
{
	puts("usage: wirednsctl [OPTION]... OBJECT [COMMAND] [ARGUMENT]... [keyword "
	     "value]...\n\nObjects:");
	for (const struct object *const *object = objects; *object; object++)
		printf("  %-13s%s\n", (*object)->name, (*object)->help);
	puts("\nOptions:\n"
	     "  -j, --json       Print JSON, errors included\n"
	     "  -p, --pretty     The same, indented\n"
	     "  --socket PATH    The daemon's control socket (default " SOCKET_DEFAULT ")\n"
	     "  --pin-dir DIR    For `unload`, `bypass` and `doctor` with no daemon\n"
	     "\n`wirednsctl OBJECT help` lists an object's commands. A word may be cut short.");
}

/* Prints each command's usage, or adds it to `list`. */
static void describe(const struct object *object, const struct verb *only, json_object *list)
{
	for (const struct verb *verb = object->verbs; verb->name; verb++) {
		char *usage = usage_of(object, verb);

		if (list && (!only || verb == only)) {
			json_object *item = json_append_object(list);

			json_set_text(item, "usage", usage);
			json_set_text(item, "help", verb->help);
		} else if (!only || verb == only) {
			printf("usage: %s\n       %s\n", usage, verb->help);
		}
		free(usage);
	}
}

void print_help(const struct object *object, const struct verb *verb, const struct options *options)
{
	if (options->json) {
		json_object *list = json_object_new_array();

		for (const struct object *const *each = objects; *each; each++) {
			if (!object || *each == object)
				describe(*each, verb, list);
		}
		print_json(list, options);
		json_object_put(list);
	} else if (!object) {
		print_overview();
	} else {
		describe(object, verb, NULL);
		if (object->examples)
			printf("\nExamples:\n%s", object->examples);
	}
}
