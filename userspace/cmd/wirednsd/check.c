#include "cmd/wirednsd/check.h"

#include <stdio.h>

#include "core/listing.h"
#include "core/state.h"
#include "core/store/next_server.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

struct view_lines {
	struct hash_member member;
	const char *name; /* empty for the host's */
	string_vector lines;
};

struct dump {
	const struct env *env;
	struct hashmap views;
};

static struct view_lines *lines_of(struct dump *dump, uint32_t view)
{
	uint64_t hash = hash_bytes(&view, sizeof(view), 0);
	struct view_lines *found =
		hashmap_entry(struct view_lines, hashmap_find(&dump->views, hash));

	if (!found) {
		found = xzalloc(sizeof(*found));
		found->name = view == VIEW_HOST ? "" : env_view_name(dump->env, view);
		hashmap_insert(&dump->views, &found->member, hash);
	}
	return found;
}

/* A next server is no DNS record, so it is a comment. */
static void add_next_server(const struct env *env, const struct node *node, string_vector *lines)
{
	union sockaddr_any addresses[NEXT_ADDRESSES_MAX];
	AUTO_FREE char *where = NULL;
	struct next_server next;
	unsigned count = 0;

	if (!node_next_server(node, &next, addresses, &count))
		return;
	where = xstrdup(next.kind == NEXT_IS_UPSTREAM ? "the host's upstreams"
			: next.kind == NEXT_IS_VIEW   ? env_view_name(env, next.view)
						      : "nowhere");
	for (unsigned i = 0; i < count; i++) {
		char *longer = xformat("%s%s%s", i ? where : "", i ? ", " : "",
				       sockaddr_text(&addresses[i]).text);

		free(where);
		where = longer;
	}
	if (node_parent(node))
		vector_push(lines, xformat("; %s is delegated to %s",
					   name_text(node_name(node).wire).text, where));
	else if (*next.domain)
		vector_push(lines, xformat("; names outside %s go to %s",
					   name_text(next.domain).text, where));
}

static void add_lines(struct node *node, void *context)
{
	struct dump *dump = context;
	string_vector *lines = &lines_of(dump, node_view(node))->lines;

	node_for_each_claim (claim, node) {
		if (claim_owner(claim)->priority < PRIORITY_DEFAULT)
			claim_add_lines(node, claim, lines);
	}
	if (node->has_hosts)
		hosts_add_lines(&dump->env->store, node, lines);
	add_next_server(dump->env, node, lines);
}

/* Comments come first. */
static int by_line(const void *a, const void *b)
{
	int order = (**(char *const *)b == ';') - (**(char *const *)a == ';');

	return order ? order : string_compare(a, b);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct view_lines *)a)->name, ((const struct view_lines *)b)->name);
}

static void print_view(struct view_lines *view)
{
	if (*view->name && view->lines.count)
		printf("\n; view %s\n", view->name);
	vector_sort(&view->lines, by_line);
	vector_for_each (line, &view->lines)
		puts(*line);
	string_vector_free(&view->lines);
}

static void print_records(const struct env *env)
{
	AUTO_VECTOR VECTOR(struct view_lines) views = { 0 };
	struct dump dump = { .env = env };

	node_map_visit_all(&env->store.nodes, add_lines, &dump);
	hashmap_for_each (struct view_lines, view, &dump.views) {
		vector_push(&views, *view);
		free(view);
	}
	hashmap_free(&dump.views);
	vector_sort(&views, by_name);
	vector_for_each (view, &views)
		print_view(view);
}

static int report_problems(const struct env *env)
{
	size_t count = updater_conflict_count(env->updater);
	AUTO_VECTOR problem_lists lists = { 0 };

	env_for_each (env, problems, &lists)
		;
	vector_for_each (list, &lists)
		count += (*list)->refusals;
	if (count)
		log_error("found %zu problem%s", count, count == 1 ? "" : "s");
	return count ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void tell_of_webhook(const struct env *env)
{
	AUTO_FREE char *path = state_path(env, STATE_WEBHOOK);

	if (path && file_exists(path))
		log_info("the webhook's records in %s are left out of this check. To list them, "
			 "run `wirednsctl record show` against the running daemon",
			 path);
}

int report_check(struct env *env)
{
	tell_of_webhook(env);
	if (report_problems(env))
		return EXIT_FAILURE;
	printf("ok: %zu record%s, %zu zone%s\n", env->store.record_count,
	       env->store.record_count == 1 ? "" : "s", env->store.zone_count,
	       env->store.zone_count == 1 ? "" : "s");
	return EXIT_SUCCESS;
}

int report_dump(struct env *env)
{
	const char *folder = state_of(env)->stated;

	if (folder && !file_exists(folder))
		log_warning("--state-dir: there is no folder %s, so records that were added with "
			    "wirednsctl are not printed",
			    folder);
	tell_of_webhook(env);
	print_records(env);
	return report_problems(env);
}
