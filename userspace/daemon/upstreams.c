/* Whom the daemon asks: its upstreams, and the cluster's own DNS. */
#include "daemon/daemon.h"

#include "base/random.h"

#define RESOLV_CONF "/etc/resolv.conf"

static bool is_ourselves(const struct daemon *daemon, const union endpoint *upstream)
{
	struct ip ip = endpoint_ip(upstream);
	bool is_local = ip_is_loopback(&ip) || host_owns(watcher_host(daemon->watcher), &ip);

	vector_for_each (address, &daemon->config->addresses.listen) {
		struct ip bound = endpoint_ip(address);

		if (endpoint_port(address) == endpoint_port(upstream) &&
		    bound.is_ipv6 == ip.is_ipv6 &&
		    (ip_is_unspecified(&bound) ? is_local : ip_equal(&bound, &ip)))
			return true;
	}
	return false;
}

void daemon_choose_upstreams(struct daemon *daemon)
{
	const endpoint_vector *given = &daemon->config->upstreams;
	endpoint_vector system = { 0 };
	struct error error;

	if (!given->count && upstreams_from_resolv_conf(RESOLV_CONF, &system, &error))
		log_warning("%s", error.text);
	vector_for_each (upstream, given->count ? given : &system) {
		if (is_ourselves(daemon, upstream))
			log_warning("the upstream %s is this daemon, and is not used",
				    endpoint_text(upstream).text);
		else if (daemon->upstreams.count < UPSTREAMS_MAX)
			vector_push(&daemon->upstreams, *upstream);
	}
	if (!daemon->upstreams.count)
		log_warning("there is no upstream, so names that are not ours get SERVFAIL");
	vector_free(&system);
}

/* Each node takes its own sample, in its own order, which spreads the load. */
static void sample(endpoint_vector *servers)
{
	for (size_t i = 0; i < servers->count && i < UPSTREAMS_MAX; i++) {
		size_t other = i + random_below((uint32_t)(servers->count - i));
		union endpoint held = servers->items[i];

		servers->items[i] = servers->items[other];
		servers->items[other] = held;
	}
	if (servers->count > UPSTREAMS_MAX)
		servers->count = UPSTREAMS_MAX;
}

void daemon_choose_cluster_dns(struct daemon *daemon)
{
	const struct config *config = daemon->config;
	const endpoint_vector *found = records_dns_servers(&daemon->records);
	/* Until the API tells, the likeliest is whoever served the intercepted addresses before. */
	const endpoint_vector *candidates = config->cluster.dns_is_stated
						    ? &config->cluster.stated_dns
					    : found ? found
						    : &config->addresses.intercept;

	daemon->cluster_dns.count = 0;
	vector_for_each (server, candidates) {
		if (!is_ourselves(daemon, server)) {
			vector_push(&daemon->cluster_dns, *server);
		} else if (candidates == found) {
			/* We are the cluster's DNS, and its other servers know no more than we do.
			 */
			daemon->cluster_dns.count = 0;
			break;
		}
	}
	if (candidates == found)
		sample(&daemon->cluster_dns);
	forwarder_set_upstreams(daemon->peers, &daemon->cluster_dns);
}
