/* `problem`: all that any source has, and that is not served. */
#include "core/env.h"
#include "core/page.h"
#include "core/resolver/component.h"
#include "core/store/conflicts.h"
#include "core/upstream/next_servers.h"

static void add_row(json_object *rows, const char *source, const char *object, enum verdict verdict,
		    const char *reason)
{
	json_object *row = json_append_object(rows);

	json_set_text(row, "source", source);
	json_set_text(row, "object", object && *object ? object : NULL);
	json_set_text(row, "verdict", verdict_name(verdict));
	json_set_text(row, "reason", reason);
}

static void add_texts(json_object *rows, const char *source, const string_vector *texts,
		      size_t count)
{
	AUTO_FREE char *rest = xformat("and %zu more problems", count - texts->count);

	vector_for_each (text, texts)
		add_row(rows, source, NULL, VERDICT_INVALID, *text);
	if (count > texts->count)
		add_row(rows, source, NULL, VERDICT_INVALID, rest);
}

static void add_unread(json_object *rows, const struct env *env)
{
	watch_statuses watches = { 0 };
	AUTO_VECTOR problem_lists lists = { 0 };

	env_for_each (env, watches, &watches)
		;
	vector_for_each (watch, &watches) {
		if (*watch->report.error.text)
			add_row(rows, watch->name, NULL, VERDICT_PENDING, watch->report.error.text);
		add_texts(rows, watch->name, &watch->problems, watch->problem_count);
	}
	env_for_each (env, problems, &lists)
		;
	vector_for_each (list, &lists)
		add_texts(rows, (*list)->origin, &(*list)->messages, (*list)->count);
	watch_statuses_free(&watches);
}

static void add_next_servers(json_object *rows, const struct network *network)
{
	for (size_t i = 0; i < SILENT_SERVERS; i++) {
		const struct silent_server *server = &network->silent[i];

		if (*server->failure && next_server_failure(network, &server->address))
			add_row(rows, "next server", sockaddr_text(&server->address).text,
				VERDICT_PENDING, server->failure);
	}
}

static void add_diagnostics(json_object *rows, const struct store_owner *owner,
			    const diagnostic_vector *diagnostics)
{
	vector_for_each (diagnostic, diagnostics) {
		if (diagnostic->verdict != VERDICT_EMPTY)
			add_row(rows, owner->origin->name, owner->object, diagnostic->verdict,
				diagnostic->text);
	}
}

static void visit_owner(struct hash_member *member, void *context)
{
	const struct store_owner *owner = container_of(member, struct store_owner, member);
	struct page *page = context;

	if (page_takes_item(page))
		add_diagnostics(page->rows, owner, &owner->diagnostics);
}

static void visit_hosts(struct page *page, const struct node *parent)
{
	const struct node *dname = children_occluded_by(parent);
	const struct store *store = page->context;
	struct host_ref host;

	for (size_t at = 0;
	     dname && !page->is_full && host_index_next(&store->hosts, parent, &at, &host);) {
		diagnostic_vector conflicts = { 0 };

		if (page_takes_item(page))
			host_add_conflict(&host, dname, &conflicts);
		add_diagnostics(page->rows, host.list->owner, &conflicts);
		diagnostics_free(&conflicts);
	}
}

static void visit_node(struct node *node, void *context)
{
	struct page *page = context;

	if (node->has_hosts)
		visit_hosts(page, node);
	node_for_each_claim (claim, node) {
		diagnostic_vector conflicts = { 0 };

		if (page_takes_item(page))
			claim_add_conflicts(node, claim, &conflicts);
		add_diagnostics(page->rows, claim_owner(claim), &conflicts);
		diagnostics_free(&conflicts);
	}
}

static bool scan_owners(struct page *page, uint64_t *cursor)
{
	return hashmap_scan(&((struct store *)page->context)->owners, cursor, 1, visit_owner, page);
}

static bool scan_nodes(struct page *page, uint64_t *cursor)
{
	return node_map_scan(&((struct store *)page->context)->nodes, cursor, 1, visit_node, page);
}

static void show_problems(void *env, struct call *call)
{
	struct page page = { .rows = json_object_new_array(),
			     .context = &((struct env *)env)->store };
	uint64_t cursor = call_cursor(call);

	if (!cursor) {
		add_unread(page.rows, env);
		add_next_servers(page.rows, &forwarding_of(env)->network);
	}
	cursor = page_scan(&page, cursor, scan_owners, scan_nodes);
	call_succeed_page(call, page.rows, cursor);
}

static const struct command commands[] = {
	{ "problem show", "",
	  "List each record or object, from any source, that is not served, and the "
	  "reason",
	  .examples = TEXTS("problem show"), .summary = "List what is not served, and why",
	  .run = show_problems, .page = PAGE_TRUSTED,
	  .sort_by = TEXTS("source", "object", "reason"),
	  .columns = TEXTS("source", "object", "verdict", "reason") },
	{ 0 },
};

const struct component problems_component = { .commands = commands };
