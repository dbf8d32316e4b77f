/*
 * One request to --admin, from a caller who has been let in. It has its own copy of the request,
 * and lasts until it is answered, even if its client leaves. So it may be handed from thread to
 * thread.
 */
#pragma once

#include <event2/keyvalq_struct.h>

#include "core/env.h"
#include "lib/http/server.h"

struct admin_call;

typedef void admin_call_fn(struct admin_call *call);

struct admin_route {
	const char *path; /* with a final "*", every path that starts so. The first match wins */
	/* In the server's thread, which must not wait. It must lead to one admin_reply(). */
	admin_call_fn *respond;
	bool is_public;   /* GET and HEAD need no token. Other methods go on to later routes */
	const char *type; /* if set, it is only for requests whose Accept names it */
};

struct admin_call {
	struct env *env;                 /* only for use on the answering loop */
	enum evhttp_cmd_type method;     /* HEAD comes as GET */
	char *path;                      /* with its percent-escapes decoded */
	struct evkeyvalq query, headers; /* for evhttp_find_header() */
	char *body;                      /* followed by a NUL */
	size_t body_size;
	char *base_url; /* as the client reached us, with no final slash */
	char *caller;   /* for the log: "the token from 192.0.2.1"; NULL on a public route */
	struct evkeyvalq reply_headers; /* for evhttp_add_header() */
	void *context;                  /* the route's */

	/* The server's: */
	struct ip client;
	uid_t user;
	struct admin_relay *relay;
	struct list member, queued;
	uint64_t number; /* of its http_call */
	admin_call_fn *work;
	int status;
	char *reply;
	size_t reply_size;
};

/*
 * These may be called from any thread. The first runs `work` on the answering loop, from where
 * vdns_submit() reaches the model's thread. Calls take turns there, with a rest after a costly one.
 */
void admin_on_loop(struct admin_call *call, admin_call_fn *work);
/* Back in the server's thread, as for rendering a long reply. */
void admin_on_server(struct admin_call *call, admin_call_fn *work);

/* Each of these ends the call. The first copies the body, and the second takes the JSON. */
void admin_reply(struct admin_call *call, int status, const char *type, const void *body,
		 size_t size);
void admin_reply_json(struct admin_call *call, int status, json_object *json);
/* As one line of plain text. */
void admin_reply_text(struct admin_call *call, int status, const char *format, ...) PRINTF_LIKE(3);
