/* Which zone an UPDATE is for, and whether its sender may change that. */
#pragma once

#include "core/resolver/reply.h"
#include "core/zone_rule.h"
#include "sources/ddns/transaction.h"

struct permission {
	const struct zone_rule *rule;
	const struct tsig_key *key;
};

typedef VECTOR(struct permission) permissions;

MUST_CHECK int permissions_build(permissions *all, const zone_rules *rules, const tsig_keys *keys,
				 struct error *error);
/* Sets the transaction's `view` and `vm_link`, or fails its draft. */
MUST_CHECK int permission_check(const permissions *all, const struct task *task,
				struct transaction *transaction);
