#include "datapath/status.h"

#include "core/resolver/query_metrics.h"
#include "datapath/datapath.h"

static const char *const reason_names[REASON_COUNT] = {
#define X(id, name) [REASON_##id] = (name),
	REASONS(X)
#undef X
};

const char *reason_name(enum reason reason)
{
	return reason < REASON_COUNT ? reason_names[reason] : NULL;
}

/* With nothing loaded, its counts and sizes are 0. */
struct kernel_stats {
	uint64_t has_failed, is_bypassed, links, links_failed, table_max;
	struct publisher_stats table;
};

uint64_t datapath_count_attached(const struct datapath *datapath)
{
	uint64_t count = 0;

	vector_for_each (state, &datapath->attach.links)
		count += state->hook != HOOK_NONE;
	return count;
}

static struct kernel_stats read_stats(const struct datapath *datapath)
{
	const struct publisher *publisher = datapath->publisher;
	struct kernel_stats stats = { .has_failed = !publisher && datapath->failure,
				      .is_bypassed = datapath_bypass(datapath) != 0 };

	if (!publisher)
		return stats;
	stats.links = datapath_count_attached(datapath);
	vector_for_each (state, &datapath->attach.links)
		stats.links_failed += state->error != NULL;
	stats.table = publisher_stats(publisher);
	stats.table_max = datapath->table.memory_max;
	return stats;
}

void datapath_describe(void *self, json_object *status)
{
	const struct datapath *datapath = self;
	const struct programs *programs = datapath->publisher ? &datapath->attach.programs : NULL;
	struct kernel_stats stats = read_stats(datapath);
	json_object *out;

	status_set_sockaddrs(status, "intercept", &datapath->env->intercept);
	out = json_set_object(status, "kernel");
	json_set_text(out, "state", programs ? "on" : stats.has_failed ? "failed" : "off");
	json_set_text(out, "error", datapath->failure);
	if (!programs)
		return;
	json_set_number(out, "links", stats.links);
	json_set_number(out, "links_failed", stats.links_failed);
	json_set_text(out, "tcp_error", miss_handler_tcp_failure(datapath->misses));
	json_set_text(out, "pin_dir", programs->pins.is_private ? NULL : programs->pins.name);
	json_set_number(out, "layout", LAYOUT_VERSION);
	out = json_set_object(out, "table");
	json_set_number(out, "names", stats.table.names);
	json_set_number(out, "cached_names", stats.table.cached);
	json_set_number(out, "demanded_names", stats.table.demanded);
	json_set_number(out, "withheld", stats.table.overflow);
	json_set_number(out, "pending", stats.table.pending);
	json_set_number(out, "bytes", stats.table.memory);
	json_set_number(out, "bytes_in_records", stats.table.memory_used);
	json_set_number(out, "bytes_max", stats.table_max);
	json_set_number(out, "rebuilds", stats.table.rebuilds);
}

const struct public_keys datapath_public_keys[] = {
	{ "status", "intercept" },
	{ "status.kernel", "state error links links_failed tcp_error pin_dir layout" },
	{ "status.kernel.table", "names cached_names demanded_names withheld pending bytes "
				 "bytes_in_records bytes_max rebuilds" },
	{ "link", "name ifindex attached hook method requested mtu error serves" },
	{ 0 },
};

static struct counters read_counters(const struct datapath *datapath, struct samples *samples)
{
	const struct programs *programs = datapath->publisher ? &datapath->attach.programs : NULL;
	struct counters counters = { 0 };
	int err = programs ? programs_read_counters(programs, &counters) : 0;

	if (err)
		error_format(&samples->error, -err, "cannot read the kernel's counters");
	else if (programs)
		counters.frames[REASON_NONE] -= programs->shared->checks;
	return counters;
}

/* For the first three rows. */
static void from_counters(void *self, struct samples *samples)
{
	struct counters counters = read_counters(self, samples);

	sample_row(samples, 0, NULL, counters.frames[REASON_NONE]);
	for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
		sample_row(samples, 1, reason_names[reason], counters.frames[reason]);
	sample_row(samples, 2, NULL, counters.ringed);
}

static void from_queries(void *self, struct samples *samples)
{
	struct datapath *datapath = self;

	if (datapath->publisher)
		programs_take_queries(&datapath->attach.programs, &datapath->queries);
	sample_queries(samples, &datapath->queries);
}

static void from_shadow(void *self, struct samples *samples)
{
	shadow_sample(((struct datapath *)self)->shadow, samples);
}

static void from_stats(void *self, struct samples *samples)
{
	struct kernel_stats stats = read_stats(self);

	sample_field(samples, NULL, &stats);
}

#define STAT(field) from_stats, METRIC_FIELD(struct kernel_stats, field)

const struct metric datapath_metrics[] = {
	{ "queries_answered_total", "Replies, by whether the kernel or the daemon gave them.",
	  from_counters, .stat = "kernel.answered", .fixed_label = { "by", "kernel" } },
	{ "kernel_passed_total", "Frames that the kernel did not answer, by reason.", from_counters,
	  .stat = "kernel.passed", .label = "reason" },
	{ "kernel_to_ring_total",
	  "Frames that the kernel handed to the daemon through the ring buffer.", from_counters,
	  .stat = "kernel.to_ring" },
	QUERY_METRICS(from_queries, "kernel"),
	{ "shadow_comparisons_total",
	  "Queries that shadow mode saw, by the result of the comparison.", from_shadow,
	  .label = "result" },
	{ "shadow_differences",
	  "Questions for which wiredns and the cluster's DNS last gave different answers.",
	  .collect = from_shadow },
	{ "kernel_failed", "1 if the BPF programs could not be loaded.", STAT(has_failed) },
	{ "bypassed", "1 while all traffic bypasses wiredns.", STAT(is_bypassed) },
	{ "links_attached", "Links that wiredns is attached to.", STAT(links) },
	{ "links_failed", "Links that wiredns failed to attach to.", STAT(links_failed) },
	{ "table_names", "Names in the kernel's table.", STAT(table.names) },
	{ "table_withheld_names",
	  "Names that did not fit in the kernel's table, so the daemon answers for them.",
	  STAT(table.overflow) },
	{ "table_demanded_names",
	  "Names that are in the kernel's table because clients asked for them.",
	  STAT(table.demanded) },
	{ "table_demanded_bytes",
	  "Memory for the names that clients asked for, in the kernel's table and in the daemon.",
	  STAT(table.demand_memory) },
	{ "table_demand_refused_total",
	  "Queries whose names were not added to the kernel's table, for lack of room.",
	  STAT(table.demand_refused) },
	{ "table_bytes", "The size of the kernel's table.", STAT(table.memory) },
	{ "table_max_bytes", "The most that the kernel's table may take (--table-memory).",
	  STAT(table_max) },
	{ 0 },
};
