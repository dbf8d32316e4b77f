/* Gets an answer from the first upstream that has one. */
#pragma once

#include "resolver/exchange.h"

#define UPSTREAMS_MAX 8
#define FORWARDS_MAX 4096

struct forwarder;

NEVER_NULL struct forwarder *forwarder_new(struct event_base *loop,
					   const endpoint_vector *upstreams, size_t max_in_flight);
/* Questions in flight go on with the upstreams that they have asked. */
void forwarder_set_upstreams(struct forwarder *forwarder, const endpoint_vector *upstreams);
bool forwarder_has_upstreams(const struct forwarder *forwarder);
bool forwarder_has_upstream_at(const struct forwarder *forwarder, const struct ip *ip);
/* Questions still in flight fail. */
void forwarder_free(struct forwarder *forwarder);

/*
 * Returns false if there is no upstream or too much is in flight. Otherwise `done` is called
 * once, later, with NULL if no upstream replied in time.
 */
MUST_CHECK bool forwarder_ask(struct forwarder *forwarder, const struct query *question,
			      exchange_fn *done, void *context);

/* Appends the name servers of a resolv.conf file. */
MUST_CHECK int upstreams_from_resolv_conf(const char *path, endpoint_vector *upstreams,
					  struct error *error);
