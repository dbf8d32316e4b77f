/* Which servers are asked for a name that the store cannot answer for. */
#pragma once

#include "core/resolver/access.h"
#include "core/resolver/reply.h"
#include "core/resolver/special_use.h"

/* What it points at must stay in place. */
struct resolver_options {
	const struct store *store;
	const struct access_policy *access;
	const tsig_keys *keys; /* may be NULL */
	struct timers *timers;
	struct cache *cache;
	struct forwarder *forwarder;
	struct forwarder *cluster_dns;
	const sockaddr_vector *cluster_dns_endpoints; /* of which those are a sample; may be NULL */
	struct forwarder *direct; /* for their own queries, if `forwarder` leads to them; or NULL */
	unsigned upstream_rate, reply_rate;
	struct query_log *log; /* may be NULL */
	enum address_order order;
	const char *host_name; /* for hostname.bind */
	/* Such a client never gets the host's view. May be NULL. */
	bool (*is_from_vm)(void *context, uint32_t ifindex, const struct ip *client);
	void *context;
};

struct question question_in(const struct resolver_options *options, uint32_t view,
			    const uint8_t *name, uint16_t type);

/* Sets the fetch's forwarder and servers. */
void choose_servers(const struct resolver_options *options, const struct answer *answer,
		    struct fetch *fetch);
struct fetch plan_fetch(const struct resolver_options *options, const struct task *task,
			const struct answer *answer);

/* The special-use zone that the forwarded name is in; NULL if it is in none, or is forwarded
 * anyway. */
const struct special_zone *special_zone_for(const struct resolver_options *options,
					    const struct answer *answer);

bool client_is_cluster_dns(const struct resolver_options *options, const struct task *task);
