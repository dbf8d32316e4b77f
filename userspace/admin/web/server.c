#include "admin/web/server.h"

#include <strings.h>

#include "admin/web/access.h"
#include "admin/web/relay.h"
#include "lib/base/thread.h"

#define BODY_BYTES_MAX (1 << 20)
#define REQUESTS_PER_SECOND 500
#define CALL_SECONDS 60
/* A call outlasts a client that leaves, so the connections do not bound them. */
#define CALLS_MAX 64
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:[]"

struct admin_server {
	struct admin_relay relay;
	const struct admin_settings *settings;
	const struct admin_route *const *tables;
	struct admin_access access;
	struct http_tls *tls; /* may be NULL */
	struct event *arrival;
	uint64_t last_call;
	pthread_t thread;
	bool is_running;
	_Atomic bool is_draining;
};

static struct admin_server *server_of(const struct admin_call *call)
{
	return container_of(call->relay, struct admin_server, relay);
}

static const struct admin_route *find_route(const struct admin_call *call)
{
	const char *accept = evhttp_find_header(&call->headers, "Accept");

	for (const struct admin_route *const *table = server_of(call)->tables; *table; table++) {
		for (const struct admin_route *route = *table; route->path; route++) {
			if (http_path_matches(route->path, call->path) &&
			    (!route->is_public || call->method == EVHTTP_REQ_GET) &&
			    (!route->type || (accept && strstr(accept, route->type))))
				return route;
		}
	}
	return NULL;
}

static void follow_route(struct admin_call *call)
{
	const struct admin_route *route = find_route(call);

	if (route)
		route->respond(call);
	else
		admin_reply_text(call, HTTP_NOTFOUND, "there is nothing at %s", call->path);
}

/* Another site can point its name at us, but has no certificate of ours for that name. */
static bool is_own_host(const struct admin_server *server, struct evhttp_request *request)
{
	if (server->tls || !http_host_is_foreign(request))
		return true;
	vector_for_each (name, &server->settings->hosts) {
		if (!strcasecmp(*name, evhttp_request_get_host(request)))
			return true;
	}
	return false;
}

/* Browsers send the first header only over TLS or to loopback, and the second with every change. */
static bool is_from_other_site(const struct admin_call *call, const char *host)
{
	const char *site = evhttp_find_header(&call->headers, "Sec-Fetch-Site");
	const char *origin = evhttp_find_header(&call->headers, "Origin");
	const char *scheme_end = origin ? strstr(origin, "://") : NULL;

	if (site)
		return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
	return origin && (!scheme_end || strcasecmp(scheme_end + strlen("://"), host) != 0);
}

static void take_request(struct admin_server *server, const struct http_call *from)
{
	int err;
	struct admin_call *call = admin_call_new(&server->relay, from, &err);
	const struct admin_route *route = find_route(call);
	const char *host = evhttp_find_header(&call->headers, "Host");
	const char *scheme = evhttp_find_header(&call->headers, "X-Forwarded-Proto");
	bool is_https = server->tls || (scheme && !strcmp(scheme, "https"));

	call->base_url = xformat("%s://%s", is_https ? "https" : "http", host ? host : "");
	if (err || !host || !*host || host[strspn(host, HOST_CHARACTERS)]) {
		admin_reply_text(call, HTTP_BADREQUEST, "the URL or the header Host is malformed");
	} else if (!is_own_host(server, from->request)) {
		admin_reply_text(call, HTTP_FORBIDDEN,
				 "%s is not known as this server's name: use its address, or add "
				 "the name with --admin-host",
				 evhttp_request_get_host(from->request));
	} else if (server->is_draining || server->relay.count > CALLS_MAX) {
		admin_reply_text(call, HTTP_SERVUNAVAIL, "wirednsd is %s: try again",
				 server->is_draining ? "stopping" : "busy");
	} else if (route && route->is_public) {
		route->respond(call);
	} else if (is_from_other_site(call, host)) {
		admin_reply_text(call, HTTP_FORBIDDEN,
				 "requests from another site's pages are refused");
	} else if (access_is_login(call)) {
		access_log_in(&server->access, call);
	} else {
		access_check(&server->access, call);
	}
}

static void on_arrival(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct admin_server *server = context;
	const struct http_call *from;

	while ((from = http_next_call(server->relay.http, "*", server->last_call))) {
		server->last_call = from->number;
		take_request(server, from);
	}
}

static int respond_later(void *server, struct evhttp_request *request UNUSED)
{
	event_active(((struct admin_server *)server)->arrival, 0, 0);
	return HTTP_LATER;
}

int admin_server_open(struct admin_server **out, struct env *env,
		      const struct admin_settings *settings,
		      const struct admin_route *const *tables, struct error *error)
{
	static const struct http_route routes[] = { { "*", respond_later }, { 0 } };
	struct admin_server *server = *out = xzalloc(sizeof(*server));
	struct admin_relay *relay = &server->relay;

	server->settings = settings;
	server->tables = tables;
	server->access.token_file = settings->token_file;
	server->access.admitted = follow_route;
	admin_relay_open(relay, env);
	server->arrival = must(event_new(relay->loop, -1, 0, on_arrival, server));
	if (settings->certificate) {
		server->tls = http_tls_new(settings->certificate, settings->key, error);
		if (!server->tls)
			return -EINVAL;
	}
	if (env->report)
		return 0;
	if (env->openstack_cloud) {
		server->access.keystone = keystone_new(env->openstack_cloud, relay->loop,
						       access_check, &server->access, error);
		if (!server->access.keystone)
			return -EINVAL;
	}
	if (http_server_open(&relay->http, relay->loop, &settings->address, routes, BODY_BYTES_MAX,
			     server, error))
		return -EINVAL;
	http_server_use_tls(relay->http, server->tls);
	http_server_set_limits(relay->http, REQUESTS_PER_SECOND, CALL_SECONDS);
	return 0;
}

void admin_server_start(struct admin_server *server)
{
	server->thread = thread_start_loop(server->relay.loop, "admin");
	server->is_running = true;
}

void admin_server_drain(struct admin_server *server)
{
	server->is_draining = true;
}

bool admin_server_is_busy(const struct admin_server *server)
{
	return server->relay.count;
}

void admin_server_stop(struct admin_server *server)
{
	if (server->is_running)
		thread_stop_loop(server->thread, server->relay.loop, server->relay.inbox);
}

void admin_server_close(struct admin_server *server)
{
	keystone_free(server->access.keystone);
	event_free(server->arrival);
	admin_relay_close(&server->relay);
	http_tls_free(server->tls);
	free(server);
}
