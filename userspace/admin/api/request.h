/* One request to the API. It is routed in the server's thread, and answered in the model's. */
#pragma once

#include <event2/http.h>

#include "sources/vdns/edit.h"

/* Of the objects in one reply. */
#define API_LIST_MAX 20000

enum {
	API_CREATED = 201,
	API_FORBIDDEN = 403,
	API_CONFLICT = 409,
	API_PRECONDITION_FAILED = 412,
};

enum api_dialect {
	DIALECT_CONTRAIL,
	DIALECT_NEUTRON,
	DIALECT_SANDESH, /* the reply is to become XML */
};

struct api_request;
struct api_type;

/* It makes the reply, or fails. */
typedef int api_handler(struct api_request *api);

struct etag {
	char text[sizeof("\"0123456789abcdef\"")];
};

struct api_request {
	struct vdns_request request;

	/* What is asked. The texts are the caller's. */
	enum evhttp_cmd_type method;
	const char *path, *base_url;
	const char *if_match, *if_none_match; /* either may be NULL */
	json_object *query;                   /* texts; a repeated one's are joined by commas */

	/* What routing it gave: */
	enum api_dialect dialect;
	const struct api_type *type;
	char *id; /* from the path, or NULL */
	json_object *body;
	api_handler *handle;

	struct edit *edit; /* while it is handled */

	/* The reply: */
	int status;
	json_object *reply;
	json_object *notes; /* the part of that which is to get the warnings, or NULL */
	struct etag etag;
	json_object *referrers; /* the first of those that keep an object from being deleted */
	size_t referrer_count;
};

/* `field` is a static text, or NULL. */
#define api_fail(api, code, field, ...) \
	((api)->status = (code), error_set_in(&(api)->request.error, field, __VA_ARGS__))
#define api_refuse(api, field, ...) api_fail(api, HTTP_BADREQUEST, field, __VA_ARGS__)

static inline const char *api_parameter(const struct api_request *api, const char *name)
{
	return json_get_text(api->query, name);
}

/* Whether the parameter is "true", in any case. */
bool api_switch(const struct api_request *api, const char *name);
/* Fails for a parameter that is not among the `known`. */
MUST_CHECK int api_check_parameters(struct api_request *api, const char *const *known);
/* Whether a text with commas has the item. `list` may be NULL. */
bool api_list_has(const char *list, const char *item);

/* Starts the reply, and returns its one member. */
json_object *api_reply_object(struct api_request *api, const char *key);
/* Frees the reply, and all else that an earlier try has left. */
void api_request_reset(struct api_request *api);
void api_request_free(struct api_request *api);
