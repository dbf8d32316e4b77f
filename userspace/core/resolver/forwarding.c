#include "core/resolver/forwarding.h"

#include <sys/param.h>

#include "lib/base/log.h"
#include "lib/dns/address_name.h"

#define RESOLV_CONF_EVERY_MS 3000

struct zone_plan {
	const struct forwarding *forwarding;
	struct forward_zone defaults;
	forward_zones zones;
	string_vector complaints;
};

static struct forward_zone root_zone(const sockaddr_vector *servers, enum forward_policy policy)
{
	struct forward_zone zone = { .policy = policy };

	for (size_t i = 0; i < servers->count && i < UPSTREAMS_MAX; i++)
		vector_push(&zone.upstreams,
			    (struct upstream_spec){ .address = servers->items[i] });
	return zone;
}

/* What --upstream says, or else resolv.conf. */
static struct forward_zone default_zone(const struct forwarding *forwarding)
{
	if (forwarding->root.upstreams.count)
		return forward_zone_copy(&forwarding->root, NAME_ROOT);
	return root_zone(forwarding->to_cluster ? &forwarding->cluster_dns
						: &forwarding->system_servers,
			 forwarding->root.policy);
}

static bool leads_to_cluster_dns(const struct forwarding *forwarding,
				 const struct forward_zone *zone)
{
	const struct ip *server = forwarding->override.server;

	vector_for_each (upstream, &zone->upstreams) {
		struct ip ip = sockaddr_ip(&upstream->address);

		if (!env_listens_on(forwarding->env, &upstream->address) &&
		    (sockaddrs_hold(&forwarding->cluster_dns, &upstream->address) ||
		     (server && ip_equal(&ip, server))))
			return true;
	}
	return forwarding->to_cluster;
}

static void use_upstream(struct zone_plan *plan, struct forward_zone *zone,
			 const struct upstream_spec *spec)
{
	struct error error;

	if (env_listens_on(plan->forwarding->env, &spec->address))
		vector_push(
			&plan->complaints,
			xformat("the upstream %s is this daemon's own address, so it is not used",
				upstream_text(spec).text));
	else if (upstreams_add(&zone->upstreams, spec, &error))
		vector_push(&plan->complaints, xformat("the upstream %s is not used: %s",
						       upstream_text(spec).text, error.text));
}

static void add_zone(struct zone_plan *plan, const struct forward_zone *stated, const char *fault)
{
	const char *authority =
		stated->authority ? stated->authority : plan->forwarding->root.authority;
	struct forward_zone zone = { .policy = stated->policy };

	if (forward_zones_find(&plan->zones, stated->zone))
		return;
	name_copy(zone.zone, stated->zone);
	zone.authority = authority ? xstrdup(authority) : NULL;
	vector_for_each (spec, &stated->upstreams) {
		if (spec->address.any.sa_family) {
			use_upstream(plan, &zone, spec);
			continue;
		}
		vector_for_each (standard, &plan->defaults.upstreams) {
			struct upstream_spec own = *standard;

			own.transport = own.transport == OVER_UDP ? spec->transport : own.transport;
			use_upstream(plan, &zone, &own);
		}
	}
	if (fault)
		vector_push(&plan->complaints, xformat("%s, so names in %s get SERVFAIL", fault,
						       name_text(zone.zone).text));
	else if (!zone.upstreams.count)
		vector_push(&plan->complaints,
			    xformat("there is no upstream, so names in %s that wiredns has no "
				    "records for get SERVFAIL: see --upstream and --forward",
				    name_text(zone.zone).text));
	vector_push(&plan->zones, zone);
}

/* The DNS pods' own queries go where they would with no cluster's DNS, and never back to it. */
static void choose_direct_zones(struct forwarding *forwarding)
{
	struct zone_plan plan = { .forwarding = forwarding };
	AUTO_VECTOR sockaddr_vector servers = { 0 };

	vector_for_each (server, &forwarding->system_servers) {
		if (!sockaddrs_hold(&forwarding->env->intercept, server) &&
		    !sockaddrs_hold(&forwarding->cluster_dns, server))
			vector_push(&servers, *server);
	}
	plan.defaults = root_zone(&servers, forwarding->root.policy);
	add_zone(&plan, &plan.defaults, NULL);
	vector_for_each (zone, &forwarding->zones)
		add_zone(&plan, zone, NULL);
	forwarder_set_zones(forwarding->direct, &plan.zones);
	string_vector_free(&plan.complaints);
	forward_zone_free(&plan.defaults);
}

/* Returns whether they changed. */
static bool choose_zones(struct forwarding *forwarding)
{
	struct zone_plan plan = { .forwarding = forwarding, .defaults = default_zone(forwarding) };
	const forward_zones *others = forwarding->override.zones;
	char *const *faults = forwarding->override.faults.items;
	bool is_early = forwarding->to_cluster && forwarding->awaits_cluster_dns, has_changed;

	/* The cluster's DNS applies the override itself. */
	if (others && leads_to_cluster_dns(forwarding, &plan.defaults))
		others = NULL;
	add_zone(&plan, others ? others->items : &plan.defaults, others ? *faults : NULL);
	vector_for_each (zone, &forwarding->zones)
		add_zone(&plan, zone, NULL);
	for (size_t i = 1; others && i < others->count; i++)
		add_zone(&plan, &others->items[i], faults[i]);

	if (forwarding->direct)
		choose_direct_zones(forwarding);
	has_changed = forwarder_set_zones(forwarding->forwarder, &plan.zones);
	for (size_t i = 0; has_changed && !is_early && i < plan.complaints.count; i++)
		log_warning("%s", plan.complaints.items[i]);
	string_vector_free(&plan.complaints);
	forward_zone_free(&plan.defaults);
	return has_changed;
}

void forwarding_forget(struct forwarding *forwarding, const uint8_t *name)
{
	fetcher_forget(&forwarding->resolver->recursion.fetcher, name);
}

void forwarding_choose_upstreams(struct forwarding *forwarding)
{
	if (forwarding->is_started && choose_zones(forwarding))
		forwarding_forget(forwarding, NAME_ROOT);
}

static struct cache_limits choose_limits(const struct forwarding *forwarding)
{
	const struct cache_limits *suggested = forwarding->suggested;
	struct cache_limits limits = forwarding->limits;

	if (suggested && !forwarding->given.ttl)
		limits.ttl = suggested->ttl;
	if (suggested && !forwarding->given.negative_ttl)
		limits.negative_ttl = suggested->negative_ttl;
	if (suggested && !forwarding->given.stale_seconds)
		limits.stale_seconds = suggested->stale_seconds;
	if (forwarding->override.ttl)
		limits.ttl = forwarding->override.ttl;
	if (forwarding->override.negative_ttl)
		limits.negative_ttl = forwarding->override.negative_ttl;
	if (forwarding->ttl_cap) {
		limits.ttl = MIN(limits.ttl, forwarding->ttl_cap);
		limits.negative_ttl = MIN(limits.negative_ttl, forwarding->ttl_cap);
	}
	return limits;
}

void forwarding_cap_ttls(struct forwarding *forwarding, uint32_t seconds)
{
	forwarding->ttl_cap = seconds;
	forwarding->cache->limits = choose_limits(forwarding);
}

/* They are our upstream's own, so what it has told us is within them, and the cache stays. */
void forwarding_suggest_limits(struct forwarding *forwarding, const struct cache_limits *limits)
{
	forwarding->suggested = limits;
	forwarding->cache->limits = choose_limits(forwarding);
}

static void apply_limits_and_logging(struct forwarding *forwarding)
{
	struct cache_limits limits = choose_limits(forwarding);

	cache_set_limits(forwarding->cache, &limits);
	forwarding->query_log.which = MAX(forwarding->override.logged, forwarding->logged);
}

void forwarding_set_override(struct forwarding *forwarding, struct forwarding_override override)
{
	string_vector_free(&forwarding->override.faults);
	forwarding->override = override;
	apply_limits_and_logging(forwarding);
}

/* The resolver is built for the cluster's DNS or not, and resolv.conf is read only if needed. */
static bool can_change_upstreams(const struct forwarding *now, const struct forwarding *fresh)
{
	return now->to_cluster == fresh->to_cluster &&
	       (fresh->root.upstreams.count || now->resolv_conf_timer.fire);
}

static bool take_setting(struct forwarding *now, struct forwarding *fresh, const char *setting)
{
	if (!strcmp(setting, "upstream") && can_change_upstreams(now, fresh)) {
		SWAP(now->root.upstreams, fresh->root.upstreams);
	} else if (!strcmp(setting, "upstream-policy")) {
		now->root.policy = fresh->root.policy;
	} else if (!strcmp(setting, "upstream-ca")) {
		SWAP(now->root.authority, fresh->root.authority);
	} else if (!strcmp(setting, "forward")) {
		SWAP(now->zones, fresh->zones);
	} else if (!strcmp(setting, "allow-query")) {
		SWAP(now->stated_access.query, fresh->stated_access.query);
		now->stated_access.query_has_private = fresh->stated_access.query_has_private;
	} else if (!strcmp(setting, "allow-recursion")) {
		SWAP(now->stated_access.recursion, fresh->stated_access.recursion);
	} else if (!strcmp(setting, "cache-ttl")) {
		now->limits.ttl = fresh->limits.ttl;
		now->given.ttl = fresh->given.ttl;
	} else if (!strcmp(setting, "cache-negative-ttl")) {
		now->limits.negative_ttl = fresh->limits.negative_ttl;
		now->given.negative_ttl = fresh->given.negative_ttl;
	} else if (!strcmp(setting, "serve-stale")) {
		now->limits.stale_seconds = fresh->limits.stale_seconds;
		now->given.stale_seconds = fresh->given.stale_seconds;
	} else if (!strcmp(setting, "log-queries")) {
		now->logged = fresh->logged;
	} else {
		return false;
	}
	return true;
}

bool forwarding_reload(void *self, void *fresh, const char *setting)
{
	if (!take_setting(self, fresh, setting))
		return false;
	apply_limits_and_logging(self);
	forwarding_choose_upstreams(self);
	return true;
}

void forwarding_set_cluster_dns(struct forwarding *forwarding, sockaddr_vector *servers)
{
	bool had_any = forwarding->cluster_dns.count;
	forward_zones zones = { 0 };

	vector_free(&forwarding->cluster_dns);
	forwarding->cluster_dns = *servers;
	vector_push(&zones, root_zone(servers, POLICY_SEQUENTIAL));
	forwarder_set_zones(forwarding->cluster_forwarder, &zones);
	if (had_any != (servers->count > 0)) {
		forwarding_forget(forwarding, REVERSE_ZONE_IPV4);
		forwarding_forget(forwarding, REVERSE_ZONE_IPV6);
	}
	/* Its pods come and go, and all say the same, so the cache stays. */
	if (forwarding->to_cluster && forwarding->is_started)
		choose_zones(forwarding);
	else
		forwarding_choose_upstreams(forwarding);
}

static void read_resolv_conf(void *context)
{
	struct forwarding *forwarding = context;
	struct error ignored;

	if (upstreams_from_resolv_conf(forwarding->resolv_conf, &forwarding->read_servers,
				       &ignored))
		forwarding->read_servers.count = 0;
}

static void schedule_reading(struct forwarding *forwarding)
{
	struct timers *timers = forwarding->env->timers;

	timer_set(timers, &forwarding->resolv_conf_timer,
		  timers_now(timers) + RESOLV_CONF_EVERY_MS);
}

/* A file that is being rewritten, or has lost its servers, leaves the last good ones. */
static void on_resolv_conf_read(void *context)
{
	struct forwarding *forwarding = context;
	sockaddr_vector *read = &forwarding->read_servers;

	if (read->count && !sockaddrs_equal(read, &forwarding->system_servers)) {
		log_info("the nameservers in %s have changed", forwarding->resolv_conf);
		forwarding->system_servers.count = 0;
		vector_append(&forwarding->system_servers, read->items, read->count);
		forwarding_choose_upstreams(forwarding);
	}
	vector_free(read);
	schedule_reading(forwarding);
}

static void on_resolv_conf_due(struct timer *timer)
{
	struct forwarding *forwarding = container_of(timer, struct forwarding, resolv_conf_timer);

	worker_submit(forwarding->env->disk, read_resolv_conf, on_resolv_conf_read, forwarding);
}

void forwarding_start(struct forwarding *forwarding)
{
	struct error error;

	if (!forwarding->root.upstreams.count) {
		if (upstreams_from_resolv_conf(forwarding->resolv_conf, &forwarding->system_servers,
					       &error))
			log_warning("%s", error.text);
		forwarding->resolv_conf_timer.fire = on_resolv_conf_due;
		schedule_reading(forwarding);
	}
	forwarding->is_started = true;
	choose_zones(forwarding);
}
