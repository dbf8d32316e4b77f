#include "cmd/wirednsctl/doctor/doctor.h"

#include "lib/base/text.h"
#include "lib/control/ask.h"

json_object *list_from_daemon(struct examination *examination, const char *check,
			      const char *command)
{
	AUTO_PUT json_object *arguments = json_object_new_object();
	struct invocation invocation = { .command = &(struct command){ .name = command },
					 .socket = examination->socket,
					 .arguments = arguments };
	json_object *rows = NULL;
	struct error error;

	if (ask_daemon(&invocation, &rows, &error))
		finding_add(examination, check, FINDING_FAILURE, NULL, "`wirednsctl %s` failed: %s",
			    command, error.text);
	return rows;
}

static void check_problems(struct examination *examination)
{
	AUTO_PUT json_object *rows = list_from_daemon(examination, "problems", "problem show");
	const char *first = NULL;
	bool has_clash = false;
	size_t count = 0;

	json_for_each (row, rows) {
		const char *reason = json_get_text(row, "reason");

		if (text_equal(json_get_text(row, "source"), "next server"))
			finding_add(examination, "next", FINDING_WARNING,
				    "Check that this server runs. `wirednsctl vdns show` tells "
				    "which virtual DNS server forwards to it",
				    "the next server %s is down: %s", json_get_text(row, "object"),
				    reason);
		else if (reason && strstr(reason, "--host-name"))
			has_clash = true;
		else if (reason && !count++)
			first = reason;
	}
	if (has_clash)
		finding_add(examination, "etcd", FINDING_WARNING,
			    "Give each host its own --host-name",
			    "another host uses the same host name in etcd");
	if (count)
		finding_add(examination, "problems", FINDING_WARNING,
			    "For the details, run: wirednsctl problem show",
			    "the daemon has %zu problem%s: %s", count,
			    count == 1 ? "" : "s, such as", first);
}

static void check_upstreams(struct examination *examination)
{
	AUTO_PUT json_object *rows = list_from_daemon(examination, "upstreams", "upstream show");

	json_for_each (row, rows) {
		const char *state = json_get_text(row, "state");

		if (text_equal(state, "loop"))
			finding_add(examination, "upstreams", FINDING_WARNING,
				    "Name servers that do not forward to wiredns in --upstream or "
				    "--forward",
				    "the upstream %s sends queries back to wiredns",
				    json_get_text(row, "upstream"));
		else if (text_equal(state, "down"))
			finding_add(examination, "upstreams", FINDING_WARNING,
				    "For the cause, run: wirednsctl upstream show",
				    "the upstream %s is down", json_get_text(row, "upstream"));
	}
}

void examine_daemon(struct examination *examination)
{
	check_problems(examination);
	check_upstreams(examination);
}
