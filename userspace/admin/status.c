/* `status`, and the metrics of the daemon as a whole. */
#include <unistd.h>

#include "core/env.h"
#include "lib/base/clock.h"
#include "lib/base/log_queue.h"
#include "lib/control/print.h"

struct source_stats {
	uint64_t stale_seconds, objects, problems, failures;
};

static void show_status(void *self, struct call *call)
{
	const struct env *env = self;
	json_object *status = json_object_new_object(), *loop;

	json_set_text(status, "version", WIREDNS_VERSION);
	json_set_number(status, "pid", (uint64_t)getpid());
	json_set_number(status, "uptime_seconds", (clock_now_ms() - env->started_ms) / 1000);
	json_set_number(status, "records", env->store.record_count);
	json_set_number(status, "zones", env->store.zone_count);
	loop = json_set_object(status, "loop");
	json_set_number(loop, "longest_stall_us", env->stalls.longest_us);
	json_set_number(loop, "longest_work_us", env->stalls.longest_work_us);
	env_for_each (env, status, status)
		;
	call_succeed(call, status);
}

/* Any section may have some. */
static void move_watches(json_object *to, json_object *section)
{
	AUTO_PUT json_object *rows = take_rows(section, "watches");

	if (!json_object_is_type(section, json_type_object))
		return;
	json_for_each (row, rows)
		json_append_shared(to, row);
	json_object_object_foreach (section, key, inner) {
		(void)key;
		move_watches(to, inner);
	}
}

static void print_status(json_object *status)
{
	json_object *watches = json_object_new_array();
	json_object *files = take_rows(status, "files");
	json_object *skipped = take_rows(status, "skipped_files");
	json_object *causes = take_rows(json_get(status, "node"), "causes");
	json_object *leases = take_rows(json_get(status, "vdns"), "leases");

	move_watches(watches, status);
	print_tree(status, "status");
	print_rows(causes, "status.causes", TEXTS("pods", "state", "pod", "because"));
	print_rows(watches, "status.watches",
		   TEXTS("name", "state", "age_seconds", "objects", "lists", "events", "error"));
	print_rows(files, "status.files", TEXTS("path", "state", "problem_count"));
	print_rows(skipped, "status.skipped_files", TEXTS("skipped", "because"));
	print_rows(leases, "status.leases", TEXTS("path", "leases", "without_mac", "error"));
}

static void count_one(void *env UNUSED, struct samples *samples)
{
	sample(samples, NULL, 1);
}

static void count_ready(void *env, struct samples *samples)
{
	AUTO_STRINGS string_vector notes = { 0 };
	struct error why;

	sample(samples, NULL, !env_check_ready(env, &notes, &why));
}

static void from_store(void *env, struct samples *samples)
{
	sample_field(samples, NULL, &((struct env *)env)->store);
}

static void from_stalls(void *env, struct samples *samples)
{
	sample_field(samples, NULL, &((struct env *)env)->stalls);
}

/* A watch's name starts with its kind. */
static void from_watches(void *env, struct samples *samples)
{
	watch_statuses watches = { 0 };

	env_for_each ((struct env *)env, watches, &watches)
		;
	vector_for_each (watch, &watches) {
		*strchrnul(watch->name, ' ') = '\0';
		sample_field(samples, watch->name,
			     &(struct source_stats){ watch_age_seconds(&watch->report),
						     watch->report.objects, watch->problem_count,
						     watch->report.failures });
	}
	watch_statuses_free(&watches);
}

/* By the whole name, since an alert has to say which it is. */
static void from_unread_watches(void *env, struct samples *samples)
{
	watch_statuses watches = { 0 };

	env_for_each ((struct env *)env, watches, &watches)
		;
	vector_for_each (watch, &watches)
		sample(samples, watch->name, !watch->report.has_synced);
	watch_statuses_free(&watches);
}

static void count_dropped_lines(void *env UNUSED, struct samples *samples)
{
	sample(samples, NULL, log_queue_dropped());
}

#define SOURCE(field) from_watches, METRIC_FIELD(struct source_stats, field), .label = "source"

static const struct metric metrics[] = {
	{ "build_info", "Always 1.", count_one, .fixed_label = { "version", WIREDNS_VERSION } },
	{ "ready", "1 if /readyz reports that the daemon is ready.", .collect = count_ready },
	{ "records", "Records served.", from_store, METRIC_FIELD(struct store, record_count) },
	{ "loop_longest_stall_seconds", "The longest that the answering loop kept events waiting.",
	  from_stalls, METRIC_FIELD(struct stalls, longest_us), .divisor = 1000000 },
	{ "loop_longest_work_seconds",
	  "The most CPU time that one turn of the answering loop took.", from_stalls,
	  METRIC_FIELD(struct stalls, longest_work_us), .divisor = 1000000 },
	{ "log_lines_dropped_total", "Log lines that standard error's reader did not take.",
	  .collect = count_dropped_lines },
	{ "source_never_read", "1 until the source has been read whole for the first time.",
	  from_unread_watches, .label = "source", .takes_highest = true },
	{ "source_stale_seconds",
	  "How long the source has been out of date; 0 while it is current.", SOURCE(stale_seconds),
	  .takes_highest = true },
	{ "source_objects", "Objects that the source has.", SOURCE(objects) },
	{ "source_problems", "Objects of the source that cannot be read.", SOURCE(problems) },
	{ "source_failures_total", "Failed requests to the source.", SOURCE(failures) },
	{ 0 },
};

static const struct command commands[] = {
	{ "status", "",
	  "Show the daemon's addresses, whether the kernel answers, and the state of "
	  "each source of names",
	  .examples = TEXTS("status", "-p status"), .summary = "Show how the daemon is doing",
	  .run = show_status, .page = PAGE_ANYONE, .print = print_status },
	{ 0 },
};

const struct component status_component = {
	.commands = commands,
	.metrics = metrics,
	.public_keys =
		(const struct public_keys[]){
			{ "status", "version pid uptime_seconds records zones" }, { 0 } },
};
