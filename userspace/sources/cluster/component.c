#include "sources/cluster/component.h"

#include "core/resolver/component.h"
#include "core/server/component.h"
#include "datapath/component.h"
#include "sources/cluster/dns_service.h"
#include "sources/cluster/settings.h"

#define PASS_ORIGIN "--pass"

/* Ours has the webhook's records, which have limits of their own. */
static void exempt_own_namespace(struct cluster *cluster)
{
	struct namespace_limit own = { .bytes = UINT64_MAX };

	memcpy(own.namespace, cluster->lease_name.namespace, sizeof(own.namespace));
	vector_for_each (limit, &cluster->options.memory) {
		if (!strcmp(limit->namespace, own.namespace))
			return;
	}
	vector_push(&cluster->options.memory, own);
}

static int configure(void *self, struct error *error)
{
	struct cluster *cluster = self;
	struct cluster_options *options = &cluster->options;

	if (cluster->origin.context && !cluster->origin.kubeconfig)
		return error_set(error, "--kube-context needs --kubeconfig");
	cluster->is_watched =
		cluster->origin.kubeconfig || (!cluster->is_ignored && kube_is_in_cluster());
	if (cluster->env->is_controller && !cluster->is_watched)
		return error_set(
			error,
			"--controller needs a cluster: run it in a pod, or give --kubeconfig");
	if (!cluster->domain_is_stated)
		name_copy(options->domain, (const uint8_t *)"\007cluster\005local");
	name_copy(cluster->env->cluster_domain, options->domain);
	exempt_own_namespace(cluster);
	cluster->env->store.hosts.budget = cluster->eager_endpoints;
	options->finds_dns_by_label = !options->dns_services.count;
	if (options->finds_dns_by_label)
		vector_append(&options->dns_services, usual_dns_services,
			      ARRAY_SIZE(usual_dns_services));
	datapath_of(cluster->env)->table.former_table_ms = cluster->timeout_seconds * 1000;
	return 0;
}

static void on_sync_published(void *self)
{
	((struct cluster *)self)->sync_is_published = true;
}

static void on_changed(void *self)
{
	struct cluster *cluster = self;

	if (cluster->env->report)
		return;
	cluster_choose_dns(cluster);
	if (!cluster->has_synced && cluster->api->has_synced) {
		cluster->has_synced = true;
		env_await_kernel(cluster->env, on_sync_published, cluster);
	}
	env_notify(cluster->env, EVENT_CLUSTER_CHANGED);
}

static int open_api(struct cluster *cluster, struct error *error)
{
	struct env *env = cluster->env;
	struct kube_config checked;
	int err;

	if (env->is_offline) {
		err = kube_config_load(&checked, &cluster->origin, error);
		kube_config_free(&checked);
		return err;
	}
	if (kube_thread_open(&cluster->kube, env->loop, &cluster->origin,
			     cluster->timeout_seconds * 1000, error))
		return -EINVAL;
	cluster->api = api_source_new(&cluster->options, cluster->kube, env->updater,
				      (struct callback){ on_changed, cluster });
	if (env->is_controller && !env->report)
		cluster->lease = lease_start(cluster->kube->client, cluster->lease_name.namespace,
					     cluster->lease_name.name, cluster->lease_seconds);
	return 0;
}

static int open_cluster(void *self, struct error *error)
{
	struct cluster *cluster = self;
	struct update *update;

	add_bound_addresses(&cluster->options.own_addresses,
			    &datapath_of(cluster->env)->stated_intercept);
	add_bound_addresses(&cluster->options.own_addresses, &cluster->env->listen);
	if (cluster->is_watched && open_api(cluster, error))
		return -EINVAL;
	update = update_new();
	vector_for_each (suffix, &cluster->passed)
		update_replace_object(update, PASS_ORIGIN,
				      cluster_flag_changeset(suffix->name, CLAIM_PASS_THROUGH));
	updater_submit(cluster->env->updater, update, NULL, NULL);
	return 0;
}

/* All that use the API's thread have been opened. */
static void start(void *self)
{
	struct cluster *cluster = self;

	if (cluster->kube)
		kube_thread_start(cluster->kube);
}

static void notify(void *self, enum env_event event)
{
	struct cluster *cluster = self;

	if (event == EVENT_DRAINING && cluster->lease)
		mailbox_post(cluster->kube->inbox, lease_release, cluster->lease);
}

static bool is_busy(void *self, uint64_t stage_ms)
{
	const struct cluster *cluster = self;

	return cluster->env->stop_stage == EVENT_DRAINING && stage_ms < DRAIN_TIMEOUT_MS &&
	       cluster->lease && !lease_is_released(cluster->lease);
}

/* An update that is applied posts to the thread, so that is stopped once more. */
static void stop(void *self)
{
	struct cluster *cluster = self;

	kube_thread_stop(cluster->kube);
	updater_drain(cluster->env->updater);
	kube_thread_stop(cluster->kube);
}

static void close_cluster(void *self)
{
	struct cluster *cluster = self;

	lease_free(cluster->lease);
	api_source_free(cluster->api);
	kube_thread_close(cluster->kube);
	vector_free(&cluster->options.dns_services);
	vector_free(&cluster->options.stated_dns);
	vector_free(&cluster->options.own_addresses);
	vector_free(&cluster->options.memory);
	vector_free(&cluster->passed);
	vector_free(&cluster->local_dns);
	free(cluster->origin.kubeconfig);
}

/* Stale records are still ready: every node would otherwise fail together with the API server. */
static int check_ready(void *self, string_vector *notes, struct error *why)
{
	const struct cluster *cluster = self;
	uint64_t age_ms = cluster->api ? api_source_age_ms(cluster->api) : 0;

	if (cluster->api && !cluster->sync_is_published)
		return not_ready(why, "the cluster's records are not loaded yet",
				 api_source_failure(cluster->api, why));
	if (age_ms)
		vector_push(notes, xformat("the cluster's records are %llu s old",
					   (unsigned long long)(age_ms / 1000)));
	return 0;
}

static void add_watches(void *self, watch_statuses *statuses)
{
	const struct cluster *cluster = self;

	for (size_t i = 0; cluster->api && i < cluster->api->collections.count; i++)
		watch_add_status(cluster->api->collections.items[i].watch, statuses);
}

static void describe(void *self, json_object *status)
{
	const struct cluster *cluster = self;
	json_object *out = json_set_object(status, "cluster"), *api;
	uint64_t age_ms;

	json_set_text(out, "domain", name_text(cluster->env->cluster_domain).text);
	status_set_sockaddrs(out, "dns", &forwarding_of(cluster->env)->cluster_dns);
	json_set_text(out, "api", NULL);
	if (!cluster->api)
		return;
	api = json_set_object(out, "api");
	age_ms = api_source_age_ms(cluster->api);
	json_set_text(api, "server", cluster->kube->server);
	json_set_text(api, "state",
		      !cluster->has_synced ? "syncing"
		      : age_ms             ? "stale"
					   : "current");
	json_set_number_if(api, "age_seconds", cluster->has_synced, age_ms / 1000);
	status_set_watches(api, add_watches, self);
}

static const struct public_keys public_keys[] = {
	{ "status.cluster", "domain dns" },
	{ "status.cluster.api", "server state age_seconds" },
	{ "status.cluster.api.watches", WATCH_PUBLIC_KEYS },
	{ 0 },
};

const struct component cluster_component = {
	.size = sizeof(struct cluster),
	.is_source = true,
	.settings = cluster_settings,
	.public_keys = public_keys,
	.configure = configure,
	.open = open_cluster,
	.start = start,
	.stop = stop,
	.close = close_cluster,
	.notify = notify,
	.is_busy = is_busy,
	.check_ready = check_ready,
	.status = describe,
	.watches = add_watches,
};
