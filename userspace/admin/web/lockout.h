/* Limits how fast a client may try tokens. A client is an address, a /64, or a local user. */
#pragma once

#include "admin/web/call.h"
#include "admin/web/token.h"

#define LOCKOUT_CLIENTS 1024

/* It starts zeroed. */
struct lockout {
	struct failed_client {
		struct ip network;
		uid_t user;
		struct token_digest last;
		uint64_t forgiven_ms; /* when all of its failures are */
	} clients[LOCKOUT_CLIENTS];
};

/* Until the caller may try again; 0 if it may now. */
unsigned lockout_seconds(struct lockout *lockout, const struct admin_call *call);
/* Returns whether it counts. The same token again, as from a forgotten tab, is no new guess. */
bool lockout_add_failure(struct lockout *lockout, const struct admin_call *call,
			 const struct token_digest *token);
