#include "core/resolver/forwarding.h"

#include <strings.h>

#include "lib/base/text.h"
#include "lib/dns/key_file.h"

#define CACHE_BYTES_MAX (64ULL << 30)
#define REPLY_RATE_MAX 1000000

static int add_upstream(void *self, const char *value, struct error *error)
{
	struct forwarding *forwarding = self;

	if (!strcasecmp(value, "cluster"))
		forwarding->to_cluster = true;
	else if (upstreams_add_text(&forwarding->root.upstreams, value, error))
		return -EINVAL;
	if (forwarding->to_cluster && forwarding->root.upstreams.count)
		return error_set(error, "give either cluster or addresses, not both");
	return 0;
}

static int set_upstream_policy(void *self, const char *value, struct error *error)
{
	return policy_parse(value, &((struct forwarding *)self)->root.policy, error);
}

static int set_upstream_ca(void *self, const char *value, struct error *error)
{
	return authority_read(value, &((struct forwarding *)self)->root.authority, error);
}

static int add_forward(void *self, const char *value, struct error *error)
{
	return forward_zones_add_text(&((struct forwarding *)self)->zones, value, error);
}

static int add_keys(void *self, const char *value, struct error *error)
{
	return key_file_read(value, &((struct forwarding *)self)->keys, error);
}

static int set_cache_size(void *self, const char *value, struct error *error)
{
	uint64_t bytes;

	if (text_to_size(value, &bytes, error))
		return -EINVAL;
	((struct forwarding *)self)->limits.bytes = bytes;
	return bytes > CACHE_BYTES_MAX ? error_set(error, "%s is more than the limit of 64G", value)
				       : 0;
}

static int setting_parse_clients(const struct setting *setting, void *field, const char *value,
				 struct error *error)
{
	if (strcasecmp(value, "private") != 0)
		return setting_parse_prefixes(setting, field, value, error);
	container_of(field, struct access_policy, query)->query_has_private = true;
	return 0;
}

#define SETTINGS struct forwarding
const struct setting forwarding_settings[] = {
	{ "allow-query", "CIDR",
	  "Clients that may query: a network, or the word private (default all)",
	  ADD_TO(stated_access.query, prefix_vector, clients, 4096), .free = free_pointer_at },
	{ "allow-recursion", "CIDR",
	  "Clients whose queries may be forwarded (default private and connected)",
	  ADD_PREFIX(stated_access.recursion) },
	{ "tsig-key-file", "FILE", "A file of TSIG keys, as tsig-keygen writes them",
	  .repeats = true, .set = add_keys },
	{ "rate-limit", "N",
	  "The most UDP replies a second to a network that may not recurse; 0 is no limit", "0",
	  SET_NUMBER(reply_rate, 0, REPLY_RATE_MAX) },
	{ "order", "ORDER", "The order of addresses in an answer: fixed, round-robin or random",
	  "round-robin", SET_CHOICE(order, TEXTS("fixed", "round-robin", "random")),
	  .min = ORDER_FIXED },
	{ "upstream", "SERVER",
	  "Where to forward other names: [tcp://|tls://]ADDR[:PORT][#NAME], or cluster for the "
	  "cluster's DNS",
	  .repeats = true, .set = add_upstream },
	{ "upstream-policy", "POLICY",
	  "How to choose an upstream: sequential, round-robin or random", "sequential",
	  .set = set_upstream_policy },
	{ "upstream-ca", "FILE", "The CA certificates for tls:// upstreams (default the system's)",
	  .set = set_upstream_ca },
	{ "upstream-rate", "N", "The most queries a second to send upstream; 0 is no limit", "0",
	  SET_NUMBER(upstream_rate, 0, UPSTREAM_RATE_MAX) },
	{ "forward", "ZONE=SERVER,...",
	  "Forward a zone to its own upstreams; the list may also hold policy=POLICY and ca=FILE",
	  .repeats = true, .set = add_forward },
	{ "resolv-conf", "FILE", "Where to find the upstreams if there is no --upstream",
	  "/etc/resolv.conf", SET_TEXT(resolv_conf) },
	{ "cache-size", "SIZE", "The memory for cached answers; 0 turns the cache off", "32M",
	  .set = set_cache_size },
	{ "cache-ttl", "SECONDS", "The longest time that an answer is cached", "900",
	  SET_TTL(limits.ttl), TELLS_GIVEN(given.ttl) },
	{ "cache-negative-ttl", "SECONDS", "The longest time that a negative answer is cached",
	  "30", SET_TTL(limits.negative_ttl), TELLS_GIVEN(given.negative_ttl) },
	{ "serve-stale", "SECONDS",
	  "How long an expired answer may be served while the upstreams fail", "3600",
	  SET_TTL(limits.stale_seconds), TELLS_GIVEN(given.stale_seconds) },
	{ "log-queries", "WHICH",
	  "Which of the daemon's replies to log: none, errors, denials or all", "none",
	  SET_CHOICE(logged, TEXTS("none", "errors", "denials", "all")) },
	{ 0 },
};
