/* The server's side of calls: it makes them, passes them between threads, and sends their replies.
 */
#pragma once

#include "admin/web/call.h"
#include "lib/base/mailbox.h"

struct admin_relay {
	struct env *env;
	struct event_base *loop; /* the server's */
	struct http_server *http;
	struct mailbox *inbox, *outbox;
	struct list calls;
	_Atomic size_t count; /* of those */

	/* Calls go to the answering loop one at a time. */
	struct list queue;
	struct event *next_turn;
	bool is_on_loop;
	uint64_t cost_ns;
};

/* Makes the loop. The caller opens `http`. */
void admin_relay_open(struct admin_relay *relay, struct env *env);
/* The server's thread must have stopped. It closes `http` too. */
void admin_relay_close(struct admin_relay *relay);

/* It has no `base_url` or `caller` yet. `*err` is set if its URL cannot be decoded. */
NEVER_NULL struct admin_call *admin_call_new(struct admin_relay *relay,
					     const struct http_call *from, int *err);
