/* Asks Keystone about callers' tokens, in a thread of its own, and remembers its word briefly. */
#pragma once

#include "admin/web/call.h"
#include "admin/web/token.h"
#include "lib/openstack/client.h"

struct keystone;

struct keystone_verdict {
	struct token_digest token;
	uint64_t until_ms;
	int err; /* as from openstack_check_token() */
	struct openstack_identity identity;
};

/* `resume` gets each call that has waited, in the thread of `loop`, to look for its verdict again.
 */
struct keystone *keystone_new(const char *cloud, struct event_base *loop,
			      void (*resume)(void *context, struct admin_call *call), void *context,
			      struct error *error);
/* That thread must have stopped. It may be NULL. */
void keystone_free(struct keystone *keystone);

/* NULL if Keystone must be asked. */
const struct keystone_verdict *keystone_find(const struct keystone *keystone,
					     const struct token_digest *token);
/* Returns false if too many wait already. */
MUST_CHECK bool keystone_ask(struct keystone *keystone, const char *token, struct admin_call *call);
