#include "admin/metrics.h"

#include <event2/buffer.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/control/print.h"

/* Backwards, so that the kernel's counters come before the daemon's. */
static void collect(const struct env *env, bool only_stats, struct samples *samples)
{
	for (size_t i = env->instances.count; i--;)
		samples_collect(samples, env->instances.items[i].component->metrics,
				env->instances.items[i].self, only_stats);
}

void metrics_collect(const struct env *env, struct samples *samples)
{
	collect(env, false, samples);
}

static int compare_texts(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int by_series(const void *a, const void *b)
{
	const struct sample *left = a, *right = b;
	int order = strcmp(left->metric->name, right->metric->name);

	if (!order)
		order = compare_texts(left->metric->fixed_label.value,
				      right->metric->fixed_label.value);
	return order ? order : compare_texts(left->label_value, right->label_value);
}

/* `bound` is a bucket's, or NULL. */
static void write_line(struct evbuffer *body, const struct sample *each, const char *suffix,
		       const char *bound, double value)
{
	const struct metric *metric = each->metric;
	const char *const labels[][2] = { { metric->fixed_label.name, metric->fixed_label.value },
					  { metric->label, each->label_value },
					  { "le", bound } };
	size_t written = 0;

	evbuffer_add_printf(body, "wiredns_%s%s", metric->name, suffix);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		AUTO_FREE char *printable = labels[i][1] ? text_printable(labels[i][1]) : NULL;

		if (!printable)
			continue;
		evbuffer_add_printf(body, "%c%s=\"", written++ ? ',' : '{', labels[i][0]);
		for (const char *at = printable; *at; at++)
			evbuffer_add_printf(body, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
		evbuffer_add_printf(body, "\"");
	}
	evbuffer_add_printf(body, "%s %.15g\n", written ? "}" : "", value);
}

static void write_histogram(struct evbuffer *body, const struct sample *each)
{
	uint64_t count = 0;

	for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		char bound[16] = "+Inf";

		if (bucket < HISTOGRAM_BUCKETS - 1)
			snprintf(bound, sizeof(bound), "%g",
				 (double)histogram_bound_ns(bucket) / 1e9);
		count += each->histogram->counts[bucket];
		write_line(body, each, "_bucket", bound, (double)count);
	}
	write_line(body, each, "_sum", NULL, (double)each->histogram->sum_ns / 1e9);
	write_line(body, each, "_count", NULL, (double)count);
}

static const char *type_of(const struct metric *metric)
{
	if (metric->is_histogram)
		return "histogram";
	return text_ends_with(metric->name, "_total") ? "counter" : "gauge";
}

char *metrics_render(struct samples *samples)
{
	struct evbuffer *body = must(evbuffer_new());
	const char *family = NULL;
	char *text;

	vector_sort(&samples->all, by_series);
	vector_for_each (each, &samples->all) {
		const struct metric *metric = each->metric;
		struct sample *next = each + 1;

		if (!text_equal(family, metric->name))
			evbuffer_add_printf(body, "# HELP wiredns_%s %s\n# TYPE wiredns_%s %s\n",
					    metric->name, metric->help, metric->name,
					    type_of(metric));
		family = metric->name;
		if (each->histogram)
			write_histogram(body, each);
		else if (next < samples->all.items + samples->all.count && !by_series(each, next))
			next->value += each->value;
		else
			write_line(body, each, "", NULL,
				   (double)each->value / (metric->divisor ? metric->divisor : 1));
	}
	text = xzalloc(evbuffer_get_length(body) + 1);
	evbuffer_remove(body, text, evbuffer_get_length(body));
	evbuffer_free(body);
	return text;
}

/* The path has dots between its keys. */
static void set_at(json_object *object, char *path, uint64_t value)
{
	const char *key = strsep(&path, ".");

	if (path)
		set_at(json_get(object, key) ? json_get(object, key) : json_set_object(object, key),
		       path, value);
	else
		json_set_number(object, key, value);
}

static void show_stats(void *env, struct call *call)
{
	struct samples samples = { 0 };
	json_object *stats;

	collect(env, true, &samples);
	if (*samples.error.text) {
		call_fail(call, "%s", samples.error.text);
	} else {
		stats = json_object_new_object();
		vector_for_each (each, &samples.all) {
			AUTO_FREE char *path = xformat(each->label_value ? "%s.%s" : "%s",
						       each->metric->stat, each->label_value);

			set_at(stats, path, each->value);
		}
		call_succeed(call, stats);
	}
	samples_free(&samples);
}

static void print_stats(json_object *stats)
{
	json_object *passed = json_get(json_get(stats, "kernel"), "passed");

	/* Most reasons never occur, and would hide those that do. */
	if (json_object_is_type(passed, json_type_object)) {
		json_object_object_foreach (passed, reason, count) {
			if (!json_object_get_uint64(count))
				json_object_object_del(passed, reason);
		}
	}
	print_tree(stats, "stats");
}

static const struct command commands[] = {
	{ "stats show", "",
	  "Count the queries that were answered, and those that the kernel passed on, "
	  "by reason",
	  .examples = TEXTS("stats show", "-j stats show"), .summary = "Show the counters",
	  .run = show_stats, .page = PAGE_ANYONE, .print = print_stats },
	{ 0 },
};

const struct component stats_component = {
	.commands = commands,
	/* /metrics has them all. */
	.public_keys = (const struct public_keys[]){ { "stats", "*" }, { 0 } },
};
