#include "core/resolver/component.h"

#include <unistd.h>

#include "core/resolver/cache_file.h"
#include "core/state.h"
#include "lib/base/log.h"

static void build_access(struct forwarding *forwarding)
{
	access_policy_free(&forwarding->access);
	access_policy_build(&forwarding->access, &forwarding->stated_access,
			    &watcher_host(forwarding->env->watcher)->connected,
			    forwarding->pod_addresses);
	access_policy_add_cluster_dns(&forwarding->access, &forwarding->stated_access,
				      &forwarding->all_cluster_dns);
}

static bool is_from_vm(void *context, uint32_t ifindex, const struct ip *client)
{
	const struct forwarding *forwarding = context;

	return forwarding->is_from_vm &&
	       forwarding->is_from_vm(forwarding->vm_context, ifindex, client);
}

static int open_resolver(void *self, struct error *error UNUSED)
{
	struct forwarding *forwarding = self;
	struct env *env = forwarding->env;

	gethostname(forwarding->host_name, sizeof(forwarding->host_name) - 1);
	build_access(forwarding);
	network_init(&forwarding->network, env->timers, env->descriptors.upstreams);
	forwarding->forwarder = forwarder_new(&forwarding->network);
	forwarding->cluster_forwarder = forwarder_new(&forwarding->network);
	forwarding->forwarder->root_has_replicas = forwarding->to_cluster;
	forwarding->cluster_forwarder->root_has_replicas = true;
	if (forwarding->to_cluster)
		forwarding->direct = forwarder_new(&forwarding->network);
	forwarding->cache = cache_new(env->timers, &forwarding->limits);
	forwarding->query_log.which = forwarding->logged;
	forwarding->resolver = resolver_new(&(struct resolver_options){
		.store = &env->store,
		.access = &forwarding->access,
		.keys = &forwarding->keys,
		.timers = env->timers,
		.cache = forwarding->cache,
		.forwarder = forwarding->forwarder,
		.cluster_dns = forwarding->cluster_forwarder,
		.cluster_dns_endpoints = &forwarding->all_cluster_dns,
		.direct = forwarding->direct,
		.upstream_rate = forwarding->upstream_rate,
		.reply_rate = forwarding->reply_rate,
		.log = &forwarding->query_log,
		.order = forwarding->order,
		.host_name = env->node_name ? env->node_name : forwarding->host_name,
		.is_from_vm = is_from_vm,
		.context = forwarding });
	return 0;
}

/* A saved cache is good only for the same upstreams. The cluster's DNS pods all say the same. */
static char *describe_upstreams(const struct forwarding *forwarding)
{
	AUTO_PUT json_object *texts = json_object_new_array();

	vector_for_each (zone, &forwarding->forwarder->specs) {
		if (forwarding->to_cluster && !*zone->zone)
			continue;
		vector_for_each (upstream, &zone->upstreams) {
			json_append_text(texts, name_text(zone->zone).text);
			json_append_text(texts, upstream_text(upstream).text);
		}
	}
	return xstrdup(json_format(texts, false));
}

static void cross_restart(const struct forwarding *forwarding, bool is_saving)
{
	AUTO_FREE char *path = state_path(forwarding->env, STATE_CACHE);
	AUTO_FREE char *upstreams = describe_upstreams(forwarding);
	struct error error;

	if (path && (is_saving ? cache_file_save(forwarding->cache, upstreams, path, &error)
			       : cache_file_restore(forwarding->cache, upstreams, path, &error)))
		log_warning("some cached answers are lost in this restart: %s", error.text);
}

static void start(void *self)
{
	forwarding_start(self);
	cross_restart(self, false);
}

static void notify(void *self, enum env_event event)
{
	if (event == EVENT_STARTED || event == EVENT_HOST_CHANGED || event == EVENT_CLUSTER_CHANGED)
		build_access(self);
}

static bool is_busy(void *self, uint64_t stage_ms)
{
	const struct forwarding *forwarding = self;

	return forwarding->env->stop_stage == EVENT_DRAINING && stage_ms < DRAIN_TIMEOUT_MS &&
	       forwarding->resolver->responder.pending_count;
}

static void stop(void *self)
{
	const struct forwarding *forwarding = self;
	const struct env *env = forwarding->env;

	if (!env->stop_stage)
		return;
	cache_finish_flushes(forwarding->cache);
	if (!env->is_uninstalling && forwarding->cache->entries.count)
		cross_restart(forwarding, true);
}

static void close_resolver(void *self)
{
	struct forwarding *forwarding = self;

	resolver_free(forwarding->resolver);
	forwarder_free(forwarding->forwarder);
	forwarder_free(forwarding->cluster_forwarder);
	forwarder_free(forwarding->direct);
	cache_free(forwarding->cache);
	access_policy_free(&forwarding->access);
	tsig_keys_free(&forwarding->keys);
	forward_zone_free(&forwarding->root);
	forward_zones_free(&forwarding->zones);
	string_vector_free(&forwarding->override.faults);
	vector_free(&forwarding->cluster_dns);
	vector_free(&forwarding->all_cluster_dns);
	vector_free(&forwarding->system_servers);
}

static void describe(void *self, json_object *status)
{
	const struct forwarding *forwarding = self;
	json_object *cache;

	forwarder_describe_zone(forwarding->forwarder, NAME_ROOT, DNS_A,
				json_set_array(status, "upstreams"));
	cache = json_set_object(status, "cache");
	json_set_number(cache, "entries", forwarding->cache->entries.count);
	json_set_number(cache, "bytes", forwarding->cache->bytes);
	json_set_number(cache, "bytes_max", forwarding->cache->limits.bytes);
}

static const struct public_keys public_keys[] = {
	{ "status", "upstreams" },
	{ "status.cache", "entries bytes bytes_max" },
	{ "upstream", "zone upstream policy state queries failures round_trip_us last_failure" },
	{ 0 },
};

const struct component forwarding_component = {
	.size = sizeof(struct forwarding),
	.settings = forwarding_settings,
	.commands = forwarding_commands,
	.metrics = forwarding_metrics,
	.public_keys = public_keys,
	.open = open_resolver,
	.start = start,
	.stop = stop,
	.close = close_resolver,
	.reload = forwarding_reload,
	.notify = notify,
	.is_busy = is_busy,
	.status = describe,
};
