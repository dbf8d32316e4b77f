/* A server's certificate and key. Their files are read for each connection, to see a renewal. */
#pragma once

#include <event2/bufferevent.h>

#include "lib/base/error.h"

struct http_tls;

/* The paths must outlast it. */
struct http_tls *http_tls_new(const char *certificate, const char *key, struct error *error);
/* It may be NULL. */
void http_tls_free(struct http_tls *tls);
/* A stream with no socket yet. While the files are unusable, it has the last good pair. */
NEVER_NULL struct bufferevent *http_tls_accept(struct http_tls *tls, struct event_base *loop);
