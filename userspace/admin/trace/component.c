/*
 * `trace` and `top`. The first call sets a reader up, and gives its cursor. Each later one takes
 * what has come since, and one with "end" removes it.
 */
#include "admin/trace/component.h"

#include <strings.h>

#include "admin/trace/client.h"
#include "core/listing.h"
#include "datapath/component.h"
#include "datapath/status.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "lib/dns/response.h"
#include "node/pod_lookup.h"

#define TOP_ROWS 10
#define TOP_ROWS_MAX 200
#define ANSWERS_SHOWN 8
#define FILTERS \
	"[client CIDR] [dev IFACE] [pod NAMESPACE/NAME] [view NAME] [name NAME] [rcode RCODE] " \
	"[count N]"

static int read_rcode(const char *text, unsigned *rcode, struct error *error)
{
	const char *names[DNS_YXDOMAIN + 2] = { 0 };
	int choice;

	for (unsigned i = 0; i <= DNS_YXDOMAIN; i++)
		names[i] = rcode_text(i);
	choice = text_to_choice(text, names, error);
	*rcode = (unsigned)choice;
	return choice < 0 ? choice : 0;
}

static int read_pod(const struct env *env, const char *name, struct trace_filter *filter,
		    struct error *error)
{
	struct found_pod pod;

	if (filter->ifindex)
		return error_set(error, "give dev or pod, not both");
	if (pod_lookup(env, name, &pod, error))
		return -EINVAL;
	if (!pod.link)
		return error_set(
			error,
			"the pod %s cannot be traced, since wiredns does not see its queries: %s",
			name, pod.service.why);
	filter->ifindex = pod.link->link.ifindex;
	return 0;
}

static int read_filter(const struct env *env, struct call *call, struct trace_filter *filter,
		       struct error *error)
{
	const char *client = call_argument(call, "client"), *dev = call_argument(call, "dev"),
		   *view = call_argument(call, "view"), *name = call_argument(call, "name"),
		   *rcode = call_argument(call, "rcode"), *pod = call_argument(call, "pod");

	*filter = (struct trace_filter){ .has_client = client,
					 .has_view = view,
					 .has_rcode = rcode,
					 .ifindex = dev ? if_nametoindex(dev) : 0 };
	if (client && prefix_parse(client, &filter->client, error))
		return error_wrap(error, "client");
	if (dev && !filter->ifindex)
		return error_set(error, "there is no interface %s on this host", dev);
	if (pod && read_pod(env, pod, filter, error))
		return -EINVAL;
	if (name && name_parse(name, NAME_ROOT, filter->name, error))
		return error_wrap(error, "name");
	if (rcode && read_rcode(rcode, &filter->rcode, error))
		return error_wrap(error, "rcode");
	return view ? env_find_view(env, view, &filter->view, error) : 0;
}

/* Returns NULL if it has failed the call. */
static struct reader *reader_of_call(struct tracer *tracer, struct call *call, bool only_counts)
{
	struct trace_filter filter;
	struct reader *reader = NULL;
	struct error error;

	if (call_cursor(call) && !(reader = tracer_find_reader(tracer, call_cursor(call))))
		call_fail(call,
			  "the trace has ended, because the daemon restarted or nobody read the "
			  "trace for %d s. Start it again",
			  READER_TIMEOUT_MS / 1000);
	else if (!reader && read_filter(tracer->env, call, &filter, &error))
		call_fail(call, "%s", error.text);
	else if (!reader && !(reader = tracer_add_reader(tracer, &filter, only_counts)))
		call_fail(
			call,
			"%d traces are running already, which is the limit. End one of them first",
			READERS_MAX);
	return reader;
}

static void finish_call(struct tracer *tracer, struct call *call, struct reader *reader,
			json_object *result)
{
	uint64_t cursor = call_argument(call, "end") ? 0 : reader->id;

	json_set_number(result, "dropped", reader->dropped);
	reader->dropped = 0;
	if (!cursor)
		tracer_remove_reader(tracer, reader);
	call_succeed_page(call, result, cursor);
}

static void describe_client(json_object *row, const struct env *env, const struct ip *ip,
			    uint32_t ifindex, uint32_t view)
{
	const struct host_link *link = host_find_link(watcher_host(env->watcher), ifindex);

	json_set_text(row, "client", ip_text(ip).text);
	json_set_text(row, "who", attach_find_client(&datapath_of(env)->attach, ifindex).name);
	json_set_text(row, "dev", link ? link->name : NULL);
	json_set_text(row, "view", env_view_name(env, view));
}

static void describe_reply(json_object *row, const struct query_event *event)
{
	json_object *answers = json_set_array(row, "answers");
	struct response response;

	json_set_text(row, "rcode",
		      event->reply_size ? rcode_text((unsigned)query_event_rcode(event)) : NULL);
	if (!event->reply_size || response_parse(&response, event->reply, event->reply_size))
		return;
	vector_for_each (record, &response.sections[SECTION_ANSWER]) {
		AUTO_FREE char *data = rdata_text(record->type, record->rdata, record->length);

		if (json_length(answers) == ANSWERS_SHOWN)
			break;
		json_append_text(answers, data);
	}
	response_free(&response);
}

static void set_hex(json_object *row, const char *key, const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *text = xzalloc(2 * size + 1);

	for (size_t i = 0; i < 2 * size; i++)
		text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	json_set_text(row, key, text);
}

static void describe(json_object *row, const struct env *env, const struct query_event *event,
		     bool with_wire)
{
	struct ip client = sockaddr_ip(&event->flow.client);
	struct query query;

	query_parse(&query, event->query, event->query_size);
	json_set_number(row, "time_us",
			clock_unix_us() - (clock_now_ns() - event->asked_ns) / 1000);
	describe_client(row, env, &client, event->flow.ifindex, event->view);
	json_set_number(row, "port", sockaddr_port(&event->flow.client));
	json_set_text(row, "server", sockaddr_text(&event->flow.server).text);
	json_set_text(row, "transport", event->flow.is_tcp ? "tcp" : "udp");
	json_set_text(row, "name", query.name_length ? name_text(query.name).text : NULL);
	json_set_text(row, "type", query.name_length ? type_text(query.type).text : NULL);
	describe_reply(row, event);
	json_set_text(row, "by", answerer_name(event->by));
	json_set_text(row, "upstream",
		      event->upstream.any.sa_family ? sockaddr_text(&event->upstream).text : NULL);
	json_set_text(row, "cause", *event->cause ? event->cause : NULL);
	json_set_text(row, "passed", reason_name(event->passed));
	json_set_number(row, "took_us", (event->answered_ns - event->asked_ns) / 1000);
	if (!with_wire)
		return;
	set_hex(row, "query", event->query, event->query_size);
	set_hex(row, "reply", event->reply, event->reply_size);
}

static void run_trace(void *self, struct call *call)
{
	struct tracer *tracer = self;
	struct reader *reader = reader_of_call(tracer, call, false);
	json_object *result, *rows;

	if (!reader)
		return;
	result = json_object_new_object();
	rows = json_set_array(result, "queries");
	for (struct queued_event *kept;
	     json_length(rows) < LISTING_PAGE && (kept = reader_take(reader)); free(kept))
		describe(json_append_object(rows), tracer->env, &kept->event,
			 call_argument(call, "pcap"));
	json_set_bool(result, "has_more", reader->backlog_bytes);
	finish_call(tracer, call, reader, result);
}

static const char *text_or_dash(json_object *row, const char *key)
{
	return json_get(row, key) ? json_get_text(row, key) : "-";
}

static void append_line(json_object *lines, const struct env *env, const struct query_event *event)
{
	AUTO_PUT json_object *row = json_object_new_object();
	AUTO_FREE char *line = NULL;

	describe(row, env, event, false);
	line = xformat("%s %s on %s in %s: %s %s %s %s by %s",
		       time_text((time_t)(json_get_number(row, "time_us") / 1000000), false).text,
		       text_or_dash(row, "client"), text_or_dash(row, "dev"),
		       text_or_dash(row, "view"), text_or_dash(row, "name"),
		       text_or_dash(row, "type"), text_or_dash(row, "rcode"),
		       json_format(json_get(row, "answers"), false), text_or_dash(row, "by"));
	json_append_text(lines, line);
}

int trace_list_recent(const struct env *env, json_object *lines, struct error *error)
{
	struct tracer *tracer = tracer_of(env);
	struct reader *reader = NULL;

	list_for_each (member, &tracer->readers) {
		if (container_of(member, struct reader, member)->keeps_recent)
			reader = tracer_find_reader(
				tracer, container_of(member, struct reader, member)->id);
	}
	if (reader) {
		list_for_each (member, &reader->backlog)
			append_line(lines, env,
				    &container_of(member, struct queued_event, member)->event);
		return 0;
	}
	reader = tracer_add_reader(tracer, &(struct trace_filter){ 0 }, false);
	if (!reader)
		return error_set(
			error,
			"%d traces are running already, which is the limit. End one of them first",
			READERS_MAX);
	reader->keeps_recent = true;
	json_append_text(lines, "The trace starts now: ask again to see the queries since.");
	return 0;
}

static void add_top(json_object *rows, const struct env *env, const struct topk *topk, size_t count,
		    bool of_clients)
{
	AUTO_VECTOR topk_entries top = { 0 };

	topk_top(topk, count, &top);
	vector_for_each (entry, &top) {
		const struct client_topk_key *client = (const void *)(*entry)->key;
		const struct name_topk_key *asked = (const void *)(*entry)->key;
		json_object *row = json_append_object(rows);

		json_set_number(row, "queries", (*entry)->count);
		if (of_clients) {
			describe_client(row, env, &client->ip, client->ifindex, client->view);
		} else {
			json_set_text(row, "name", name_text(asked->name).text);
			json_set_text(row, "view", env_view_name(env, asked->view));
		}
	}
}

static void run_top(void *self, struct call *call)
{
	struct tracer *tracer = self;
	const char *text = call_argument(call, "rows");
	uint64_t rows = TOP_ROWS;
	struct reader *reader;
	json_object *result;
	struct error error;

	if (text && text_to_number(text, TOP_ROWS_MAX, &rows, &error)) {
		call_fail(call, "rows: %s", error.text);
		return;
	}
	reader = reader_of_call(tracer, call, true);
	if (!reader)
		return;
	result = json_object_new_object();
	json_set_number(result, "milliseconds",
			(clock_now_ns() - reader->counted_since_ns) / NS_PER_MS);
	json_set_number(result, "queries", reader->queries);
	json_set_number(result, "kernel_hits", reader->kernel_hits);
	add_top(json_set_array(result, "clients"), tracer->env, &reader->clients, rows, true);
	add_top(json_set_array(result, "names"), tracer->env, &reader->names, rows, false);
	add_top(json_set_array(result, "nxdomains"), tracer->env, &reader->nxdomain_names, rows,
		false);
	reader_reset_counts(reader);
	finish_call(tracer, call, reader, result);
}

static const struct term terms[] = {
	{ "client", "Only queries from this address or subnet" },
	{ "dev", "Only queries that arrive on this interface" },
	{ "pod", "Only queries from this pod of the node. It cannot be combined with dev" },
	{ "view", "Only queries to this virtual DNS server; `@host` for the host's own view, or "
		  "`@outside` for outside clients" },
	{ "name", "Only queries for this name, or for names below it" },
	{ "rcode", "Only replies with this response code, such as NXDOMAIN or SERVFAIL" },
	{ "count", "Stop after N queries, for trace, or after N reports, for top. Without it, "
		   "stop with Ctrl-C" },
	{ "pcap", "Write the queries and replies to this capture file; `-` is standard output" },
	{ "rows", "How many rows each table has (default 10)" },
	{ 0 },
};

static const struct command commands[] = {
	{ "trace", FILTERS " [pcap FILE]", "Show each query as it is answered, and who answered it",
	  .examples = TEXTS("trace name cluster.local rcode NXDOMAIN",
			    "trace client 10.244.0.0/24 count 1000 pcap dns.pcap"),
	  .summary = "Show queries live, including those that the kernel answers", .terms = terms,
	  .run = run_trace, .page = PAGE_TRUSTED, .client = follow_trace, .is_live = true },
	{ "top", FILTERS " [rows N]",
	  "Show the busiest clients, names and missing names, every 2 seconds",
	  .examples = TEXTS("top", "top rcode SERVFAIL rows 20"),
	  .summary = "Show the busiest clients and names", .terms = terms, .run = run_top,
	  .client = follow_top, .is_live = true },
	{ 0 },
};

const struct component trace_component = {
	.size = sizeof(struct tracer),
	.commands = commands,
	.start = tracer_start,
	.stop = tracer_stop,
};
