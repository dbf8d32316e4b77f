/* `cache` and `upstream`. */
#include "core/resolver/forwarding.h"

#include "core/listing.h"
#include "core/page.h"
#include "lib/base/text.h"
#include "lib/control/ask.h"
#include "lib/control/print.h"

#define CLUSTER_ZONES "(cluster)"

struct listing {
	const struct cache *cache;
	const uint8_t *name;
	uint32_t view;
	uint64_t now_ms;
};

static int read_name(struct call *call, uint8_t name[DNS_NAME_MAX])
{
	const char *text = call_argument(call, "name");
	struct error error;

	if (!name_parse(text ? suffix_name_text(text) : ".", NAME_ROOT, name, &error))
		return 0;
	call_fail(call, "%s", error.text);
	return -EINVAL;
}

static void describe(struct hash_member *member, void *context)
{
	const struct cached *entry = container_of(member, struct cached, member);
	struct page *page = context;
	const struct listing *listing = page->context;
	bool is_fresh = cached_is_fresh(entry, listing->now_ms);
	json_object *item, *data;

	if (entry->key.view != listing->view || !name_is_within(entry->key.name, listing->name) ||
	    !page_takes_item(page))
		return;
	item = json_append_object(page->rows);
	json_set_text(item, "name", name_text(entry->key.name).text);
	json_set_text(item, "type", type_text(entry->key.type).text);
	json_set_number(item, "view", entry->key.view);
	json_set_bool(item, "dnssec_ok", entry->key.dnssec_ok);
	json_set_bool(item, "checking_disabled", entry->key.checking_disabled);
	json_set_text(item, "rcode", rcode_text(entry->response.rcode));
	json_set_number(item, "ttl", is_fresh ? (entry->expires_ms - listing->now_ms) / 1000 : 0);
	json_set_text(item, "state", !is_fresh ? "stale" : entry->is_protected ? "hot" : "new");
	data = json_set_array(item, "data");
	vector_for_each (record, &entry->response.sections[SECTION_ANSWER]) {
		AUTO_FREE char *text = rdata_text(record->type, record->rdata, record->length);

		json_append_text(data, text);
	}
}

static bool scan_cache(struct page *page, uint64_t *cursor)
{
	const struct listing *listing = page->context;

	return hashmap_scan(&listing->cache->entries, cursor, 1, describe, page);
}

static void show_cache(void *self, struct call *call)
{
	const struct forwarding *forwarding = self;
	uint64_t cursor = call_cursor(call);
	uint8_t name[DNS_NAME_MAX];
	struct listing listing = { forwarding->cache, name, VIEW_HOST,
				   timers_now(forwarding->cache->timers) };
	struct page page = { .context = &listing };

	if (read_name(call, name) || env_view_of_call(forwarding->env, call, &listing.view))
		return;
	page.rows = json_object_new_array();
	cursor = page_scan(&page, cursor, scan_cache, NULL);
	call_succeed_page(call, page.rows, cursor);
}

struct flush_call {
	struct env *env;
	struct call *call;
	size_t removed;
};

static void on_kernel_flushed(void *context)
{
	AUTO_FREE struct flush_call *flush = context;
	json_object *result = json_object_new_object();

	json_set_number(result, "removed", flush->removed);
	call_succeed(flush->call, result);
}

static void on_flushed(void *flush)
{
	env_await_kernel(((struct flush_call *)flush)->env, on_kernel_flushed, flush);
}

static void flush_cache(void *self, struct call *call)
{
	const struct forwarding *forwarding = self;
	struct flush_scope scope = { 0 };
	struct flush_call *flush;

	if (read_name(call, scope.name))
		return;
	flush = xmemdup(&(struct flush_call){ .env = forwarding->env, .call = call },
			sizeof(*flush));
	scope.removed = &flush->removed;
	fetcher_flush(&forwarding->resolver->recursion.fetcher, &scope,
		      (struct callback){ on_flushed, flush });
}

static void print_removed(json_object *result)
{
	uint64_t count = json_get_number(result, "removed");

	/* An earlier release's daemon does not count them. */
	if (result)
		printf("removed %llu cached answer%s\n", (unsigned long long)count,
		       count == 1 ? "" : "s");
}

static void describe_upstreams(const struct forwarder *forwarder, const char *zone_label,
			       json_object *rows)
{
	vector_for_each (zone, &forwarder->zones) {
		for (size_t i = 0; i < zone->spec->upstreams.count; i++) {
			const struct upstream *upstream = zone->upstreams[i];
			json_object *row = json_append_object(rows);

			json_set_text(row, "zone",
				      zone_label ? zone_label : name_text(zone->spec->zone).text);
			json_set_text(row, "upstream", upstream_text(&upstream->spec).text);
			json_set_text(row, "policy", policy_text(zone->spec->policy));
			json_set_text(row, "state", upstream_state(upstream));
			json_set_number(row, "queries", upstream->queries);
			json_set_number(row, "failures", upstream->failures);
			json_set_number(row, "round_trip_us", upstream->round_trip_us);
			json_set_text(row, "last_failure",
				      *upstream->last_failure ? upstream->last_failure : NULL);
		}
	}
}

static void show_upstreams(void *self, struct call *call)
{
	const struct forwarding *forwarding = self;
	json_object *rows = json_object_new_array();

	describe_upstreams(forwarding->forwarder, NULL, rows);
	describe_upstreams(forwarding->cluster_forwarder, CLUSTER_ZONES, rows);
	call_succeed(call, rows);
}

/* A server that is asked for the cluster's zones and for the root has one row, if both agree. */
static bool merge_upstream(json_object *root, json_object *cluster)
{
	if (!text_equal(json_get_text(root, "zone"), ".") ||
	    !text_equal(json_get_text(cluster, "zone"), CLUSTER_ZONES))
		return false;
	for (const char *const *key = TEXTS("upstream", "policy", "state"); *key; key++) {
		if (!text_equal(json_get_text(root, *key), json_get_text(cluster, *key)))
			return false;
	}
	json_set_text(root, "zone", CLUSTER_ZONES " .");
	if (json_get_number(cluster, "queries") > json_get_number(root, "queries"))
		json_share(root, "round_trip_us", json_get(cluster, "round_trip_us"));
	for (const char *const *key = TEXTS("queries", "failures"); *key; key++)
		json_set_number(root, *key,
				json_get_number(root, *key) + json_get_number(cluster, *key));
	if (!json_get(root, "last_failure"))
		json_share(root, "last_failure", json_get(cluster, "last_failure"));
	return true;
}

static void print_upstreams(json_object *upstreams)
{
	AUTO_PUT json_object *rows = json_object_new_array();

	json_for_each (upstream, upstreams) {
		bool is_merged = false;

		json_for_each (row, rows)
			is_merged = is_merged || merge_upstream(row, upstream);
		if (!is_merged)
			json_append_shared(rows, upstream);
	}
	print_table(rows, "upstream",
		    TEXTS("zone", "upstream", "policy", "state", "queries", "failures",
			  "round_trip_us", "last_failure"));
}

static void print_entries(json_object *entries)
{
	json_for_each (entry, entries) {
		json_object *data = json_get(entry, "data");
		size_t count = json_length(data);
		const char *last =
			count ? json_text(json_object_array_get_idx(data, count - 1)) : "-";
		AUTO_FREE char *summary =
			count > 1 ? xformat("%s (and %zu more)", last, count - 1) : xstrdup(last);
		static const char *const flags[] = { "-", "DO", "CD", "DO CD" };

		json_set_text(entry, "answer", summary);
		json_set_text(entry, "flags",
			      flags[json_get_bool(entry, "dnssec_ok") +
				    2 * json_get_bool(entry, "checking_disabled")]);
	}
	print_table(entries, "cache",
		    TEXTS("name", "type", "flags", "ttl", "state", "rcode", "answer"));
}

static const struct term cache_terms[] = {
	{ "NAME", "Only this name and the names below it (default all)" },
	{ "vdns", "Only the answers that are cached for this virtual DNS server" },
	{ 0 },
};

const struct command forwarding_commands[] = {
	{ "cache show", "[NAME] [vdns NAME]", "List the cached answers",
	  .examples = TEXTS("cache show example.com"),
	  .summary = "List or flush the cached answers of upstream servers", .terms = cache_terms,
	  .run = show_cache, .client = ask_daemon_for_names, .print = print_entries },
	{ "cache flush", "[NAME]", "Remove cached answers, from the kernel too, and say how many",
	  .examples = TEXTS("cache flush example.com"), .run = flush_cache, .changes_state = true,
	  .print = print_removed },
	{ "upstream show", "",
	  "List the upstream servers of each zone, with their health and counters",
	  .examples = TEXTS("upstream show"),
	  .summary = "Show the servers that queries are forwarded to", .run = show_upstreams,
	  .page = PAGE_ANYONE, .print = print_upstreams },
	{ 0 },
};
