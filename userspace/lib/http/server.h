/* A small HTTP server. Its connections are shared out by local user, link and address. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>

#include "lib/base/address.h"
#include "lib/host/peer_user.h"
#include "lib/http/tls.h"

#define HTTP_CONNECTIONS_MAX 32

#define HTTP_LATER 0
#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403

struct http_server;

struct http_route {
	const char *path; /* with a final "*", every path that starts so */
	/* For any method: sets the body, and returns the status or HTTP_LATER. */
	int (*respond)(void *context, struct evhttp_request *request);
};

/*
 * A request whose route gave HTTP_LATER. The server fails it if it needs its place, or after a
 * while, so only its number may be kept.
 */
struct http_call {
	struct evhttp_request *request;
	uint64_t number; /* from 1, in the order of arrival */
	struct ip client;
	uid_t user; /* known only on loopback */
};

/* As in Go, ":8080" is a port on every address; here, every IPv4 one. */
MUST_CHECK int http_address_parse(const char *text, union sockaddr_any *address,
				  struct error *error);

/* `routes` ends with one that has no path. With a `body_max` of 0 it takes only GET and HEAD. */
MUST_CHECK int http_server_open(struct http_server **server, struct event_base *loop,
				const union sockaddr_any *address, const struct http_route *routes,
				size_t body_max, void *context, struct error *error);
void http_server_close(struct http_server *server);
/* These two are for before its loop runs. `tls` must outlast the server. */
void http_server_use_tls(struct http_server *server, struct http_tls *tls);
/* Past that rate, clients wait to be accepted. At first there is none, and a call has 10 s. */
void http_server_set_limits(struct http_server *server, unsigned requests_per_second,
			    unsigned call_seconds);

/* The first that waits at this path with a number above `after`; or NULL. */
struct http_call *http_next_call(struct http_server *server, const char *path, uint64_t after);
/* Sends what was written. */
void http_finish(struct http_call *call, int status);

/* `pattern` is as a route's path. */
bool http_path_matches(const char *pattern, const char *path);
/* Appends `text` to the reply's body, and sets its media type. */
void http_set_body(struct evhttp_request *request, const char *type, const char *text);
/* Whether it has a Host that DNS could have pointed here: neither an address nor localhost. */
bool http_host_is_foreign(struct evhttp_request *request);
