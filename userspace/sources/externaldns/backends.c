#include "sources/externaldns/backends.h"

#include "lib/base/text.h"
#include "lib/kube/selector.h"
#include "sources/cluster/object.h"
#include "sources/externaldns/naming.h"

#define KEEP(object, json, ...) related_keep(&(object)->head, json_text_at(json, __VA_ARGS__))

static struct related_object *decode_pod(const struct externaldns_options *options,
					 json_object *json)
{
	struct backend_pod *pod = related_new(json, sizeof(*pod));
	const char *phase = json_text_at(json, "status", "phase");
	bool is_ready = false, is_terminating = json_at(json, "metadata", "deletionTimestamp");

	json_for_each (condition, json_at(json, "status", "conditions"))
		is_ready |= text_equal(json_get_text(condition, "type"), "Ready") &&
			    text_equal(json_get_text(condition, "status"), "True");
	pod->head.json = json_object_get(json_at(json, "metadata", "labels"));
	pod->hostname = KEEP(pod, json, "spec", "hostname");
	pod->node = KEEP(pod, json, "spec", "nodeName");
	pod->host_ip = KEEP(pod, json, "status", "hostIP");
	pod->target = related_keep(&pod->head, annotation_of(options, json, "target"));
	if (related_keep_flag(&pod->head, text_equal(phase, "Running")))
		pod->rank = 1 + related_keep_flag(&pod->head, is_ready) +
			    related_keep_flag(&pod->head, is_ready && !is_terminating);
	return &pod->head;
}

static bool pod_concerns(const struct related_object *pod, json_object *service)
{
	return labels_include(pod->json, json_at(service, "spec", "selector"));
}

static struct related_object *decode_slice(const struct externaldns_options *options UNUSED,
					   json_object *json)
{
	bool has_addresses = !text_equal(json_get_text(json, "addressType"), "FQDN");
	json_object *endpoints = has_addresses ? json_get(json, "endpoints") : NULL;
	struct backend_slice *slice = related_new(
		json, sizeof(*slice) + json_length(endpoints) * sizeof(*slice->endpoints));

	slice->service = KEEP(slice, json, "metadata", "labels", SERVICE_NAME_LABEL);
	json_for_each (endpoint, endpoints) {
		json_object **addresses = json_items(json_get(endpoint, "addresses"));
		struct backend_endpoint *kept = &slice->endpoints[slice->count];

		if (!addresses || !text_equal(json_text_at(endpoint, "targetRef", "kind"), "Pod"))
			continue;
		kept->pod = KEEP(slice, endpoint, "targetRef", "name");
		kept->address = related_keep(&slice->head, json_text(addresses[0]));
		kept->is_ready = !text_equal(KEEP(slice, endpoint, "conditions", "ready"), "false");
		slice->count++;
	}
	return &slice->head;
}

static bool slice_concerns(const struct related_object *slice, json_object *service)
{
	return text_equal(((const struct backend_slice *)slice)->service,
			  json_text_at(service, "metadata", "name"));
}

static struct related_object *decode_node(const struct externaldns_options *options UNUSED,
					  json_object *json)
{
	json_object *addresses = json_at(json, "status", "addresses");
	struct backend_node *node = related_new(
		json, sizeof(*node) + json_length(addresses) * sizeof(*node->addresses));

	node->is_unschedulable = related_keep_flag(
		&node->head, json_object_get_boolean(json_at(json, "spec", "unschedulable")));
	json_for_each (address, addresses) {
		node->addresses[node->count].type = KEEP(node, address, "type");
		node->addresses[node->count++].address = KEEP(node, address, "address");
	}
	return &node->head;
}

const struct related_kind backend_pods = { "v1", "pods", true, decode_pod,
					   .concerns = pod_concerns };
const struct related_kind backend_slices = { "discovery.k8s.io/v1", "endpointslices", true,
					     decode_slice, .concerns = slice_concerns };
const struct related_kind backend_nodes = { "v1", "nodes", false, .decode = decode_node };
