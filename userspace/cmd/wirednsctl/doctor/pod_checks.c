#include "cmd/wirednsctl/doctor/doctor.h"

#include "lib/base/text.h"

#define CHECK_DNS_PODS "Check that the pods behind the DNS Service, such as CoreDNS's, are ready"

static void check_path_check(struct examination *examination, json_object *node)
{
	json_object *cluster = json_get(examination->status, "cluster");

	if (!json_get_bool(node, "path_check"))
		finding_add(examination, "pods", FINDING_WARNING,
			    "Upgrade the chart with --set config.path-check=on",
			    "the path check is off, so wiredns also answers pods that a firewall "
			    "keeps from the cluster's DNS, unless a policy in the API says so");
	else if (!json_get_bool(node, "dns_has_endpoints"))
		finding_add(examination, "pods", FINDING_WARNING, CHECK_DNS_PODS,
			    "the DNS Service has no endpoint, so wiredns cannot check which pods "
			    "may reach it");
	else if (json_get_bool(cluster, "dns_out_of_reach") &&
		 !json_get_bool(cluster, "misses_pass"))
		finding_add(examination, "pods", FINDING_WARNING, CHECK_DNS_PODS,
			    "the cluster's DNS answers neither this node nor its pods, so wiredns "
			    "cannot check which pods may reach it");
	else if (json_get_number(node, "pods_unchecked"))
		finding_add(examination, "pods", FINDING_WARNING,
			    "Set the chart's netnsDir to the folder where the container runtime "
			    "keeps network namespaces",
			    "the network namespaces of %zu pods cannot be entered, so wiredns "
			    "cannot check that they may reach the cluster's DNS",
			    json_get_number(node, "pods_unchecked"));
}

void examine_pods(struct examination *examination)
{
	json_object *node = json_get(examination->status, "node"),
		    *states = json_get(node, "states");
	size_t served = json_get_number(node, "pods_served"),
	       left = json_get_number(states, "nothing");

	if (json_get_bool(json_get(node, "bypass"), "on"))
		finding_add(examination, "pods", FINDING_WARNING,
			    "Run `wirednsctl bypass` to see what turned the bypass on",
			    "all traffic bypasses wiredns");
	if (!states)
		return;
	if (left && !served)
		finding_add(examination, "pods", FINDING_FAILURE, "See the causes below",
			    "none of this node's %zu pods is served", left);
	else
		finding_add(examination, "pods", FINDING_OK, NULL, "%zu of %zu pods %s served",
			    served, served + left,
			    text_equal(json_get_text(node, "mode"), "shadow") ? "would be" : "are");
	json_for_each (cause, json_get(node, "causes")) {
		size_t others = json_get_number(cause, "pods") - 1;
		AUTO_FREE char *who =
			others ? xformat("%s and %zu more are", json_get_text(cause, "pod"), others)
			       : xformat("%s is", json_get_text(cause, "pod"));

		finding_add(examination, "pods", FINDING_WARNING,
			    "Nothing, if that is intended: the queries that wiredns does not serve "
			    "go to the cluster's DNS as before",
			    "%s %s: %s", who,
			    text_equal(json_get_text(cause, "state"), "nothing") ? "not served"
										 : "served in part",
			    json_get_text(cause, "because"));
	}
	check_path_check(examination, node);
}
