#include "sources/externaldns/service.h"

#include "lib/base/text.h"
#include "sources/externaldns/backends.h"
#include "sources/externaldns/text_tree.h"

static bool annotation_is(const struct naming *naming, const char *key, const char *value)
{
	return text_equal(naming_annotation(naming, key), value);
}

static json_object *spec_of(const struct naming *naming, const char *key)
{
	return json_at(naming->object->json, "spec", key);
}

static bool spec_is(const struct naming *naming, const char *key, const char *value)
{
	return text_equal(json_text(spec_of(naming, key)), value);
}

/* Makes the builder's name a child of `parent`. */
static bool set_child_name(struct builder *builder, const char *labels, const uint8_t *parent)
{
	AUTO_FREE char *text = xformat("%s.%s", labels, name_text(parent).text);

	return builder_set_name(builder, text);
}

/* `node` may be NULL. */
static void collect_addresses(const struct backend_node *node, const char *type,
			      string_vector *targets)
{
	for (size_t i = 0; node && i < node->count; i++) {
		if (text_equal(node->addresses[i].type, type))
			texts_add(targets, node->addresses[i].address);
	}
}

static void collect_pod_targets(struct naming *naming, const struct backend_pod *pod,
				const char *address, string_vector *targets)
{
	text_split(pod->target, targets);
	if (targets->count)
		return;
	if (annotation_is(naming, "endpoints-type", "NodeExternalIP"))
		collect_addresses(related_find(naming->object, &backend_nodes, pod->node),
				  "ExternalIP", targets);
	else if (annotation_is(naming, "endpoints-type", "HostIP") ||
		 naming->builder.options->publishes_host_ip)
		texts_add(targets, pod->host_ip);
	else
		texts_add(targets, address);
}

static void add_endpoint(struct naming *naming, const struct backend_endpoint *endpoint,
			 const uint8_t *name, string_vector *all)
{
	const struct backend_pod *pod = related_find(naming->object, &backend_pods, endpoint->pod);
	AUTO_STRINGS string_vector targets = { 0 };

	if (!pod || !backend_pods.concerns(&pod->head, naming->object->json) ||
	    (!endpoint->is_ready && !naming->builder.options->publishes_not_ready &&
	     !spec_is(naming, "publishNotReadyAddresses", "true")))
		return;
	collect_pod_targets(naming, pod, endpoint->address, &targets);
	vector_for_each (target, &targets)
		texts_add(all, *target);
	if (pod->hostname && !name_is_wildcard(name) &&
	    set_child_name(&naming->builder, pod->hostname, name))
		add_sorted_targets(naming, &targets);
}

static void add_headless(struct naming *naming)
{
	const struct related_cache *slices = related_cache(naming->object, &backend_slices);
	struct endpoint_reader *reader = &naming->builder.reader;
	string_vector all = { 0 };
	uint8_t name[DNS_NAME_MAX];

	related_cache(naming->object, &backend_pods);
	if (annotation_is(naming, "endpoints-type", "NodeExternalIP"))
		related_cache(naming->object, &backend_nodes);
	if (!slices)
		return;
	name_copy(name, reader->name);
	list_for_each (member, &slices->objects) {
		struct backend_slice *slice =
			container_of(member, struct backend_slice, head.member);

		if (!backend_slices.concerns(&slice->head, naming->object->json))
			continue;
		for (size_t i = 0; i < slice->count; i++)
			add_endpoint(naming, &slice->endpoints[i], name, &all);
	}
	name_copy(reader->name, name);
	reader->has_name = true;
	add_sorted_targets(naming, &all);
}

/* Returns a tree of the names of the nodes that have the Service's pods of the highest rank. */
static void *nodes_with_pods(struct source_object *service)
{
	const struct related_cache *pods = related_cache(service, &backend_pods);
	void *names = NULL;
	int best = 1;

	if (!pods)
		return NULL;
	list_for_each (member, &pods->objects) {
		struct backend_pod *pod = container_of(member, struct backend_pod, head.member);

		if (pod->rank < best || !related_find(service, &backend_nodes, pod->node) ||
		    !backend_pods.concerns(&pod->head, service->json))
			continue;
		if (pod->rank > best) {
			tdestroy(names, free);
			names = NULL;
		}
		best = pod->rank;
		text_tree_count(&names, pod->node);
	}
	return names;
}

static void collect_node_targets(struct naming *naming, const char *type, string_vector *targets)
{
	const struct related_cache *nodes = related_cache(naming->object, &backend_nodes);
	bool is_local = spec_is(naming, "externalTrafficPolicy", "Local");
	void *local = is_local ? nodes_with_pods(naming->object) : NULL;

	if (!nodes)
		return;
	list_for_each (member, &nodes->objects) {
		struct backend_node *node = container_of(member, struct backend_node, head.member);

		if (!node->is_unschedulable &&
		    (!is_local || text_tree_find(&local, node->head.name)))
			collect_addresses(node, type, targets);
	}
	tdestroy(local, free);
}

static void add_node_port(struct builder *builder, json_object *port, const uint8_t *name)
{
	const char *protocol = json_get_text(port, "protocol");
	AUTO_FREE char *labels =
		xformat("_%s._%s", builder->resource->name, protocol ? protocol : "tcp");
	AUTO_FREE char *text =
		xformat("0 50 %s %s", json_get_text(port, "nodePort"), name_text(name).text);
	AUTO_PUT json_object *target = json_object_new_string(text);

	if (set_child_name(builder, labels, name) && builder_admits(builder, DNS_SRV))
		builder_add(builder, DNS_SRV, target);
}

static void add_nodes(struct naming *naming)
{
	string_vector targets = { 0 };
	uint8_t name[DNS_NAME_MAX];

	if (!annotation_is(naming, "access", "private"))
		collect_node_targets(naming, "ExternalIP", &targets);
	if (!targets.count && !annotation_is(naming, "access", "public"))
		collect_node_targets(naming, "InternalIP", &targets);
	add_sorted_targets(naming, &targets);

	name_copy(name, naming->builder.reader.name);
	json_for_each (port, spec_of(naming, "ports")) {
		if (json_get_text(port, "nodePort") && !name_is_wildcard(name))
			add_node_port(&naming->builder, port, name);
	}
}

static void add_targets(struct naming *naming, bool is_internal)
{
	bool is_balanced = spec_is(naming, "type", "LoadBalancer");
	bool is_external = spec_is(naming, "type", "ExternalName") || (is_balanced && !is_internal);
	string_vector targets = { 0 };

	if (add_annotated_targets(naming))
		return;
	if (spec_is(naming, "type", "NodePort"))
		add_nodes(naming);
	else if (spec_is(naming, "clusterIP", "None"))
		add_headless(naming);
	else if (is_external && json_length(spec_of(naming, "externalIPs")))
		texts_add_all(&targets, spec_of(naming, "externalIPs"));
	else if (is_external && is_balanced)
		add_load_balancer_targets(naming);
	else if (is_external)
		texts_add(&targets, json_text(spec_of(naming, "externalName")));
	else if (is_internal || naming->builder.options->publishes_internal_services)
		texts_add(&targets, json_text(spec_of(naming, "clusterIP")));
	add_sorted_targets(naming, &targets);
}

void service_add_targets(struct naming *naming)
{
	add_targets(naming, false);
}

static void add_internal_targets(struct naming *naming)
{
	add_targets(naming, true);
}

/* The tools of --compatibility had no TTL, and knew only load balancers. */
static void add_compatible_names(struct naming *naming)
{
	json_object *metadata = json_get(naming->object->json, "metadata");
	struct builder *builder = &naming->builder;
	uint32_t ttl = builder->reader.ttl;

	builder->reader.ttl = 0;
	if (builder->options->compatibility == COMPATIBILITY_MATE)
		add_names(naming, "the zalando.org/dnsname annotation",
			  json_text_at(metadata, "annotations", "zalando.org/dnsname"),
			  add_load_balancer_targets);
	if (builder->options->compatibility == COMPATIBILITY_MOLECULE &&
	    text_equal(json_text_at(metadata, "labels", "dns"), "route53"))
		add_names(naming, "the domainName annotation",
			  json_text_at(metadata, "annotations", "domainName"),
			  add_load_balancer_targets);
	builder->reader.ttl = ttl;
}

bool service_is_selected(const struct source_object *service)
{
	return list_allows(&service->options->service_types,
			   json_text_at(service->json, "spec", "type"));
}

void service_add_names(struct naming *naming)
{
	add_annotated_names(naming);
	if (!naming->builder.options->ignores_hostname_annotation)
		add_names(naming, "the internal-hostname annotation",
			  naming_annotation(naming, "internal-hostname"), add_internal_targets);
	if (!naming->builder.offered)
		add_compatible_names(naming);
}
