#include "lib/http/server.h"

#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <strings.h>

#include "lib/base/bucket.h"
#include "lib/base/clock.h"
#include "lib/base/shares.h"
#include "lib/base/socket.h"

#define HEADERS_BYTES_MAX 16384
#define IDLE_SECONDS 10
#define OUT_OF_DESCRIPTORS_MS 100
#define OVER_RATE_MS 10
#define SWEEP_MS 200

struct connection {
	struct bufferevent *stream; /* NULL: the place is free */
	struct share share;
	struct share_holder holder;
	struct http_call call; /* with no request: none waits */
	const char *path;
	uint64_t asked_ms;
};

struct http_server {
	struct evhttp *http;
	struct evconnlistener *listener;
	const struct http_route *routes;
	void *context;
	size_t input_max;
	struct http_tls *tls; /* may be NULL */
	struct bucket rate;
	unsigned call_seconds;
	struct event *sweep, *resume;

	/* libevent has no cap on connections, so we hold each, and end one to make room. */
	VECTOR(struct connection) connections;
	struct connection *newcomer;
	struct connection_shares shares;
	uint64_t calls;
};

int http_address_parse(const char *text, union sockaddr_any *address, struct error *error)
{
	AUTO_FREE char *whole =
		xformat("%s%s", text[0] == ':' && text[1] != ':' ? "0.0.0.0" : "", text);

	if (sockaddr_parse(whole, 0, address, error))
		return -EINVAL;
	return sockaddr_port(address)
		       ? 0
		       : error_set(error, "\"%s\" has no port: write ADDR:PORT", text);
}

bool http_path_matches(const char *pattern, const char *path)
{
	size_t length = strcspn(pattern, "*");

	return !strncmp(pattern, path, length) && (pattern[length] || !path[length]);
}

void http_set_body(struct evhttp_request *request, const char *type, const char *text)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
	evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
}

bool http_host_is_foreign(struct evhttp_request *request)
{
	const char *host = evhttp_request_get_host(request);
	struct error ignored;
	struct ip ip;

	return host && strcasecmp(host, "localhost") != 0 && strcasecmp(host, "localhost.") != 0 &&
	       *host != '[' && ip_parse(host, &ip, &ignored);
}

static void send_reply(struct evhttp_request *request, int status)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct evbuffer *body = evhttp_request_get_output_buffer(request);

	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(body, evbuffer_get_length(body));
	if (!evhttp_find_header(headers, "Content-Type") && status != HTTP_NOCONTENT)
		evhttp_add_header(headers, "Content-Type", "text/plain; charset=utf-8");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "Connection", "close");
	evhttp_send_reply(request, status, NULL, NULL);
}

void http_finish(struct http_call *call, int status)
{
	send_reply(call->request, status);
	call->request = NULL;
}

struct http_call *http_next_call(struct http_server *server, const char *path, uint64_t after)
{
	struct http_call *first = NULL;

	vector_for_each (each, &server->connections) {
		if (each->call.request && each->call.number > after && !strcmp(each->path, path) &&
		    (!first || each->call.number < first->number))
			first = &each->call;
	}
	return first;
}

static void end_connection(struct connection *connection)
{
	if (!connection->stream)
		return;
	if (connection->call.request)
		http_finish(&connection->call, HTTP_SERVUNAVAIL);
	shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
	bufferevent_decref(connection->stream);
	share_release(&connection->share);
	*connection = (struct connection){ 0 };
}

/* Our reference keeps a connection open, and reading, after libevent is done with it. */
static void sweep(struct http_server *server)
{
	vector_for_each (each, &server->connections) {
		bufferevent_event_cb owner = NULL;

		if (each->stream)
			bufferevent_getcb(each->stream, NULL, NULL, &owner, NULL);
		if (!owner) {
			end_connection(each);
		} else if (each->call.request &&
			   clock_now_ms() - each->asked_ms > server->call_seconds * 1000ULL) {
			evbuffer_add_printf(evhttp_request_get_output_buffer(each->call.request),
					    "the daemon has not answered for %u s\n",
					    server->call_seconds);
			http_finish(&each->call, HTTP_SERVUNAVAIL);
		}
	}
}

static void on_sweep(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct http_server *server = context;

	sweep(server);
	if (connections_count(&server->shares) || server->newcomer)
		evtimer_add(server->sweep, AFTER_MS(SWEEP_MS));
}

/* On loopback anyone can take any address, but not another's user. */
static void identify(struct connection *connection)
{
	int fd = bufferevent_getfd(connection->stream);
	struct http_call *call = &connection->call;
	union sockaddr_any peer = { 0 };

	call->user = USER_UNKNOWN;
	if (!getpeername(fd, &peer.any, &(socklen_t){ sizeof(peer) }))
		call->client = sockaddr_ip(&peer);
	if (ip_is_loopback(&call->client))
		call->user = connection_peer_user(fd);
	connection->holder =
		(struct share_holder){ call->user, connection_ifindex(fd, call->client.is_ipv6),
				       call->client };
}

/* libevent gives the newcomer its socket only after on_connection(). */
static void on_resume(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct http_server *server = context;
	struct connection *newcomer = server->newcomer;

	if (newcomer && newcomer->stream) {
		identify(newcomer);
		shares_put(&server->shares.idle, &newcomer->share, &newcomer->holder);
	}
	server->newcomer = NULL;
	if (server->rate.per_second && !bucket_take(&server->rate, clock_now_ms(), 0))
		evtimer_add(server->resume, AFTER_MS(OVER_RATE_MS));
	else
		evconnlistener_enable(server->listener);
}

static void on_pause_over(evutil_socket_t fd UNUSED, short events UNUSED, void *listener)
{
	evconnlistener_enable(listener);
}

static void on_accept_failed(struct evconnlistener *listener, void *unused UNUSED)
{
	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_pause_over, listener,
			AFTER_MS(OUT_OF_DESCRIPTORS_MS));
}

static struct connection *find_connection(struct http_server *server,
					  const struct bufferevent *stream)
{
	vector_for_each (each, &server->connections) {
		if (each->stream == stream)
			return each;
	}
	return NULL;
}

static struct bufferevent *on_connection(struct event_base *loop, void *context)
{
	struct http_server *server = context;
	struct connection *place;

	sweep(server);
	place = find_connection(server, NULL);
	if (!place) {
		place = container_of(connections_first(&server->shares), struct connection, share);
		end_connection(place);
	}
	place->stream = server->tls ? http_tls_accept(server->tls, loop)
				    : must(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_incref(place->stream);
	/* libevent reads on, without bound, while it is not parsing. */
	bufferevent_setwatermark(place->stream, EV_READ, 0, server->input_max);
	if (!evtimer_pending(server->sweep, NULL))
		evtimer_add(server->sweep, AFTER_MS(SWEEP_MS));
	/* One a turn: a flood must outrun neither the reading of requests nor the closing. */
	server->newcomer = place;
	evconnlistener_disable(server->listener);
	event_active(server->resume, 0, 0);
	return place->stream;
}

static void on_request(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct http_server *server = context;
	struct connection *connection = find_connection(
		server, evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
	const struct http_route *route = server->routes;
	int status = HTTP_NOTFOUND;

	/* What had arrived before we ended it can still be read. */
	if (!connection) {
		send_reply(request, HTTP_SERVUNAVAIL);
		return;
	}
	shares_put(&server->shares.busy, &connection->share, &connection->holder);
	while (route->path && (!path || !http_path_matches(route->path, path)))
		route++;
	if (route->path)
		status = route->respond(server->context, request);
	else
		evbuffer_add_printf(evhttp_request_get_output_buffer(request), "not found\n");
	if (status != HTTP_LATER) {
		send_reply(request, status);
		return;
	}
	/* libevent would drop a client that closes its side and waits for the reply. */
	bufferevent_disable(connection->stream, EV_READ);
	connection->call.request = request;
	connection->call.number = ++server->calls;
	connection->path = route->path;
	connection->asked_ms = clock_now_ms();
}

int http_server_open(struct http_server **out, struct event_base *loop,
		     const union sockaddr_any *address, const struct http_route *routes,
		     size_t body_max, void *context, struct error *error)
{
	int fd = server_socket(address, SOCK_STREAM, false, error);
	struct http_server *server;

	if (fd < 0)
		return fd;
	/* So a client needs no place during the first second that it takes to send its request. */
	setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ 1 }, sizeof(int));
	*out = server = xzalloc(sizeof(*server));
	while (server->connections.count < HTTP_CONNECTIONS_MAX)
		vector_push(&server->connections, (struct connection){ 0 });
	server->routes = routes;
	server->context = context;
	server->call_seconds = IDLE_SECONDS;
	server->input_max = 2UL * HEADERS_BYTES_MAX + body_max;
	server->sweep = must(evtimer_new(loop, on_sweep, server));
	server->resume = must(event_new(loop, -1, 0, on_resume, server));
	server->http = must(evhttp_new(loop));
	evhttp_set_allowed_methods(server->http,
				   body_max ? UINT16_MAX : EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	/* A client that is still sending would miss the 413. */
	evhttp_set_flags(server->http, body_max ? EVHTTP_SERVER_LINGERING_CLOSE : 0);
	evhttp_set_max_headers_size(server->http, HEADERS_BYTES_MAX);
	evhttp_set_max_body_size(server->http, (ev_ssize_t)body_max);
	evhttp_set_timeout(server->http, IDLE_SECONDS);
	evhttp_set_bevcb(server->http, on_connection, server);
	evhttp_set_gencb(server->http, on_request, server);
	server->listener = must(evconnlistener_new(
		loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd));
	evconnlistener_set_error_cb(server->listener, on_accept_failed);
	must(evhttp_bind_listener(server->http, server->listener));
	return 0;
}

void http_server_use_tls(struct http_server *server, struct http_tls *tls)
{
	server->tls = tls;
}

void http_server_set_limits(struct http_server *server, unsigned requests_per_second,
			    unsigned call_seconds)
{
	server->rate.per_second = requests_per_second;
	server->call_seconds = call_seconds;
}

void http_server_close(struct http_server *server)
{
	if (!server)
		return;
	vector_for_each (each, &server->connections)
		end_connection(each);
	evhttp_free(server->http);
	event_free(server->sweep);
	event_free(server->resume);
	vector_free(&server->connections);
	free(server);
}
