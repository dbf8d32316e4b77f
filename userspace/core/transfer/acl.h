/* Who may transfer which zone. */
#pragma once

#include "core/zone_rule.h"
#include "lib/dns/tsig.h"

struct acl_entry {
	const struct zone_rule *rule;
	const struct tsig_key *key; /* or else: */
	struct prefix prefix;
};

typedef VECTOR(struct acl_entry) acl;

/* The rules and the keys must stay in place. */
MUST_CHECK int acl_build(acl *entries, const zone_rules *rules, const tsig_keys *keys,
			 struct error *error);
/* `key` is NULL for a request that is not signed. */
bool acl_allows(const acl *entries, const struct env *env, const struct node *apex,
		const struct ip *client, const struct tsig_key *key);
