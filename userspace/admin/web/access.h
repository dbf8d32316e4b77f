/* Who is let in to --admin. All of this runs in the server's thread. */
#pragma once

#include "admin/web/keystone.h"
#include "admin/web/lockout.h"

struct admin_access {
	/* Either may be NULL. */
	const char *token_file;
	struct keystone *keystone;

	admin_call_fn *admitted;
	struct lockout lockout;
};

/* Sets the call's `caller` and runs `admitted`, now or later; or refuses the call. */
void access_check(void *access, struct admin_call *call);

/* Keystone's login, v3 or v2, as Contrail's scripts send it. The token is the password. */
bool access_is_login(const struct admin_call *call);
void access_log_in(struct admin_access *access, struct admin_call *call);
