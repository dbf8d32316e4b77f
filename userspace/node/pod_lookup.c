#include "node/pod_lookup.h"

#include "node/node.h"

static void describe(const struct pod_provider *pods, const struct pod_report *report,
		     struct found_pod *found)
{
	const struct link_state *link =
		link_states_find(&pods->datapath->attach.links, report->ifindex);

	*found = (struct found_pod){ .pod = node_snapshot_find(pods->snapshot, report->id),
				     .link = link && link->hook != HOOK_NONE ? link : NULL,
				     .service = report->service };
	vector_for_each (config, &pods->snapshot->dns_configs) {
		if (config->pod_id == report->id)
			found->dns_config = config->text;
	}
}

int pod_lookup(const struct env *env, const char *name, struct found_pod *found,
	       struct error *error)
{
	const struct kube_node *node = env_find(env, &node_component);
	AUTO_VECTOR pod_reports reports = pod_provider_reports(&node->pods);

	if (!env->node_name)
		return error_set(error, "this daemon knows no pods, since it runs without --node");
	if (!strchr(name, '/'))
		return error_set(error, "give the pod as NAMESPACE/%s", name);
	if (!node->pods.snapshot)
		return error_set(error,
				 "the node's pods are not known yet: see `wirednsctl status`");
	vector_for_each (report, &reports) {
		if (!strncmp(report->name, name, sizeof(report->name) - 1)) {
			describe(&node->pods, report, found);
			return 0;
		}
	}
	return error_set(error, "the node %s has no running pod %s", env->node_name, name);
}
