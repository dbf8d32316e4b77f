/* Turns a query into a reply, from the store or else from an upstream. It knows no transport. */
#pragma once

#include "core/resolver/recursion.h"

/* Answers requests that are no look-ups, as resolver_resolve() does. Zeroed, there is none. */
struct request_handler {
	size_t (*answer)(void *context, const struct task *task, const struct request *request,
			 uint8_t *out);
	void *context;
};

struct resolver {
	struct request_handler transfers, updates;
	struct recursion recursion;
	struct responder responder;
	struct rate_limit *rate_limit; /* NULL: none */
};

NEVER_NULL struct resolver *resolver_new(const struct resolver_options *options);
/* Forwards in flight fail. */
void resolver_free(struct resolver *resolver);

/*
 * Returns the size of the reply in `out`, or 0 for no reply; or RESOLVE_LATER, and then calls the
 * request's `reply` exactly once. `out` has room for MESSAGE_MAX bytes, or for a stream
 * DNS_MESSAGE_MAX.
 */
size_t resolver_resolve(struct resolver *resolver, const struct request *request, uint8_t *out);

/* Appends the servers that would be asked for the name that the answer forwards. */
void resolver_describe_servers(const struct resolver *resolver, const struct answer *answer,
			       uint16_t type, json_object *servers);
