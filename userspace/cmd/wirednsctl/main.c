/* wirednsctl: a command builds a JSON result, which is then printed for a script or a person. */
#include <stdio.h>

#include "cmd/wirednsctl/complete.h"
#include "cmd/wirednsctl/help.h"
#include "lib/base/text.h"
#include "lib/control/ask.h"
#include "lib/control/print.h"

#define EXIT_USAGE 2

static void print_error(const struct invocation *invocation, const struct error *error)
{
	AUTO_FREE char *text = text_printable(error->text);

	if (invocation->json) {
		AUTO_PUT json_object *report = json_object_new_object();

		json_set_text(report, "error", text);
		print_json(report, invocation);
	} else {
		fprintf(stderr, "error: %s\n", text);
	}
}

static void print_usage_hint(const struct command_line *line)
{
	const struct command *command = line->invocation.command;
	const char *topic = line->object ? line->object->name : "";

	if (command) {
		AUTO_FREE char *usage = usage_of(command);

		fprintf(stderr, "usage: %s\n", usage);
		topic = command->name;
	}
	fprintf(stderr, "See `wirednsctl help%s%s`.\n", *topic ? " " : "", topic);
}

static int run(const struct invocation *invocation)
{
	const struct command *command = invocation->command;
	AUTO_PUT json_object *result = NULL;
	struct error error;
	int err = (command->client ? command->client : ask_daemon)(invocation, &result, &error);

	if (err)
		print_error(invocation, &error);
	else if (invocation->json && !command->is_live)
		print_json(result, invocation);
	else
		print_result(command, result);
	if (!err && command->is_failure)
		err = command->is_failure(result);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	AUTO_VECTOR object_vector objects = objects_list();
	struct command_line line = { .objects = &objects,
				     .invocation = { .arguments = json_object_new_object() } };
	int status = EXIT_SUCCESS;
	struct error error;

	if (argc > 1 && !strcmp(argv[1], "--complete")) {
		print_completions(argc - 1, argv + 1, &line);
	} else if (parse_command_line(argc, argv, &line, &error)) {
		print_error(&line.invocation, &error);
		if (!line.invocation.json)
			print_usage_hint(&line);
		status = EXIT_USAGE;
	} else if (line.wants_help) {
		print_help(&line);
	} else {
		if (line.repeated_option)
			fprintf(stderr,
				"warning: %s is given more than once, and only the last counts\n",
				line.repeated_option);
		status = run(&line.invocation);
	}
	json_object_put(line.invocation.arguments);
	if (fflush(stdout) || ferror(stdout)) {
		perror("error: cannot write the output");
		return EXIT_FAILURE;
	}
	return status;
}
