/* One question put to one upstream: over UDP, and again over TCP if the reply is truncated. */
#pragma once

#include <event2/event.h>

#include "base/address.h"
#include "dns/response.h"

struct exchange;

/* `response` is NULL if there is no usable reply to wait for. It may free the exchange. */
typedef void exchange_fn(void *context, const struct response *response);

/*
 * Sends the question from a socket of its own, so from a random port, with a random ID. Returns
 * NULL if it cannot be sent. `done` is called at most once. An exchange has no time limit.
 */
struct exchange *exchange_start(struct event_base *loop, const union endpoint *upstream,
				const struct query *question, exchange_fn *done, void *context);

void exchange_resend(struct exchange *exchange);
void exchange_free(struct exchange *exchange);
