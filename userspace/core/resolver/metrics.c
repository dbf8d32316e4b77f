#include "core/resolver/forwarding.h"
#include "core/resolver/query_metrics.h"

struct upstream_stats {
	uint64_t is_up, loops, queries, failures, round_trip_us;
	struct histogram durations;
};

static void from_resolver(void *self, struct samples *samples)
{
	sample_field(samples, NULL, &((struct forwarding *)self)->resolver->responder.stats);
}

static void from_fetcher(void *self, struct samples *samples)
{
	sample_field(samples, NULL,
		     &((struct forwarding *)self)->resolver->recursion.fetcher.stats);
}

static void from_cache(void *self, struct samples *samples)
{
	sample_field(samples, NULL, ((struct forwarding *)self)->cache);
}

static void from_queries(void *self, struct samples *samples)
{
	sample_queries(samples, &((struct forwarding *)self)->resolver->responder.stats.queries);
}

/* An earlier one that is in use differs from it only in who vouches for it. */
static bool has_namesake(const struct forwarder *forwarder, const struct upstream *upstream)
{
	list_for_each (member, &forwarder->upstreams) {
		const struct upstream *other = container_of(member, struct upstream, member);

		if (other == upstream)
			break;
		if (other->zone_count && upstream_spec_equal(&other->spec, &upstream->spec))
			return true;
	}
	return false;
}

static const uint8_t *first_zone_of(const struct forwarder *forwarder,
				    const struct upstream *upstream)
{
	vector_for_each (zone, &forwarder->zones) {
		for (size_t i = 0; i < zone->spec->upstreams.count; i++) {
			if (zone->upstreams[i] == upstream)
				return zone->spec->zone;
		}
	}
	return NAME_ROOT;
}

static char *label_of(const struct forwarder *forwarder, const struct upstream *upstream)
{
	if (!has_namesake(forwarder, upstream))
		return xstrdup(upstream_text(&upstream->spec).text);
	return xformat("%s for %s", upstream_text(&upstream->spec).text,
		       name_text(first_zone_of(forwarder, upstream)).text);
}

static void add_upstreams(const struct forwarder *forwarder, struct samples *samples)
{
	size_t count = 0;

	list_for_each (member, &forwarder->upstreams) {
		const struct upstream *upstream = container_of(member, struct upstream, member);
		AUTO_FREE char *label = NULL;

		if (!upstream->zone_count || count++ >= SERIES_MAX)
			continue;
		label = label_of(forwarder, upstream);
		sample_field(samples, label,
			     &(struct upstream_stats){
				     !upstream->is_down, upstream->loop_sources.count > 0,
				     upstream->queries, upstream->failures, upstream->round_trip_us,
				     upstream->durations });
	}
}

static void from_upstreams(void *self, struct samples *samples)
{
	add_upstreams(((struct forwarding *)self)->forwarder, samples);
	add_upstreams(((struct forwarding *)self)->cluster_forwarder, samples);
}

#define RESOLVER(field) from_resolver, METRIC_FIELD(struct resolver_stats, field)
#define FETCHER(field) from_fetcher, METRIC_FIELD(struct fetcher_stats, field)
#define CACHE(field) from_cache, METRIC_FIELD(struct cache, field)
#define UPSTREAM(field) \
	from_upstreams, METRIC_FIELD(struct upstream_stats, field), .label = "upstream"
/* The cluster's DNS may be both an upstream and itself. */
#define UPSTREAM_GAUGE(field) UPSTREAM(field), .takes_highest = true
#define COUNTER(key, help, value) \
	{ \
		"daemon_" key "_total", help, value, .stat = "daemon." key \
	}

const struct metric forwarding_metrics[] = {
	{ "queries_answered_total", "Replies, by whether the kernel or the daemon gave them.",
	  RESOLVER(answered), .stat = "daemon.answered", .fixed_label = { "by", "daemon" } },
	{ "request_duration_seconds", "The time from a query's arrival to the daemon's reply.",
	  from_resolver, METRIC_HISTOGRAM(struct resolver_stats, durations) },
	COUNTER("forwarded", "Queries that waited for another server.", RESOLVER(forwarded)),
	COUNTER("forwarded_to_cluster_dns",
		"Queries for the cluster's names that waited for the cluster's DNS.",
		RESOLVER(forwarded_to_cluster_dns)),
	COUNTER("forward_failed", "SERVFAIL replies for lack of an upstream's answer.",
		RESOLVER(forward_failed)),
	COUNTER("refused", "REFUSED replies that the daemon itself gave.", RESOLVER(refused)),
	COUNTER("malformed", "Malformed messages, which got FORMERR or no reply.",
		RESOLVER(malformed)),
	COUNTER("truncated", "Replies that were truncated (TC).", RESOLVER(truncated)),
	COUNTER("rate_limited", "Queries past --rate-limit that the kernel had not stopped.",
		RESOLVER(rate_limited)),
	COUNTER("cache_hits", "The daemon's replies from its cache.", FETCHER(hits)),
	COUNTER("served_stale", "Replies from expired cache entries.", FETCHER(stale)),
	COUNTER("joined", "Queries that waited for the same question, already sent to an upstream.",
		FETCHER(joined)),
	COUNTER("sent_upstream", "Queries sent to other servers.", FETCHER(sent)),
	COUNTER("refreshed", "Cache entries that were asked for again before they expired.",
		FETCHER(refreshed)),
	COUNTER("limited", "Queries past a client's quota or the upstream rate.", FETCHER(limited)),
	COUNTER("cached_failures",
		"Queries that were not forwarded, since the same question had just failed.",
		FETCHER(cached_failures)),
	COUNTER("looped", "Forwarded queries that an upstream sent back to this daemon.",
		FETCHER(looped)),
	COUNTER("evicted", "Cache entries that were evicted to make room for others.",
		CACHE(evicted)),
	{ "cache_entries", "Answers in the cache.", CACHE(entries.count) },
	{ "cache_bytes", "The cache's size.", CACHE(bytes) },
	{ "upstream_up", "1 if the upstream is up, and 0 while it does not reply to probes.",
	  UPSTREAM_GAUGE(is_up) },
	{ "upstream_loops", "1 while the upstream forwards queries back to this daemon.",
	  UPSTREAM_GAUGE(loops) },
	{ "upstream_queries_total", "Queries sent to the upstream.", UPSTREAM(queries) },
	{ "upstream_failures_total", "Queries that the upstream failed to answer.",
	  UPSTREAM(failures) },
	{ "upstream_round_trip_seconds", "The upstream's smoothed round-trip time.",
	  UPSTREAM_GAUGE(round_trip_us), .divisor = 1000000 },
	{ "upstream_request_duration_seconds",
	  "The time from a query to the upstream's reply, of any rcode.", from_upstreams,
	  METRIC_HISTOGRAM(struct upstream_stats, durations), .label = "upstream" },
	QUERY_METRICS(from_queries, "daemon"),
	{ 0 },
};
