/*
 * The routes of --http, in a thread of their own. Each reply but the page itself waits for the
 * answering loop, and so proves that it runs.
 */
#include "admin/console_files.h"
#include "admin/metrics.h"
#include "admin/status_page.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"

struct http {
	struct env *env;
	union sockaddr_any address; /* with no family: none */
	prefix_vector trusted;
	struct http_relay relay;
	pthread_t thread;
	bool is_running;
};

static void say(struct http_job *job, const char *line)
{
	AUTO_FREE char *safe = text_printable(line), *before = job->text;

	job->text = xformat("%s%s\n", before ? before : "", safe);
}

static void read_health(struct http_job *job)
{
	job->status = HTTP_OK;
	say(job, "ok");
	http_job_done(job);
}

static void read_readiness(struct http_job *job)
{
	AUTO_STRINGS string_vector notes = { 0 };
	struct error why;
	bool is_ready = !env_check_ready(job->env, &notes, &why);

	job->status = is_ready ? HTTP_OK : HTTP_SERVUNAVAIL;
	say(job, is_ready ? "ok" : why.text);
	for (size_t i = notes.count; is_ready && i--;)
		say(job, notes.items[i]);
	http_job_done(job);
}

static void read_metrics(struct http_job *job)
{
	metrics_collect(job->env, &job->samples);
	http_job_done(job);
}

static void render_metrics(struct http_job *job)
{
	job->status = HTTP_OK;
	job->type = "text/plain; version=0.0.4; charset=utf-8";
	job->text = metrics_render(&job->samples);
}

static const struct relayed_route relayed_routes[] = {
	{ "/healthz", .read = read_health },
	{ "/readyz", .read = read_readiness },
	{ "/metrics", .read = read_metrics, .render = render_metrics },
	{ "/data", .prepare = status_page_prepare, .read = status_page_run },
	{ 0 },
};

static const struct http_route routes[] = {
	{ "/healthz", http_relay_respond },
	{ "/readyz", http_relay_respond },
	{ "/metrics", http_relay_respond },
	{ "/data", http_relay_respond },
	{ "/", status_page_send },
	{ CONSOLE_PREFIX "*", status_page_send },
	{ 0 },
};

static int open_http(void *self, struct error *error)
{
	struct http *http = self;
	struct http_relay *relay = &http->relay;

	if (!http->address.any.sa_family)
		return 0;
	*relay = (struct http_relay){ .env = http->env, .context = &http->trusted };
	http_relay_open(relay, relayed_routes);
	if (http_server_open(&relay->server, relay->loop, &http->address, routes, 0, relay, error))
		return error_wrap(error, "--http");
	return 0;
}

static void start(void *self)
{
	struct http *http = self;

	http->is_running = http->relay.server;
	if (http->is_running)
		http->thread = thread_start_loop(http->relay.loop, "http");
}

static void stop(void *self)
{
	struct http *http = self;

	if (http->is_running)
		thread_stop_loop(http->thread, http->relay.loop, http->relay.inbox);
}

static void close_http(void *self)
{
	http_relay_close(&((struct http *)self)->relay);
}

static int set_address(void *self, const char *value, struct error *error)
{
	return http_address_parse(value, &((struct http *)self)->address, error);
}

#define SETTINGS struct http
static const struct setting settings[] = {
	{ "http", "ADDR:PORT", "Where to serve health, metrics and the status page",
	  .set = set_address },
	{ "http-trust", "CIDR",
	  "Clients that may see queries and names at --http, besides root and the daemon's user",
	  ADD_PREFIX(trusted) },
	{ 0 },
};

const struct component http_component = {
	.size = sizeof(struct http),
	.settings = settings,
	.open = open_http,
	.start = start,
	.stop = stop,
	.close = close_http,
};
