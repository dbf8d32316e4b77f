/* What is wanted of a link, and what has come of it. */
#pragma once

#include "datapath/attach/hooks.h"

#define SPEC_ADDRESSES_MAX 20

struct link_provider;

/* Which --attach rules may choose a link's hook. */
enum rule_scope {
	RULES_ANY,
	RULES_BY_NAME, /* its client is not known, so a glob does not stand for it */
	RULES_IGNORED,
};

/* How the providers describe a link. Its texts point into the state's `data`. */
struct link_spec {
	enum hook hook; /* HOOK_NONE: it is not wanted */
	enum rule_scope rule_scope;
	bool is_listed;       /* it has a state even while it is not wanted */
	bool is_being_set_up; /* so a failure is no news, and is soon tried again */
	bool spares_qdisc;    /* someone may yet add one, and would fail on ours */

	uint32_t view;
	uint32_t address_count;
	struct spec_address {
		struct ip ip;
		uint8_t flags;           /* ADDRESS_PROXIED or ADDRESS_GATEWAY */
	} addresses[SPEC_ADDRESSES_MAX]; /* intercepted on this link alone */

	const char *client;      /* the name of its only client; or NULL */
	bool has_one_client;     /* so the rest apply, and the plan's backends are intercepted */
	struct ip client_ips[2]; /* IPv4 and IPv6; no other source is served */
	uint8_t closed_paths;    /* a bit for each */
	bool own_names_only;
	const char *why_closed; /* NULL if any path over UDP is open */
};

struct link_state {
	struct host_link link;
	struct link_spec spec;
	struct link_provider *provider; /* whose link it is; NULL if only a rule names it */
	void *data;                     /* that provider's, and freed with the state */

	enum hook preferred;
	enum hook hook; /* HOOK_NONE: not attached */
	const char *how;
	char *error;
	uint64_t entry_hash;
	unsigned failures;     /* in a row */
	uint64_t resync_at_ms; /* when to look at it again, or 0 */
};

/* By ifindex. */
typedef VECTOR(struct link_state) link_states;

/* For items that begin with their link's index. */
static inline int ifindex_compare(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static inline const struct link_state *link_states_find(const link_states *states, uint32_t ifindex)
{
	return vector_find(states, &ifindex, ifindex_compare);
}
