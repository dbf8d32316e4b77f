/* A small read-only HTTP server on the answering loop, so that a reply proves the loop runs. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "base/address.h"

#define HTTP_CONNECTIONS_MAX 32

struct http_server;

struct http_route {
	const char *path;
	/* Writes plain text. Returns false for status 503. */
	bool (*get)(void *context, struct evbuffer *body);
};

/* `routes` ends with one that has no path. */
MUST_CHECK int http_server_open(struct http_server **server, struct event_base *loop,
				const union endpoint *address, const struct http_route *routes,
				void *context, struct error *error);
void http_server_close(struct http_server *server);
