/* `stats` and `status`. */
#include "daemon/daemon.h"

#include <unistd.h>

#include "base/clock.h"

static const char *const reason_names[REASON_COUNT] = {
#define X(id, name) [REASON_##id] = (name),
	REASONS(X)
#undef X
};

static void add_kernel_counters(json_object *out, const struct counters *counters)
{
	json_object *passed;

	json_set_number(out, "answered", counters->frames[REASON_NONE]);
	passed = json_set_object(out, "passed");
	for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
		json_set_number(passed, reason_names[reason], counters->frames[reason]);
	json_set_number(out, "to_ring", counters->ringed);
}

static void add_daemon_counters(json_object *out, const struct resolver_stats *stats)
{
	json_set_number(out, "answered", stats->answered);
	json_set_number(out, "forwarded", stats->forwarded);
	json_set_number(out, "forwarded_to_cluster_dns", stats->forwarded_to_peers);
	json_set_number(out, "forward_failed", stats->forward_failed);
	json_set_number(out, "refused", stats->refused);
	json_set_number(out, "malformed", stats->malformed);
	json_set_number(out, "truncated", stats->truncated);
}

void command_stats_show(void *context, struct call *call)
{
	const struct daemon *daemon = context;
	const struct programs *programs = datapath_programs(daemon->datapath);
	struct counters counters = { 0 };
	int err = programs ? programs_read_counters(programs, &counters) : 0;
	json_object *out;

	if (err) {
		call_fail(call, "cannot read the kernel's counters: %s", strerror(-err));
		return;
	}
	out = json_object_new_object();
	add_kernel_counters(json_set_object(out, "kernel"), &counters);
	add_daemon_counters(json_set_object(out, "daemon"), resolver_stats(daemon->resolver));
	call_succeed(call, out);
}

static void add_endpoints(json_object *out, const char *key, const endpoint_vector *endpoints)
{
	json_object *list = json_set_array(out, key);

	vector_for_each (endpoint, endpoints)
		json_append_text(list, endpoint_text(endpoint).text);
}

static void add_table(json_object *out, const struct daemon *daemon)
{
	struct publisher_stats stats = publisher_stats(datapath_publisher(daemon->datapath));

	json_set_number(out, "names", stats.names);
	json_set_number(out, "withheld", stats.withheld);
	json_set_number(out, "pending", stats.pending);
	json_set_number(out, "bytes", stats.memory);
	json_set_number(out, "bytes_in_records", stats.memory_used);
	json_set_number(out, "bytes_max", daemon->config->table_memory);
	json_set_number(out, "rebuilds", stats.rebuilds);
}

static void add_kernel(json_object *out, const struct daemon *daemon)
{
	const struct programs *programs = datapath_programs(daemon->datapath);
	const char *failure = datapath_failure(daemon->datapath);
	size_t attached = 0;

	json_set_text(out, "state", programs ? "on" : failure ? "failed" : "off");
	json_set_text(out, "error", failure);
	if (!programs)
		return;
	vector_for_each (state, datapath_links(daemon->datapath))
		attached += state->hook != HOOK_NONE;
	json_set_number(out, "links", attached);
	json_set_number(out, "links_failed", datapath_links(daemon->datapath)->count - attached);
	json_set_text(out, "pin_dir", programs->pins.is_private ? NULL : programs->pins.name);
	json_set_number(out, "layout", LAYOUT_VERSION);
	add_table(json_set_object(out, "table"), daemon);
}

static void add_state(json_object *out, const struct records *records)
{
	json_object *problems;

	json_set_text(out, "dir", records->state.path);
	problems = json_set_array(out, "problems");
	vector_for_each (message, &added_problems(records->added)->messages)
		json_append_text(problems, *message);
}

static void add_cluster(json_object *out, const struct daemon *daemon)
{
	const struct api_source *api = daemon->records.api;

	json_set_text(out, "domain", name_text(daemon->config->cluster.domain).text);
	add_endpoints(out, "dns", &daemon->cluster_dns);
	json_object_object_add(out, "api", api ? api_source_status(api) : NULL);
}

void command_status(void *context, struct call *call)
{
	const struct daemon *daemon = context;
	json_object *out = json_object_new_object();

	json_set_text(out, "version", WIREDNS_VERSION);
	json_set_number(out, "pid", (uint64_t)getpid());
	json_set_number(out, "uptime_seconds", (clock_now_ms() - daemon->started_ms) / 1000);
	add_endpoints(out, "listen", &daemon->config->addresses.listen);
	add_endpoints(out, "intercept", &daemon->config->addresses.intercept);
	add_endpoints(out, "upstreams", &daemon->upstreams);
	json_set_number(out, "records", daemon->records.store.record_count);
	json_set_number(out, "zones", daemon->records.store.zone_count);
	add_kernel(json_set_object(out, "kernel"), daemon);
	add_cluster(json_set_object(out, "cluster"), daemon);
	add_state(json_set_object(out, "state"), &daemon->records);
	json_object_object_add(out, "files", files_status(daemon->records.files));
	call_succeed(call, out);
}
