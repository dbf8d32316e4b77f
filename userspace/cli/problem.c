#include "cli/cli.h"

#include <string.h>

static int by_place(const void *a, const void *b)
{
	static const char *const keys[] = { "source", "object", "reason" };
	int order = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys) && !order; i++) {
		const char *left = json_get_text(*(json_object *const *)a, keys[i]);
		const char *right = json_get_text(*(json_object *const *)b, keys[i]);

		order = strverscmp(left ? left : "", right ? right : "");
	}
	return order;
}

static int do_show(const struct invocation *invocation, json_object **result, struct error *error)
{
	int err = ask_daemon(invocation, result, error);

	if (json_length(*result))
		json_object_array_sort(*result, by_place);
	return err;
}

static void print_problems(json_object *problems)
{
	print_table(problems, (const char *[]){ "source", "object", "verdict", "reason", NULL });
}

static const struct verb verbs[] = {
	{ "show", "", "List what is refused, outranked or filtered, from any source, and why",
	  do_show, print_problems },
	{ 0 },
};

const struct object problem_object = { .name = "problem",
				       .help = "List what is not served, and why",
				       .verbs = verbs };
