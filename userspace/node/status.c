#include "node/status.h"

#include "core/resolver/component.h"
#include "datapath/attach/self_check.h"
#include "datapath/component.h"
#include "node/node.h"
#include "sources/cluster/component.h"

struct pod_counts {
	size_t by_level[SERVICE_LEVEL_COUNT], served;
};

static struct pod_counts count_pods(const struct kube_node *node)
{
	AUTO_VECTOR pod_reports reports = pod_provider_reports(&node->pods);
	struct pod_counts counts = { 0 };

	vector_for_each (report, &reports) {
		counts.by_level[report->service.level]++;
		counts.served += is_served(&report->service);
	}
	return counts;
}

/* Unless the settings, or a full table, have the kernel leave that question to others. */
static bool kernel_must_answer(const struct kube_node *node, const struct datapath *datapath)
{
	struct answer answer;

	store_answer(&(struct question){ .store = &node->env->store,
					 .name = node->env->cluster_domain,
					 .type = DNS_SOA },
		     &answer);
	return !answer.is_pass_through && !datapath_bypass(datapath) && !datapath->shadow &&
	       !publisher_stats(datapath->publisher).overflow;
}

static int check_datapath(const struct kube_node *node, struct error *error)
{
	const struct env *env = node->env;
	const struct datapath *datapath = datapath_of(env);

	if (!env->intercept.count)
		return error_set(
			error,
			"the cluster's DNS Service was not found: name it with --dns-service");
	if (!datapath->publisher)
		return error_set(error, "the BPF programs are unloaded");
	return kernel_must_answer(node, datapath)
		       ? self_check(&datapath->attach.programs, &datapath->attach.links,
				    &forwarding_of(env)->access, &env->intercept,
				    env->cluster_domain, error)
		       : 0;
}

int node_check_ready(void *self, string_vector *notes, struct error *why)
{
	struct kube_node *node = self;
	struct pod_counts counts = count_pods(node);

	if (node->env->node_name && !node->pods.snapshot)
		return not_ready(why, "the node's pods and their policies are not known yet",
				 watch_set_failure(&node->watch.watches, why));
	if (node->env->node_name && node->env->is_ready && check_datapath(node, why))
		return error_wrap(why, NOT_INTERCEPTING);
	if (datapath_bypass(datapath_of(node->env)))
		vector_push(notes, xstrdup("all traffic bypasses wiredns"));
	/* Pods that the network denies must not hold up a rollout. */
	if (counts.by_level[SERVICE_NOTHING] && !counts.served)
		vector_push(notes, xstrdup("no pod is served: see `wirednsctl link`"));
	return 0;
}

void node_add_watches(void *self, watch_statuses *statuses)
{
	struct kube_node *node = self;

	if (node->env->node_name)
		watch_set_add_status(&node->watch.watches, statuses);
}

static void count_cause(json_object *causes, const struct pod_report *report)
{
	json_object *cause = NULL;

	json_for_each (known, causes) {
		if (!strcmp(json_get_text(known, "because"), report->service.why))
			cause = known;
	}
	if (!cause) {
		cause = json_append_object(causes);
		json_set_text(cause, "state", pod_state_names[report->service.level]);
		json_set_text(cause, "because", report->service.why);
		json_set_text(cause, "pod", report->name);
	}
	json_set_number(cause, "pods", json_get_number(cause, "pods") + 1);
}

static void describe_pods(const struct kube_node *node, json_object *out)
{
	json_object *states = json_set_object(out, "states"),
		    *causes = json_set_array(out, "causes");
	AUTO_VECTOR pod_reports reports = pod_provider_reports(&node->pods);
	struct pod_counts counts = count_pods(node);
	size_t addressed = 0;

	vector_for_each (report, &reports) {
		addressed +=
			node_pod_has_address(node_snapshot_find(node->pods.snapshot, report->id));
		if (*report->service.why && report->service.level <= SERVICE_NOTHING)
			count_cause(causes, report);
	}
	for (enum service_level level = 0; level < SERVICE_LEVEL_COUNT; level++)
		json_set_number(states, pod_state_names[level], counts.by_level[level]);
	json_set_number(out, "pods", addressed);
	json_set_number(out, "pods_served", counts.served);
	json_set_number(out, "pods_unchecked", pod_provider_count_unchecked(&node->pods));
}

void node_describe(void *self, json_object *status)
{
	const struct kube_node *node = self;
	const struct datapath *datapath = datapath_of(node->env);
	json_object *cluster = json_get(status, "cluster"), *out = json_set_object(status, "node"),
		    *passed;

	json_set_bool(cluster, "dns_out_of_reach", node->pods.dns_is_out_of_reach);
	json_set_bool(cluster, "misses_pass", datapath->attach.links_pass_misses);
	json_set_bool(cluster, "denials_handed_back", node->fallback.is_on);
	json_set_text(out, "name", node->env->node_name);
	json_set_text(out, "mode", MODE_NAMES[node->watch.options.mode]);
	json_object_object_add(out, "bypass", bypass_describe(datapath_bypass(datapath)));
	passed = json_set_array(out, "pass");
	vector_for_each (suffix, &cluster_of(node->env)->passed)
		json_append_text(passed, name_text(suffix->name).text);
	if (!node->env->node_name)
		return;
	json_set_text(out, "dns_service",
		      node->pods.snapshot && *node->pods.snapshot->dns_service
			      ? node->pods.snapshot->dns_service
			      : NULL);
	json_set_bool(out, "dns_has_endpoints", node->pods.dns_has_endpoints);
	json_set_bool(out, "path_check", node->pods.checks_paths);
	describe_pods(node, out);
	status_set_watches(out, node_add_watches, self);
}

const struct public_keys node_public_keys[] = {
	{ "status.cluster", "dns_out_of_reach misses_pass denials_handed_back" },
	{ "status.node", "name mode pass dns_service dns_has_endpoints path_check pods pods_served "
			 "pods_unchecked" },
	{ "status.node.bypass", "*" },
	{ "status.node.states", "*" },
	{ "status.node.watches", WATCH_PUBLIC_KEYS },
	{ 0 },
};

static void from_pods(void *self, struct samples *samples)
{
	struct pod_counts counts = count_pods(self);

	for (enum service_level level = 0; level < SERVICE_LEVEL_COUNT; level++)
		sample(samples, pod_state_names[level], counts.by_level[level]);
}

const struct metric node_metrics[] = {
	{ "pods", "This node's pods, by which of their queries wiredns serves.", from_pods,
	  .label = "state" },
	{ 0 },
};
