#include "node/view.h"

#include <stdio.h>

#include "base/text.h"
#include "headers/maps.h"
#include "kube/selector.h"
#include "node/foreign_policies.h"
#include "node/policy.h"

struct judge {
	const struct hashmap *inventory;
	const struct node_options *options;
	struct item *service; /* may be NULL */
	json_object *udp_port, *tcp_port;
	VECTOR(struct party) servers;
	bool families[2];
};

struct item *node_dns_service(const struct hashmap *inventory, const struct node_options *options)
{
	vector_for_each (name, &options->cluster->dns_services) {
		struct item *service = inventory_first(inventory, ITEM_SERVICE, name->namespace);

		if (service)
			return service;
	}
	return NULL;
}

static json_object *service_field(const struct judge *judge, const char *key)
{
	return json_get(item_field(judge->service, "spec"), key);
}

static int number_of(json_object *port)
{
	return json_object_get_int(json_get(port, "port"));
}

static void read_service(struct judge *judge, struct node_view *view)
{
	json_for_each (port, service_field(judge, "ports")) {
		if (text_equal(json_get_text(port, "protocol"), "UDP") &&
		    (!judge->udp_port || number_of(port) == DNS_PORT))
			judge->udp_port = port;
	}
	json_for_each (port, service_field(judge, "ports")) {
		if (text_equal(json_get_text(port, "protocol"), "TCP") &&
		    number_of(port) == number_of(judge->udp_port))
			judge->tcp_port = port;
	}
	for (int is_ipv6 = 0; judge->udp_port && is_ipv6 <= 1; is_ipv6++) {
		struct ip ip;

		judge->families[is_ipv6] =
			ips_find(service_field(judge, "clusterIPs"), is_ipv6, &ip);
		if (judge->families[is_ipv6])
			vector_push(&view->dns_addresses,
				    endpoint_make(&ip, (uint16_t)number_of(judge->udp_port)));
	}
}

static struct party party_of(struct item *pod)
{
	const char *namespace = json_text(item_field(pod, "namespace"));

	return (struct party){ namespace ? namespace : "", item_field(pod, "labels"),
			       item_field(pod, "ips"), item_field(pod, "ports"),
			       json_object_get_boolean(item_field(pod, "host_network")) };
}

static void find_servers(struct judge *judge)
{
	inventory_for_each (pod, judge->inventory, ITEM_DNS_POD, "") {
		if (json_length(item_field(pod, "ips")))
			vector_push(&judge->servers, party_of(pod));
	}
	/* While there are none, whoever could reach the pods to come is still served. */
	if (!judge->servers.count)
		vector_push(
			&judge->servers,
			(struct party){ .namespace = judge->service ? judge->service->scope : "",
					.labels = service_field(judge, "selector"),
					.is_host_network = judge->options->is_standalone });
}

/* A query may land on any of the DNS pods, so all must be in reach. */
static const struct item *find_policy(const struct judge *judge, const struct party *client,
				      const char *protocol, json_object *port)
{
	struct passage passage = { .client = client,
				   .protocol = protocol,
				   .port = json_get(port, "targetPort"),
				   .ip_blocks_match_pods = !inventory_first(judge->inventory,
									    ITEM_API, CILIUM_API) };

	for (size_t i = 0; i < 2 * judge->servers.count; i++) {
		const struct item *policy;

		passage.server = &judge->servers.items[i / 2];
		passage.is_ipv6 = i % 2;
		if (!judge->families[passage.is_ipv6] && judge->families[!passage.is_ipv6])
			continue;
		policy = policy_in_the_way(judge->inventory, &passage);
		if (policy)
			return policy;
	}
	return NULL;
}

/* Of the pod's namespace, or of the whole cluster. */
static struct item *find_foreign(const struct judge *judge, const char *namespace,
				 const char *trait)
{
	inventory_for_each (policy, judge->inventory, ITEM_FOREIGN_POLICY, namespace) {
		if (json_object_get_boolean(item_field(policy, trait)))
			return policy;
	}
	return *namespace ? find_foreign(judge, "", trait) : NULL;
}

static bool is_dns_pod(const struct judge *judge, const struct party *pod)
{
	json_object *selector = service_field(judge, "selector");

	return selector && text_equal(pod->namespace, judge->service->scope) &&
	       labels_include(pod->labels, selector);
}

#define LEAVE(pod, ...) snprintf((pod)->left, sizeof((pod)->left), __VA_ARGS__)

static void judge_pod(const struct judge *judge, const struct party *party, struct node_pod *pod)
{
	struct item *namespace =
		inventory_first(judge->inventory, ITEM_NAMESPACE, party->namespace);
	struct item *foreign = find_foreign(judge, party->namespace, "egress");
	const struct item *policy = find_policy(judge, party, "UDP", judge->udp_port);
	enum outside_names outside = judge->options->outside_names;

	if (!namespace)
		LEAVE(pod, "its namespace is not known yet");
	else if (is_dns_pod(judge, party))
		LEAVE(pod, "it is a pod of the cluster's DNS");
	else if (label_is_true(party->labels, BYPASS_LABEL))
		LEAVE(pod, "it has the label " BYPASS_LABEL);
	else if (label_is_true(item_field(namespace, "labels"), BYPASS_LABEL))
		LEAVE(pod, "its namespace has the label " BYPASS_LABEL);
	else if (policy)
		LEAVE(pod, "the NetworkPolicy %s/%s keeps it from the cluster's DNS", policy->scope,
		      policy->name);
	else if (foreign && !judge->options->ignores_foreign_policies)
		LEAVE(pod, "the %s %s cannot be evaluated", json_text(item_field(foreign, "kind")),
		      foreign->name);
	pod->without_tcp = find_policy(judge, party, "TCP",
				       judge->tcp_port ? judge->tcp_port : judge->udp_port);
	pod->own_names_only = outside == OUTSIDE_NAMES_AUTO
				      ? find_foreign(judge, party->namespace, "names") != NULL
				      : outside == OUTSIDE_NAMES_PASS;
}

static uint64_t hash_value(json_object *value)
{
	const char *text = json_format(value, false);

	return hash_bytes(text, strlen(text), 0);
}

static void add_pod(const struct judge *judge, struct node_view *view, struct item *item)
{
	struct party party = party_of(item);
	struct node_pod *pod;

	if (party.is_host_network || !json_length(party.ips))
		return;
	vector_reserve(&view->pods, 1);
	pod = memset(&view->pods.items[view->pods.count++], 0, sizeof(*pod));
	pod->id = hash_value(item_field(item, "uid"));
	if (json_length(item_field(item, "running")))
		pod->incarnation = hash_value(item_field(item, "running"));
	pod->is_ending = item_field(item, "ending");
	snprintf(pod->name, sizeof(pod->name), "%s/%s", party.namespace, item->name);
	for (int is_ipv6 = 0; is_ipv6 <= 1; is_ipv6++) {
		struct ip ip;

		if (!ips_find(party.ips, is_ipv6, &ip))
			continue;
		pod->ips[is_ipv6] = ip;
		vector_push(&view->pod_addresses, prefix_make(ip, 8 * ip_size(&ip)));
	}
	judge_pod(judge, &party, pod);
}

bool node_pod_has(const struct node_pod *pod, const struct ip *ip)
{
	return !ip_is_unspecified(ip) && ip_equal(&pod->ips[ip->is_ipv6], ip);
}

static void find_displaced(struct node_view *view)
{
	vector_for_each (pod, &view->pods) {
		vector_for_each (other, &view->pods)
			pod->is_displaced |= other != pod && !other->is_ending &&
					     (node_pod_has(pod, &other->ips[0]) ||
					      node_pod_has(pod, &other->ips[1]));
	}
}

static int by_id(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static bool has_label(const struct hashmap *inventory, enum item_kind kind, const char *scope,
		      const char *label)
{
	return label_is_true(item_field(inventory_first(inventory, kind, scope), "labels"), label);
}

struct node_view *node_view_build(const struct hashmap *inventory,
				  const struct node_options *options, bool is_current)
{
	struct node_view *view = node_view_retain(xzalloc(sizeof(*view)));
	struct judge judge = { .inventory = inventory,
			       .options = options,
			       .service = node_dns_service(inventory, options) };

	view->is_current = is_current;
	if (has_label(inventory, ITEM_NODE, "", BYPASS_LABEL))
		view->bypass |= BYPASS_NODE;
	if (has_label(inventory, ITEM_NAMESPACE, CLUSTER_BYPASS_NAMESPACE, CLUSTER_BYPASS_LABEL))
		view->bypass |= BYPASS_CLUSTER;
	read_service(&judge, view);
	find_servers(&judge);
	inventory_for_each (pod, inventory, ITEM_LOCAL_POD, "")
		add_pod(&judge, view, pod);
	vector_sort(&view->pods, by_id);
	find_displaced(view);
	vector_free(&judge.servers);
	return view;
}

uint64_t node_view_hash(const struct node_view *view)
{
	uint64_t hash = view->bypass << 1 | view->is_current;

	vector_for_each (pod, &view->pods)
		hash = hash_bytes(pod, sizeof(*pod), hash);
	vector_for_each (address, &view->dns_addresses)
		hash = hash_bytes(address, endpoint_size(address), hash);
	return hash;
}

const struct node_pod *node_view_find(const struct node_view *view, uint64_t id)
{
	return view->pods.count ? bsearch(&id, view->pods.items, view->pods.count,
					  sizeof(struct node_pod), by_id)
				: NULL;
}

struct node_view *node_view_retain(struct node_view *view)
{
	if (view)
		view->references++;
	return view;
}

void node_view_release(struct node_view *view)
{
	if (!view || --view->references)
		return;
	vector_free(&view->pods);
	vector_free(&view->pod_addresses);
	vector_free(&view->dns_addresses);
	free(view);
}
