#include "lib/base/text.h"
#include "lib/dns/rdata.h"
#include "node/corefile/plugins.h"
#include "sources/cluster/options.h"

/* CoreDNS's defaults. */
#define KUBERNETES_TTL 5
#define SUCCESS_TTL 3600
#define DENIAL_TTL 1800
#define STALE_SECONDS 3600

static int64_t number_or(const char *word, uint64_t max, int64_t otherwise)
{
	struct error ignored;
	uint64_t number;

	return text_to_number(word, max, &number, &ignored) ? otherwise : (int64_t)number;
}

/* Only for what is below a Service that exists, so that the search path stays in the kernel. */
static void leave_below_services(struct review *review, const char *labels)
{
	const uint8_t *domain = review->options->domain;
	AUTO_FREE char *glob = xformat("%s.*.*.svc.%s", labels, name_text(domain).text);
	struct reach reach = OUR_QUERIES;

	reach.depth = (uint8_t)(name_label_count(domain) + 3);
	leave_glob(review, domain, glob, reach);
}

static void review_pods(struct review *review, const struct directive *option)
{
	uint8_t pods[DNS_NAME_MAX];

	review->corefile->pod_names = !word_is(option, 1, "disabled");
	if (review->corefile->pod_names && !word_is(option, 1, "insecure") &&
	    name_make_child(pods, "pod", review->options->domain))
		leave_zone(review, pods, OUR_QUERIES);
}

static void review_fallthrough(struct review *review, const struct directive *option)
{
	const uint8_t *domain = review->options->domain;
	AUTO_VECTOR zone_names zones = zones_from(review, option, 1);

	vector_for_each (zone, &zones) {
		bool is_inside = name_is_within(zone->name, domain);

		if (is_inside || name_is_within(domain, zone->name))
			leave_zone(review, is_inside ? zone->name : domain,
				   (struct reach){ ALL_TYPE_BITS, PASS_MISSING, 0 });
	}
}

static bool is_inert(const struct directive *option)
{
	return word_is_among(option, 0,
			     TEXTS("tls", "startup_timeout", "apiserver_qps", "apiserver_burst",
				   "apiserver_max_inflight", "resyncperiod", "upstream", "transfer",
				   "multicluster"));
}

static void review_option(struct review *review, const struct directive *option,
			  const zone_names *zones, bool has_domain)
{
	review_begin(review, option, PASS_CACHED);
	if (word_is(option, 0, "ttl")) {
		if (number_or(word_at(option, 1), CLUSTER_TTL_MAX, NOT_STATED) == NOT_STATED &&
		    !strstr(word_at(option, 1), "{$"))
			review_refuse(review, "the TTL is not a number from 0 to 3600");
		if (has_domain)
			review->corefile->ttl =
				number_or(word_at(option, 1), CLUSTER_TTL_MAX, NOT_STATED);
	} else if (word_is(option, 0, "pods")) {
		if (has_domain)
			review_pods(review, option);
	} else if (word_is(option, 0, "fallthrough")) {
		review_fallthrough(review, option);
	} else if (word_is(option, 0, "zonal")) {
		leave_below_services(review, "*._zone");
	} else if (word_is(option, 0, "endpoint_pod_names")) {
		leave_below_services(review, "*");
		leave_zones(review, zones,
			    (struct reach){ TYPE_BIT_SRV | TYPE_BIT_PTR, PASS_FOUND, 0 });
	} else if (word_is(option, 0, "kubeconfig") || word_is(option, 0, "endpoint")) {
		review_remark(review, "wiredns assumes that this is the cluster that it watches");
	} else if (!is_inert(option)) {
		leave_zones(review, zones, OUR_QUERIES);
		review_remark(review, "wiredns cannot tell which Services this option concerns");
	}
}

void review_kubernetes(struct review *review)
{
	const struct directive *plugin = review->directive;
	AUTO_VECTOR zone_names zones = zones_from(review, plugin, 1);
	bool has_domain = false, is_first = true;

	for (unsigned i = 0; i < CLUSTER_ZONES; i++) {
		const uint8_t *ours = cluster_zone(review, i);
		bool serves = block_serves(review, ours) && zones_cover(&zones, ours);

		review->is_served[i] |= serves;
		has_domain |= serves && !i;
	}
	/* Another domain, or a zone for several clusters. PTR records lead into the first. */
	vector_for_each (zone, &zones) {
		if (name_is_within(zone->name, (const uint8_t *)"\004arpa") || !*zone->name)
			continue;
		leave_zone(review, zone->name, OUTSIDE_QUERIES);
		for (unsigned i = 1; is_first && has_domain && i < CLUSTER_ZONES &&
				     !name_equal(zone->name, review->options->domain);
		     i++)
			leave_zone(review, cluster_zone(review, i),
				   (struct reach){ TYPE_BIT_PTR, PASS_FOUND, 0 });
		is_first = false;
	}
	if (has_domain) {
		review->corefile->ttl = KUBERNETES_TTL;
		review->corefile->pod_names = false;
	}
	vector_for_each (option, &plugin->block)
		review_option(review, option, &zones, has_domain);
}

/* Go's form, such as 1h30m, which a zone file has too. */
static int64_t duration_or(const char *word, int64_t otherwise)
{
	struct error ignored;
	uint32_t seconds;

	return ttl_parse(word, &seconds, &ignored) ? otherwise : seconds;
}

struct cache_settings {
	int64_t success, denial, stale;
	bool spares_domain;
};

/* disable success|denial [ZONE]... */
static void review_disable(struct review *review, const struct directive *option,
			   struct cache_settings *settings)
{
	AUTO_VECTOR zone_names zones = zones_from(review, option, 2);
	bool is_success = word_is(option, 1, "success");

	review_begin(review, option, PASS_RELAYED);
	settings->spares_domain |= is_success && zones_cover(&zones, review->options->domain);
	if (zones_cover(&zones, NAME_ROOT))
		*(is_success ? &settings->success : &settings->denial) = 0;
	else
		leave_zones(review, &zones, OUTSIDE_QUERIES);
}

/* cache [TTL] [ZONE]... It also caps the TTLs that the kubernetes plugin gives. */
void review_cache(struct review *review)
{
	const struct directive *cache = review->directive;
	int64_t ttl = number_or(word_at(cache, 1), INT32_MAX, NOT_STATED);
	AUTO_VECTOR zone_names zones = zones_from(review, cache, ttl == NOT_STATED ? 1 : 2);
	struct cache_settings settings = { .success = ttl == NOT_STATED ? SUCCESS_TTL : ttl,
					   .denial = ttl == NOT_STATED ? DENIAL_TTL : ttl,
					   .stale = NOT_STATED };
	const uint8_t *domain = review->options->domain;

	if (review->layer != LAYER_COREDNS)
		return;
	vector_for_each (option, &cache->block) {
		if (word_is(option, 0, "success"))
			settings.success =
				number_or(word_at(option, 2), INT32_MAX, settings.success);
		else if (word_is(option, 0, "denial"))
			settings.denial = number_or(word_at(option, 2), INT32_MAX, settings.denial);
		else if (word_is(option, 0, "serve_stale"))
			settings.stale = duration_or(word_at(option, 1), STALE_SECONDS);
	}
	vector_for_each (option, &cache->block) {
		if (word_is(option, 0, "disable"))
			review_disable(review, option, &settings);
	}
	if (block_serves(review, domain) && zones_cover(&zones, domain) && !settings.spares_domain)
		review->cluster_ttl_max = settings.success;
	if (block_serves(review, NAME_ROOT) && zones_cover(&zones, NAME_ROOT)) {
		review->corefile->cache_ttl = settings.success;
		review->corefile->cache_negative_ttl = settings.denial;
		review->corefile->stale_seconds = settings.stale;
	}
}
