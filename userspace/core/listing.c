#include "core/listing.h"

#include "core/store/next_server.h"

#define OUTSIDE_VIEW_NAME "@outside"

struct listing {
	node_describe_fn *describe;
	host_describe_fn *describe_host;
	const struct store *store; /* not NULL: each node's hosts are listed with it */
	void *self;
	const struct node_map *nodes, *more;
	uint32_t view;
	uint8_t name[DNS_NAME_MAX];
};

int env_find_view(const struct env *env, const char *name, uint32_t *view, struct error *error)
{
	*view = strcmp(name, OUTSIDE_VIEW_NAME) != 0 ? VIEW_HOST : VIEW_EXTERNAL;
	if (!strcmp(name, HOST_VIEW_NAME) || !strcmp(name, OUTSIDE_VIEW_NAME))
		return 0;
	return env->views.find(env->views.context, name, view, error);
}

const char *env_view_name(const struct env *env, uint32_t view)
{
	if (view <= VIEW_EXTERNAL)
		return view == VIEW_HOST ? HOST_VIEW_NAME : OUTSIDE_VIEW_NAME;
	return env->views.name(env->views.context, view);
}

int env_view_of_call(const struct env *env, struct call *call, uint32_t *view)
{
	const char *name = call_argument(call, "vdns");
	struct error error;

	*view = VIEW_HOST;
	if (!name || !env_find_view(env, name, view, &error))
		return 0;
	call_fail(call, "%s", error.text);
	return -EINVAL;
}

static void visit(struct node *node, void *page)
{
	const struct listing *listing = ((struct page *)page)->context;
	struct host_ref host;

	if (node_view(node) != listing->view)
		return;
	listing->describe(listing->self, node, page);
	for (size_t at = 0; listing->store && !((struct page *)page)->is_full &&
			    host_index_next(&listing->store->hosts, node, &at, &host);) {
		if (page_takes_item(page))
			listing->describe_host(&host, node, ((struct page *)page)->rows);
	}
}

static bool scan_store(struct page *page, uint64_t *cursor)
{
	return node_map_scan(((struct listing *)page->context)->nodes, cursor, 1, visit, page);
}

static bool scan_more(struct page *page, uint64_t *cursor)
{
	return node_map_scan(((struct listing *)page->context)->more, cursor, 1, visit, page);
}

static bool scan_name(struct page *page, uint64_t *cursor UNUSED)
{
	const struct listing *listing = page->context;
	struct node *node = node_map_find(listing->nodes, listing->view, listing->name);

	if (!node && listing->more)
		node = node_map_find(listing->more, listing->view, listing->name);
	if (node)
		visit(node, page);
	return false;
}

/* In a server's view a name may be relative, or an address, as in `record add`. */
static int read_name(const struct env *env, uint32_t view, const char *text,
		     uint8_t name[DNS_NAME_MAX], struct error *error)
{
	struct next_server next;

	if (view_next_server(&(struct question){ .store = &env->store, .view = view }, &next) &&
	    env->views.parse_relative(text, next.domain, name))
		return 0;
	return name_parse(text, NAME_ROOT, name, error);
}

void list_nodes(const struct env *env, struct call *call, const struct node_map *more,
		node_describe_fn *describe, host_describe_fn *describe_host)
{
	struct listing listing = { .describe = describe,
				   .describe_host = describe_host,
				   .self = call_self(call),
				   .nodes = &env->store.nodes,
				   .more = more };
	struct page page = { .context = &listing };
	const char *text = call_argument(call, "name");
	uint64_t cursor;
	struct error error;

	if (env_view_of_call(env, call, &listing.view))
		return;
	if (text && read_name(env, listing.view, text, listing.name, &error)) {
		call_fail(call, "%s", error.text);
		return;
	}
	page.rows = json_object_new_array();
	if (text) {
		struct host_ref host = store_find_host(&env->store, listing.view, listing.name);

		if (host.list && describe_host)
			describe_host(
				&host,
				store_find(&env->store, listing.view, name_parent(listing.name)),
				page.rows);
		cursor = page_scan(&page, call_cursor(call), scan_name, NULL);
	} else {
		listing.store = describe_host ? &env->store : NULL;
		cursor = page_scan(&page, call_cursor(call), scan_store, more ? scan_more : NULL);
	}
	call_succeed_page(call, page.rows, cursor);
}

void claim_add_lines(const struct node *node, const struct claim *claim, string_vector *lines)
{
	struct node_name name = node_name(node);

	claim_for_each (rrset, claim) {
		rrset_for_each (rdata, rrset) {
			struct record record = rrset_record(name.wire, rrset, rdata);

			if (rrset->active && !is_next_server(claim, rrset))
				vector_push(lines, record_text(&record));
		}
	}
}

void hosts_add_lines(const struct store *store, const struct node *parent, string_vector *lines)
{
	uint8_t name[DNS_NAME_MAX];
	struct single_rrset room;
	struct host_ref host;

	for (size_t at = 0; host_index_next(&store->hosts, parent, &at, &host);) {
		const struct rrset *rrset = host_ref_rrset(&host, &room);
		struct record record = rrset_record(name, rrset, rrset_first(rrset));

		host_ref_name(&host, name);
		vector_push(lines, record_text(&record));
	}
}
