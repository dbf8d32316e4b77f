#include "admin/trace/client.h"

#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "admin/trace/pcap.h"
#include "lib/base/text.h"
#include "lib/control/print.h"
#include "lib/control/protocol.h"
#include "lib/control/words.h"

#define TRACE_PAUSE_MS 100
#define TOP_PAUSE_MS 2000
#define CLEAR_SCREEN "\033[H\033[J"

struct live {
	const struct invocation *invocation;
	unsigned pause_ms;
	uint64_t count_max; /* the argument "count", or UINT64_MAX */
	bool (*take)(struct live *live, json_object *result);
};

struct tracing {
	struct live live;
	uint64_t shown, dropped;
	FILE *pcap;
	int pcap_errno;
};

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number UNUSED)
{
	is_interrupted = true;
}

static int ask(const struct invocation *invocation, json_object **reply, struct error *error)
{
	int err;

	json_object_put(*reply);
	err = control_ask(invocation->socket, invocation->command->name, invocation->arguments,
			  reply, error);
	json_share(invocation->arguments, "cursor", json_get(*reply, "cursor"));
	return err;
}

/* `kubectl exec` passes no signal on, but standard input ends when its client goes. */
static void pause_for(const struct invocation *invocation, unsigned ms)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char ignored[256];

	if (poll(&input, invocation->until_eof, (int)ms) > 0 &&
	    read(STDIN_FILENO, ignored, sizeof(ignored)) <= 0)
		is_interrupted = true;
}

static int live_run(struct live *live, struct error *error)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGPIPE };
	const struct invocation *invocation = live->invocation;
	const char *count = json_get_text(invocation->arguments, "count");
	bool goes_on = true, has_more = false;
	AUTO_PUT json_object *reply = NULL;
	struct error ignored;
	int err;

	live->count_max = UINT64_MAX;
	if (count && text_to_number(count, UINT32_MAX, &live->count_max, error))
		return error_wrap(error, "count");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i],
			  &(struct sigaction){ .sa_handler = interrupt, .sa_flags = SA_RESTART },
			  NULL);
	err = ask(invocation, &reply, error);
	if (!err)
		fputs("listening; Ctrl-C ends it\n", stderr);
	/* After a signal it asks once more, for what came during the pause. */
	while (!err && goes_on && live->count_max) {
		pause_for(invocation, has_more || is_interrupted ? 0 : live->pause_ms);
		goes_on = !is_interrupted;
		err = ask(invocation, &reply, error);
		has_more = json_object_get_boolean(json_at(reply, "result", "has_more"));
		goes_on &= !err && live->take(live, json_get(reply, "result"));
		goes_on &= !fflush(stdout);
	}
	if (err)
		return is_interrupted ? 0 : err;
	json_set_text(invocation->arguments, "end", "on");
	ask(invocation, &reply, &ignored); /* or it ends by itself, a little later */
	return 0;
}

static void print_field(const char *before, json_object *row, const char *key, const char *after)
{
	AUTO_FREE char *path = xformat("trace.%s", key);
	json_object *value = json_get(row, key);

	for (size_t i = 0; i < json_text_count(value); i++) {
		AUTO_FREE char *text = words_for_value(words_at(path), json_text_item(value, i));

		if (text)
			printf("%s%s%s", before, text, after);
	}
}

static void print_query(json_object *row)
{
	uint64_t time_us = json_get_number(row, "time_us");
	struct tm parts;
	char clock[16];

	strftime(clock, sizeof(clock), "%T",
		 localtime_r(&(time_t){ (time_t)(time_us / 1000000) }, &parts));
	printf("%s.%06u", clock, (unsigned)(time_us % 1000000));
	print_field(" ", row, "dev", "");
	print_field(" ", row, "client", "");
	print_field(" (", row, "who", ")");
	print_field(" ", row, "transport", "");
	print_field(" ", row, "name", "");
	print_field(" ", row, "type", ":");
	print_field(" ", row, "rcode", "");
	print_field(" ", row, "answers", "");
	print_field(" [", row, "by", "");
	if (text_equal(json_get_text(row, "by"), "upstream"))
		print_field(" ", row, "upstream", "");
	print_field(", ", row, "passed", "");
	if (json_get_number(row, "took_us"))
		print_field(", ", row, "took_us", " us");
	putchar(']');
	print_field(" ", row, "cause", "");
	putchar('\n');
}

static bool take_queries(struct live *live, json_object *result)
{
	struct tracing *tracing = container_of(live, struct tracing, live);

	tracing->dropped += json_get_number(result, "dropped");
	json_for_each (row, json_get(result, "queries")) {
		if (tracing->shown == live->count_max)
			break;
		tracing->shown++;
		if (tracing->pcap)
			pcap_add(tracing->pcap, row);
		else if (live->invocation->json)
			print_json(row, live->invocation);
		else
			print_query(row);
	}
	if (tracing->pcap && (fflush(tracing->pcap) || ferror(tracing->pcap)))
		tracing->pcap_errno = errno;
	return tracing->shown < live->count_max && !tracing->pcap_errno;
}

int follow_trace(const struct invocation *invocation, json_object **result UNUSED,
		 struct error *error)
{
	struct tracing tracing = { .live = { invocation, TRACE_PAUSE_MS, .take = take_queries } };
	const char *path = json_get_text(invocation->arguments, "pcap");
	int err;

	if (path && !(tracing.pcap = pcap_create(path, error)))
		return -EINVAL;
	err = live_run(&tracing.live, error);
	if (tracing.pcap && fclose(tracing.pcap) && !tracing.pcap_errno)
		tracing.pcap_errno = errno;
	/* A pipe's reader may have seen enough. */
	if (!err && tracing.pcap_errno && tracing.pcap_errno != EPIPE)
		err = error_system(error, tracing.pcap_errno, "cannot write %s", path);
	if (!err)
		fprintf(stderr, "%llu %s, %llu dropped\n", (unsigned long long)tracing.shown,
			tracing.shown == 1 ? "query" : "queries",
			(unsigned long long)tracing.dropped);
	return err;
}

static void print_top(json_object *top)
{
	printf("%s%s queries in %s ms, %s answered in the kernel, %s not counted\n\nClients\n",
	       isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "", json_get_text(top, "queries"),
	       json_get_text(top, "milliseconds"), json_get_text(top, "kernel_hits"),
	       json_get_text(top, "dropped"));
	print_table(json_get(top, "clients"), "top.clients",
		    TEXTS("queries", "who", "client", "dev", "view"));
	puts("\nNames");
	print_table(json_get(top, "names"), "top.names", TEXTS("queries", "name", "view"));
	puts("\nNames that do not exist (NXDOMAIN)");
	print_table(json_get(top, "nxdomains"), "top.names", TEXTS("queries", "name", "view"));
}

static bool take_top(struct live *live, json_object *result)
{
	if (live->invocation->json)
		print_json(result, live->invocation);
	else
		print_top(result);
	return --live->count_max;
}

int follow_top(const struct invocation *invocation, json_object **result UNUSED,
	       struct error *error)
{
	return live_run(&(struct live){ invocation, TOP_PAUSE_MS, .take = take_top }, error);
}
