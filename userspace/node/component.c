#include "core/resolver/component.h"
#include "datapath/component.h"
#include "lib/base/log.h"
#include "lib/control/print.h"
#include "node/node.h"
#include "node/status.h"
#include "sources/cluster/component.h"
#include "sources/cluster/settings.h"

#define NODE_NAME_MAX 253
#define UNINSTALL_CHECK_TIMEOUT_MS 5000

static int configure(void *self, struct error *error)
{
	struct kube_node *node = self;
	struct cluster *cluster = cluster_of(node->env);
	struct forwarding *forwarding = forwarding_of(node->env);
	const char *name = node->env->node_name;

	if (name && !cluster->is_watched)
		return error_set(error,
				 "--node needs a cluster: give --kubeconfig, or run in a pod");
	if (name && node->env->is_controller)
		return error_set(
			error, "--node cannot be used with --controller, which answers no queries");
	if (*node->uninstall_check.daemonset.name && !name)
		return error_set(error, "--daemonset needs --node");
	node->env->descriptors.probes = name ? PROBES_MAX : 0;
	cluster->options.needs_dns_endpoints = name;
	cluster->needs_dns = node->watch.options.mode == MODE_SHADOW;
	if (node->watch.options.mode != MODE_STANDALONE) {
		forwarding->to_cluster |= name && !forwarding->root.upstreams.count;
		return 0;
	}
	if (forwarding->to_cluster || cluster->options.stated_dns.count)
		return error_set(error,
				 "--mode standalone has no cluster's DNS to ask: remove `cluster` "
				 "from --upstream, and any address from --cluster-dns");
	cluster->options.dns_is_stated = true;
	return 0;
}

/* Until the node is known, an earlier daemon's programs stay as they are, with no heartbeat. */
static void release_if_known(void *self)
{
	struct kube_node *node = self;
	struct datapath *datapath = datapath_of(node->env);

	if (!datapath->is_released && node->pods.snapshot && cluster_of(node->env)->has_synced &&
	    !fallback_awaits_check(&node->fallback))
		datapath_release(datapath);
}

static void choose_dns_endpoints(struct kube_node *node)
{
	const sockaddr_vector *servers = cluster_dns_endpoints(cluster_of(node->env));
	struct pod_provider *pods = &node->pods;
	AUTO_VECTOR sockaddr_vector former = pods->backends;
	bool had_endpoints = pods->dns_has_endpoints;

	pods->dns_has_endpoints = servers && servers->count;
	pods->backends = (sockaddr_vector){ 0 };
	if (pods->dns_has_endpoints && node->matches_endpoints)
		vector_append(&pods->backends, servers->items, servers->count);
	if (had_endpoints && !pods->dns_has_endpoints && pods->checks_paths)
		log_warning("the DNS Service has no endpoint, so no pod's path to it can be "
			    "checked. Earlier results still apply, and the policies in the API "
			    "decide whether new pods are served");
	if (had_endpoints != pods->dns_has_endpoints || !sockaddrs_equal(&former, &pods->backends))
		datapath_reconcile(pods->datapath);
}

static bool is_local_dns(void *self, const struct ip *ip)
{
	const struct kube_node *node = self;

	if (!node->pods.snapshot || !node->pods.snapshot->prefers_local_dns)
		return false;
	vector_for_each (pod, &node->pods.snapshot->pods) {
		if (node_pod_has(pod, ip))
			return true;
	}
	return host_owns(watcher_host(node->env->watcher), ip);
}

static void choose_addresses(struct kube_node *node)
{
	struct datapath *datapath = datapath_of(node->env);

	node->intercepts.count = 0;
	vector_for_each (address, &node->pods.snapshot->dns_addresses)
		vector_push(&node->intercepts, *address);
	vector_for_each (address, &node->cache_addresses)
		vector_push(&node->intercepts, *address);
	datapath->more_intercepts = &node->intercepts;
	datapath_choose_addresses(datapath);
}

void node_set_cache_addresses(struct kube_node *node, const sockaddr_vector *addresses)
{
	node->cache_addresses.count = 0;
	vector_append(&node->cache_addresses, addresses->items, addresses->count);
	if (node->pods.snapshot)
		choose_addresses(node);
}

static void on_snapshot(void *self, struct node_snapshot *snapshot)
{
	struct kube_node *node = self;
	struct datapath *datapath = datapath_of(node->env);

	if (snapshot->bypass != (datapath->bypass & ~(uint64_t)BYPASS_COMMAND))
		log_info("%s", snapshot->bypass ? "a label asks for a bypass, so all traffic "
						  "passes wiredns untouched"
						: "no label asks for a bypass any more");
	node_snapshot_release(node->pods.snapshot);
	node->pods.snapshot = snapshot;
	forwarding_of(node->env)->pod_addresses = &snapshot->pod_addresses;
	datapath_set_bypass(datapath, ~(uint64_t)BYPASS_COMMAND, snapshot->bypass);
	choose_addresses(node);
	cluster_review_local_dns(cluster_of(node->env));
	env_notify(node->env, EVENT_HOST_CHANGED);
	release_if_known(node);
}

static int open_node(void *self, struct error *error UNUSED)
{
	struct kube_node *node = self;
	struct env *env = node->env;
	struct cluster *cluster = cluster_of(env);
	struct datapath *datapath = datapath_of(env);

	if (node->watch.options.mode == MODE_SHADOW)
		datapath->shadow =
			shadow_new(&env->store, forwarding_of(env)->cluster_forwarder, env->timers);
	pod_provider_add(&node->pods, datapath);
	node->fallback = (struct fallback){ .env = env,
					    .cluster = cluster,
					    .forwarding = forwarding_of(env),
					    .pods = &node->pods,
					    .concluded = { release_if_known, node } };
	fallback_start(&node->fallback, node->stale_seconds);
	if (!node->env->node_name)
		return 0;
	if (!node->pods.checks_paths)
		log_warning("--path-check is off, so only the policies in the API decide who is "
			    "served");
	datapath->is_held = datapath->may_intercept = true;
	cluster->is_local_dns = is_local_dns;
	cluster->local_context = node;
	node->watch.options.cluster = &cluster->options;
	node->watch.changed = on_snapshot;
	node->watch.context = node;
	node->watch.quota = cluster->api->quota;
	node_watch_start(&node->watch, cluster->kube);
	return 0;
}

static void notify(void *self, enum env_event event)
{
	struct kube_node *node = self;

	if (event == EVENT_CLUSTER_CHANGED && node->env->node_name) {
		choose_dns_endpoints(node);
		release_if_known(node);
	} else if (event == EVENT_STOPPING && *node->uninstall_check.daemonset.name) {
		uninstall_check_start(&node->uninstall_check, node->env, &node->watch);
	} else if (event == EVENT_FALLING_BACK && node->pods.path_check) {
		/* The next daemon inherits the verdicts, and the probes may be sent to us. */
		path_check_freeze(node->pods.path_check);
	}
}

static bool is_busy(void *self, uint64_t stage_ms)
{
	const struct kube_node *node = self;

	return node->env->stop_stage == EVENT_DRAINING && node->uninstall_check.is_pending &&
	       stage_ms < UNINSTALL_CHECK_TIMEOUT_MS;
}

static void close_node(void *self)
{
	struct kube_node *node = self;

	kube_call_cancel(&node->uninstall_check.call);
	fallback_cancel_checks(&node->fallback);
	pod_provider_free(&node->pods);
	shadow_free(datapath_of(node->env)->shadow);
	node_watch_free(&node->watch);
	vector_free(&node->cache_addresses);
	vector_free(&node->intercepts);
	free(node->watch.options.name);
}

static int set_name(void *self, const char *value, struct error *error)
{
	struct kube_node *node = self;

	if (strlen(value) > NODE_NAME_MAX ||
	    value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789-.")])
		return error_set(error, "\"%s\" is not a node's name", value);
	setting_replace(&node->watch.options.name, value);
	node->env->node_name = node->watch.options.name;
	return 0;
}

#define SETTINGS struct kube_node
static const struct setting settings[] = {
	{ "node", "NAME", "Serve the pods of this node, as far as their network policies allow",
	  .set = set_name },
	{ "mode", "MODE",
	  "takeover answers in front of the cluster's DNS, standalone without it, and shadow only "
	  "compares answers",
	  "takeover", SET_CHOICE(watch.options.mode, MODE_NAMES) },
	{ "daemonset", "NAMESPACE/NAME",
	  "wiredns's own DaemonSet. Once it is deleted, a daemon that stops also unloads its "
	  "programs",
	  SET_OBJECT_NAME(uninstall_check.daemonset) },
	{ "match-endpoints", "on|off", "Also answer pods that ask a DNS pod's own address", "on",
	  SET_SWITCH(matches_endpoints) },
	{ "path-check", "on|off", "Serve a pod only once it is seen to reach the cluster's DNS",
	  "on", SET_SWITCH(pods.checks_paths) },
	{ "path-lease", "SECONDS", "How long the result of a path check holds", "120",
	  SET_SECONDS(pods.lease_seconds, PATH_LEASE_MIN_SECONDS, PATH_LEASE_MAX_SECONDS) },
	{ "foreign-policies", "WHAT",
	  "For a pod with no path check, under a policy that wiredns cannot evaluate: leave does "
	  "not intercept it, and ignore serves it",
	  "leave", SET_EITHER(watch.options.ignores_foreign_policies, "leave", "ignore") },
	{ "outside-names", "WHAT",
	  "Who answers pods for names outside the cluster: pass leaves them to the cluster's DNS, "
	  "serve has wiredns answer, and auto passes them only where a policy must see the answers",
	  "auto", SET_CHOICE(watch.options.outside_names, TEXTS("auto", "pass", "serve")) },
	{ "stale-after", "SECONDS",
	  "After this long without the API server, leave negative answers to the cluster's DNS; 0 "
	  "is never",
	  "300", SET_TTL(stale_seconds) },
	{ 0 },
};

static void show_shadow(void *self, struct call *call)
{
	struct shadow *shadow = ((struct kube_node *)self)->pods.datapath->shadow;

	if (shadow)
		call_succeed(call, shadow_report(shadow));
	else
		call_fail(call, "the daemon compares answers only when it runs with --mode shadow");
}

static void print_shadow(json_object *report)
{
	json_object *rows = take_rows(report, "differences");

	print_tree(report, "shadow");
	print_rows(rows, "shadow.differences", TEXTS("name", "type", "count", "ours", "theirs"));
}

static const struct command commands[] = {
	{ "shadow show", "",
	  "List the queries for which wiredns and the cluster's DNS have different "
	  "answers",
	  .examples = TEXTS("shadow show"),
	  .summary = "Show the differences that --mode shadow has found", .run = show_shadow,
	  .print = print_shadow },
	{ 0 },
};

const struct component node_component = {
	.size = sizeof(struct kube_node),
	.settings = settings,
	.commands = commands,
	.metrics = node_metrics,
	.public_keys = node_public_keys,
	.configure = configure,
	.open = open_node,
	.close = close_node,
	.notify = notify,
	.is_busy = is_busy,
	.check_ready = node_check_ready,
	.status = node_describe,
	.watches = node_add_watches,
};
