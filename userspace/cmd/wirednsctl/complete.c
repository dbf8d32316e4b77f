#include "cmd/wirednsctl/complete.h"

#include <ctype.h>
#include <net/if.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/control/protocol.h"

/* It stands for the shell's own completion of file names. */
#define FILES "<files>"

static void print_with_synonym(const char *word)
{
	puts(word);
	if (synonym_of(word))
		puts(synonym_of(word));
}

static void print_interfaces(void)
{
	struct if_nameindex *links = if_nameindex();

	for (const struct if_nameindex *link = links; link && link->if_name; link++)
		puts(link->if_name);
	if (links)
		if_freenameindex(links);
}

/* The daemon's objects of a kind, by their last name. */
static void print_known(const char *socket, const char *kind)
{
	static const char *const kinds[] = { "vdns", "ipam", "network", "vm", "linklocal", NULL };
	AUTO_PUT json_object *reply = NULL;
	AUTO_FREE char *command = xformat("%s show", kind);
	struct error ignored;

	if (text_to_choice(kind, kinds, &ignored) >= 0 &&
	    !control_ask(socket, command, NULL, &reply, &ignored)) {
		json_for_each (row, json_get(reply, "result")) {
			const char *name = json_get_text(row, "name");
			AUTO_FREE char *safe =
				text_printable(strrchr(name, ':') ? strrchr(name, ':') + 1 : name);

			puts(safe);
		}
	}
}

static void print_values(const struct command_line *line, const struct parameter *parameter)
{
	const char *value = parameter->value;

	if (islower((unsigned char)*value)) {
		for (; *value && !strchr("] ", *value); value++)
			putchar(*value == '|' ? '\n' : *value);
		putchar('\n');
	} else if (!strncmp(value, "IFACE", 5)) {
		print_interfaces();
	} else if (!strncmp(value, "FILE", 4)) {
		puts(FILES);
	} else if (!strncmp(value, "TYPE", 4)) {
		puts("A\nAAAA\nCNAME\nDNAME\nMX\nNS\nPTR\nSOA\nSRV\nTXT");
	} else if (parameter->is_keyword) {
		print_known(line->invocation.socket,
			    is_keyword_of(parameter, "vdns") ? "vdns" : parameter->name);
	} else if (strcmp(command_verb(line->invocation.command), "add") != 0) {
		print_known(line->invocation.socket, line->object->name);
	}
}

static void print_arguments(const struct command_line *line, const char *last)
{
	struct parameter parameters[SYNTAX_WORDS_MAX];
	size_t count = read_syntax(line->invocation.command->syntax, parameters);
	bool wants_positional = true;

	for (size_t i = 0; i < count; i++) {
		if (!parameters[i].is_flag && is_keyword_of(&parameters[i], last)) {
			print_values(line, &parameters[i]);
			return;
		}
		wants_positional &= !parameters[i].is_keyword ||
				    !json_get(line->invocation.arguments, parameters[i].name);
	}
	for (const struct parameter *parameter = parameters; parameter < parameters + count;
	     parameter++) {
		if (json_get(line->invocation.arguments, parameter->name) && !parameter->is_list)
			continue;
		if (parameter->is_keyword) {
			print_with_synonym(parameter->name);
		} else if (wants_positional) {
			print_values(line, parameter);
			wants_positional = false;
			if (!parameter->is_optional &&
			    !json_get(line->invocation.arguments, parameter->name))
				return;
		}
	}
}

static void print_first_words(const object_vector *objects)
{
	AUTO_STRINGS string_vector flags = { 0 };

	vector_for_each (object, objects)
		print_with_synonym(object->name);
	puts("help");
	list_options(&flags);
	vector_for_each (flag, &flags)
		puts(*flag);
}

void print_completions(int argc, char **argv, struct command_line *line)
{
	const char *last = argv[argc - 1];
	struct error ignored;
	/* A command line that is still being typed is mostly wrong. What was understood is kept. */
	bool is_whole = !parse_command_line(argc, argv, line, &ignored);

	if (!is_whole && (!strcmp(last, "--socket") || !strcmp(last, "--pin-dir"))) {
		puts(FILES);
	} else if (!line->object) {
		print_first_words(line->objects);
	} else if (*command_verb(line->object->commands.items) && !line->has_verb) {
		vector_for_each (command, &line->object->commands)
			puts(command_verb(command));
	} else if (line->invocation.command) {
		print_arguments(line, last);
	}
}
