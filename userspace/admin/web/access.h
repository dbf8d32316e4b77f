/* Who is let in to --admin. All of this runs in the server's thread. */
#pragma once

#include "admin/web/lockout.h"

struct admin_access {
	const char *token_file; /* may be NULL */
	struct lockout lockout;
};

/* Sets the call's `caller` and runs `admitted`, now or later; or refuses the call. */
void access_check(struct admin_access *access, struct admin_call *call, admin_call_fn *admitted);

/* Keystone's login, v3 or v2, as Contrail's scripts send it. The token is the password. */
bool access_is_login(const struct admin_call *call);
void access_log_in(struct admin_access *access, struct admin_call *call);
