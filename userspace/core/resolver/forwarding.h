/* The resolver with its cache, and whom it asks: upstreams by zone, and the cluster's own DNS. */
#pragma once

#include <limits.h>

#include "core/env.h"
#include "core/resolver/resolver.h"

/* What a cluster's own configuration says, such as OpenShift's DNS resource. */
struct forwarding_override {
	const forward_zones *zones; /* the root's is the first. NULL: there is no override */
	string_vector faults;       /* for each of those, why it has no upstreams; or NULL */
	const struct ip *server;    /* one that applies the zones itself; may be NULL */
	uint32_t ttl, negative_ttl; /* 0: not stated */
	enum logged_queries logged;
};

struct forwarding {
	struct env *env;

	struct forward_zone root;
	bool to_cluster; /* in place of the root's upstreams */
	forward_zones zones;
	char *resolv_conf;
	unsigned upstream_rate, reply_rate;
	struct cache_limits limits;
	struct {
		bool ttl, negative_ttl, stale_seconds;
	} given;
	enum logged_queries logged;
	enum address_order order;
	struct access_policy stated_access;
	tsig_keys keys;

	/* Later components set these. */
	struct forwarding_override override;
	uint32_t ttl_cap;                             /* 0: none */
	const struct cache_limits *suggested;         /* in place of `limits`; may be NULL */
	sockaddr_vector cluster_dns, all_cluster_dns; /* those that we ask, and all */
	bool awaits_cluster_dns;
	const prefix_vector *pod_addresses; /* may be NULL */
	bool (*is_from_vm)(void *context, uint32_t ifindex, const struct ip *client);
	void *vm_context;

	struct access_policy access;
	struct network network;
	struct forwarder *forwarder, *cluster_forwarder;
	struct forwarder *direct; /* for that one's own queries; NULL unless it is our upstream */
	struct cache *cache;
	struct query_log query_log;
	struct resolver *resolver;
	char host_name[HOST_NAME_MAX + 1];
	bool is_started;

	sockaddr_vector system_servers; /* resolv.conf's */
	struct timer resolv_conf_timer;
	sockaddr_vector read_servers; /* the disk worker's, during a job */
};

extern const struct setting forwarding_settings[];
extern const struct command forwarding_commands[];
extern const struct metric forwarding_metrics[];

/* Chooses the upstreams, and from now on follows resolv.conf. */
void forwarding_start(struct forwarding *forwarding);
/* As a component's `reload`. */
bool forwarding_reload(void *self, void *fresh, const char *setting);
/* Takes its faults. The rest must stay in place until the next call. */
void forwarding_set_override(struct forwarding *forwarding, struct forwarding_override override);
/* For what no setting gives. It must stay in place until the next call. */
void forwarding_suggest_limits(struct forwarding *forwarding, const struct cache_limits *limits);
/* For what is cached from now on, whatever else is set. 0 lifts that. */
void forwarding_cap_ttls(struct forwarding *forwarding, uint32_t seconds);
/* Empties the cache at and below the name. */
void forwarding_forget(struct forwarding *forwarding, const uint8_t *name);
/* After an override. A change empties the cache. */
void forwarding_choose_upstreams(struct forwarding *forwarding);
/* Takes the servers that we are to ask. */
void forwarding_set_cluster_dns(struct forwarding *forwarding, sockaddr_vector *servers);
