/* --dnstap: a reader of the tracer's that never leaves. */
#include <limits.h>
#include <sys/un.h>
#include <unistd.h>

#include "admin/dnstap/message.h"
#include "admin/dnstap/output.h"
#include "admin/trace/component.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/host/privileges.h"

#define SOCKET_SCHEME "unix://"
#define FILE_SIZE_MIN (64 << 10)

struct dnstap {
	struct env *env;
	char *path; /* NULL: it is off */
	bool is_socket;
	uint64_t file_max;

	char host_name[HOST_NAME_MAX + 1];
	struct dnstap_output *output;
	struct reader *reader;
	byte_vector frames; /* of the last query */
	uint64_t dropped;
	bool has_warned;
};

struct dnstap_stats {
	uint64_t is_down, written, dropped;
};

static void on_query(void *self, const struct query_event *event)
{
	struct dnstap *dnstap = self;
	const char *node_name = dnstap->env->node_name;

	dnstap->frames.count = 0;
	dnstap_encode(&dnstap->frames, event, node_name ? node_name : dnstap->host_name);
	dnstap->dropped += !dnstap_output_add(dnstap->output, &dnstap->frames);
	if (!dnstap->has_warned && (dnstap->dropped || dnstap->reader->dropped)) {
		log_warning("dnstap cannot keep up, and leaves queries out: wirednsctl status "
			    "counts them");
		dnstap->has_warned = true;
	}
}

static int configure(void *self, struct error *error UNUSED)
{
	struct dnstap *dnstap = self;

	/* A reader's socket is usually another user's, and may not be there yet. */
	if (dnstap->path)
		dnstap->env->capabilities |= CAPABILITY(CAP_DAC_OVERRIDE);
	return 0;
}

static void start(void *self)
{
	struct dnstap *dnstap = self;

	if (!dnstap->path)
		return;
	gethostname(dnstap->host_name, sizeof(dnstap->host_name) - 1);
	dnstap->output = dnstap_output_start(dnstap->path, dnstap->is_socket, dnstap->file_max);
	dnstap->reader =
		must(tracer_add_reader(tracer_of(dnstap->env), &(struct trace_filter){ 0 }, false));
	dnstap->reader->sink = (struct trace_sink){ on_query, dnstap };
}

static void stop(void *self)
{
	struct dnstap *dnstap = self;

	if (!dnstap->output)
		return;
	tracer_drain(tracer_of(dnstap->env));
	tracer_remove_reader(tracer_of(dnstap->env), dnstap->reader);
	dnstap_output_stop(dnstap->output);
	dnstap->output = NULL;
	vector_free(&dnstap->frames);
}

static void close_dnstap(void *self)
{
	free(((struct dnstap *)self)->path);
}

static struct dnstap_stats read_stats(const struct dnstap *dnstap, struct dnstap_report *report)
{
	if (!dnstap->output)
		return (struct dnstap_stats){ 0 };
	tracer_drain(tracer_of(dnstap->env));
	*report = dnstap_output_report(dnstap->output);
	return (struct dnstap_stats){ !report->is_up, report->written,
				      dnstap->dropped + dnstap->reader->dropped };
}

static void describe(void *self, json_object *status)
{
	const struct dnstap *dnstap = self;
	struct dnstap_report report = { 0 };
	struct dnstap_stats stats = read_stats(dnstap, &report);
	json_object *out;

	if (!dnstap->output)
		return;
	out = json_set_object(status, "dnstap");
	json_set_text(out, "path", dnstap->path);
	json_set_text(out, "state", stats.is_down ? "down" : "up");
	json_set_text(out, "error", *report.error.text ? report.error.text : NULL);
	json_set_number(out, "messages", stats.written);
	json_set_number(out, "dropped_queries", stats.dropped);
}

static void from_stats(void *self, struct samples *samples)
{
	struct dnstap_stats stats = read_stats(self, &(struct dnstap_report){ 0 });

	sample_field(samples, NULL, &stats);
}

#define STAT(field) from_stats, METRIC_FIELD(struct dnstap_stats, field)

static const struct metric metrics[] = {
	{ "dnstap_down", "1 while the socket or file of --dnstap cannot be written.",
	  STAT(is_down) },
	{ "dnstap_messages_total", "Queries and replies that were written to --dnstap.",
	  STAT(written) },
	{ "dnstap_dropped_queries_total",
	  "Queries that were left out of --dnstap, with their replies.", STAT(dropped) },
	{ 0 },
};

static int set_path(void *self, const char *value, struct error *error)
{
	struct dnstap *dnstap = self;
	bool has_scheme = !strncmp(value, SOCKET_SCHEME, strlen(SOCKET_SCHEME));
	const char *path = has_scheme ? value + strlen(SOCKET_SCHEME) : value;

	dnstap->is_socket = has_scheme || text_ends_with(path, ".sock");
	if (!*path || strstr(path, "://"))
		return error_set(error, "\"%s\" is not the path of a Unix socket or a file", value);
	if (dnstap->is_socket && strlen(path) >= sizeof((struct sockaddr_un){ 0 }.sun_path))
		return error_set(error, "%s is too long for a socket's path", path);
	return setting_replace(&dnstap->path, path);
}

static int set_file_size(void *self, const char *value, struct error *error)
{
	uint64_t *bytes = &((struct dnstap *)self)->file_max;

	if (text_to_size(value, bytes, error))
		return -EINVAL;
	return *bytes < FILE_SIZE_MIN
		       ? error_set(error, "%s is less than %dK", value, FILE_SIZE_MIN >> 10)
		       : 0;
}

static const struct setting settings[] = {
	{ "dnstap", "PATH",
	  "Log every query and reply in dnstap format, to this Unix socket or file",
	  .set = set_path },
	{ "dnstap-file-size", "SIZE", "The size at which the --dnstap file is rotated to PATH.1",
	  "100M", .set = set_file_size },
	{ 0 },
};

const struct component dnstap_component = {
	.size = sizeof(struct dnstap),
	.settings = settings,
	.metrics = metrics,
	.configure = configure,
	.start = start,
	.stop = stop,
	.close = close_dnstap,
	.status = describe,
};
