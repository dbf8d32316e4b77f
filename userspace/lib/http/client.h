/* Requests to a JSON API that block, for one thread at a time. No redirect is followed. */
#pragma once

#include "lib/base/json.h"

#define HTTP_CLIENT_REPLY_BYTES_MAX (64 << 20)

struct http_client;

/* Paths of PEM files, each of which may be NULL. */
struct http_client_tls {
	char *authority; /* if given, it alone is trusted */
	char *certificate, *key;
	bool is_insecure;
};

struct http_client_call {
	const char *url;
	const char *auth_token, *subject_token; /* for X-Auth-Token and X-Subject-Token, or NULL */
	json_object *body;                      /* makes it a POST */
	const struct http_client_tls *tls;      /* may be NULL */
	uint64_t *digest; /* the reply is hashed into it, to tell a change; may be NULL */

	long status; /* of the reply; 0 if none came */
};

/* A request is given up within a second once `*is_stopping` is set. */
NEVER_NULL struct http_client *http_client_new(unsigned timeout_seconds,
					       const _Atomic bool *is_stopping);
/* It may be NULL. */
void http_client_free(struct http_client *client);

/* The body of a reply that says OK or Created, or NULL. The error has neither the URL nor any of
 * the reply. */
json_object *http_client_call(struct http_client *client, struct http_client_call *call,
			      struct error *error);
/* Of the last reply, until the next call; or NULL. */
const char *http_client_header(struct http_client *client, const char *name);

NEVER_NULL char *http_escape(const char *text);
/* Whether it is printable ASCII with no space, and so can be sent in a header. */
bool http_is_token(const char *text);
