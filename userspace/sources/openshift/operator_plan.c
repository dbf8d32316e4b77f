#include "sources/openshift/operator_plan.h"

#include "lib/base/text.h"
#include "lib/base/time_text.h"

#define DNS_ADDRESS_NUMBER 10
/* OpenShift's operator puts it back on the resource whenever it is missing. */
#define OPENSHIFT_FINALIZER "dns.operator.openshift.io/dns-controller"
#define UNAVAILABLE_PERCENT_MAX 10

/* The pods' ports have the same names. */
static const struct {
	const char *name, *protocol;
} ports[] = { { "dns", "UDP" }, { "dns-tcp", "TCP" } };

struct pod_counts {
	int wanted, available, updated;
};

int tenth_address(const char *cidr, struct ip *ip, struct error *error)
{
	struct prefix prefix;

	if (prefix_parse(cidr, &prefix, error))
		return -EINVAL;
	if (prefix.length + 4U > 8 * ip_size(&prefix.ip))
		return error_set(error, "%s has no tenth address", cidr);
	*ip = prefix.ip;
	ip->bytes[ip_size(ip) - 1] += DNS_ADDRESS_NUMBER;
	return 0;
}

static int find_address(const struct operator_settings *settings,
			const struct operator_objects *objects, struct ip *ip, struct error *error)
{
	json_object *cidrs = json_at(objects->network, "status", "serviceNetwork");

	*ip = settings->address;
	if (settings->has_address)
		return 0;
	if (!json_length(cidrs))
		cidrs = json_at(objects->service_cidr, "spec", "cidrs");
	if (!json_length(cidrs))
		return error_set(error, "the service network is unknown: set --service-cidr");
	return tenth_address(json_text_item(cidrs, 0), ip, error)
		       ? error_wrap(error, "the service network")
		       : 0;
}

static int count_in(json_object *object, const char *part, const char *key)
{
	return json_object_get_int(json_at(object, part, key));
}

/* It takes no Lease. With a hosted control plane it runs in another cluster. */
const char *why_operator_yields(const struct operator_objects *objects)
{
	if (count_in(objects->deployment, "spec", "replicas") ||
	    count_in(objects->deployment, "status", "replicas"))
		return "OpenShift's operator runs, so wiredns leaves the job to it. To take over, "
		       "scale " OPENSHIFT_OPERATOR_NAMESPACE "/" OPENSHIFT_OPERATOR_NAME " to 0";
	json_for_each (finalizer, json_at(objects->resource, "metadata", "finalizers")) {
		if (!objects->deployment && text_equal(json_text(finalizer), OPENSHIFT_FINALIZER))
			return "OpenShift's operator may run outside the cluster, so wiredns "
			       "leaves the job to it. If it is gone, remove the DNS resource's "
			       "finalizer " OPENSHIFT_FINALIZER;
	}
	return NULL;
}

/* To remove the Service would take the cluster's DNS down, so Removed only lets go of it. */
bool operator_is_unmanaged(const struct operator_objects *objects)
{
	const char *state = json_text_at(objects->resource, "spec", "managementState");

	return text_equal(state, "Unmanaged") || text_equal(state, "Removed");
}

static struct pod_counts count_pods(json_object *daemonset)
{
	bool is_seen = count_in(daemonset, "status", "observedGeneration") >=
		       count_in(daemonset, "metadata", "generation");

	return (struct pod_counts){
		.wanted = count_in(daemonset, "status", "desiredNumberScheduled"),
		.available = count_in(daemonset, "status", "numberAvailable"),
		.updated = is_seen ? count_in(daemonset, "status", "updatedNumberScheduled") : 0,
	};
}

/* Pods of a former mode do not listen. This many at least are both available and up to date. */
static bool can_take_over(struct pod_counts pods)
{
	int sure = pods.available + pods.updated - pods.wanted;

	return sure > 0 && 2 * sure >= pods.wanted;
}

static json_object *pod_labels(const struct operator_objects *objects)
{
	return json_at(objects->daemonset, "spec", "selector", "matchLabels");
}

static bool selects_our_pods(const struct operator_objects *objects)
{
	return pod_labels(objects) &&
	       json_object_equal(json_at(objects->service, "spec", "selector"),
				 pod_labels(objects));
}

static bool has_port(json_object *daemonset, const char *name)
{
	json_object *pod = json_at(daemonset, "spec", "template", "spec");

	json_for_each (container, json_get(pod, "containers")) {
		json_for_each (port, json_get(container, "ports")) {
			if (text_equal(json_get_text(port, "name"), name))
				return true;
		}
	}
	return false;
}

static int check_daemonset(const struct service_name *name, const struct operator_objects *objects,
			   struct error *error)
{
	if (!pod_labels(objects))
		return error_set(error, "there is no DaemonSet %s/%s with matchLabels",
				 name->namespace, name->name);
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		if (!has_port(objects->daemonset, ports[i].name))
			return error_set(error,
					 "the DaemonSet %s/%s has no port called %s: run wiredns "
					 "in standalone mode",
					 name->namespace, name->name, ports[i].name);
	}
	return 0;
}

/* An address cannot be changed, and pods may be using this one. So the Service is never deleted. */
static int check_address(const struct operator_settings *settings, json_object *service,
			 const struct ip *wanted, struct error *error)
{
	const char *present = json_text_at(service, "spec", "clusterIP");

	if (!present || text_equal(present, ip_text(wanted).text))
		return 0;
	return error_set(error,
			 "the Service %s/%s has the address %s, not %s: delete it to have it made "
			 "again, or set --service-cidr",
			 settings->service.namespace, settings->service.name, present,
			 ip_text(wanted).text);
}

static bool patch_changes(json_object *object, json_object *patch) /* NOLINT(misc-no-recursion) */
{
	if (!json_object_is_type(patch, json_type_object))
		return !json_object_equal(object, patch);
	json_object_object_foreach (patch, key, value) {
		if (patch_changes(json_get(object, key), value))
			return true;
	}
	return false;
}

/* Takes the patch. What it returns fails if the object has changed since we saw it. */
static json_object *patch_if_needed(json_object *object, json_object *patch)
{
	if (!patch_changes(object, patch)) {
		json_object_put(patch);
		return NULL;
	}
	json_share(json_set_object(patch, "metadata"), "resourceVersion",
		   json_at(object, "metadata", "resourceVersion"));
	return patch;
}

static void set_selector(json_object *spec, json_object *present, json_object *labels)
{
	json_object *selector = json_set_object(spec, "selector");

	if (json_object_is_type(present, json_type_object)) {
		json_object_object_foreach (present, key, unused) {
			(void)unused;
			json_set_text(selector, key, NULL);
		}
	}
	json_object_object_foreach (labels, key, value)
		json_share(selector, key, value);
}

/* `address` may be NULL. */
static json_object *make_service(const struct operator_objects *objects, const struct ip *address)
{
	json_object *service = json_object_new_object(), *spec = json_set_object(service, "spec");
	json_object *list = json_set_array(spec, "ports");

	json_set_text(spec, "type", "ClusterIP");
	if (address)
		json_set_text(spec, "clusterIP", ip_text(address).text);
	set_selector(spec, json_at(objects->service, "spec", "selector"), pod_labels(objects));
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		json_object *port = json_append_object(list);

		json_set_text(port, "name", ports[i].name);
		json_set_text(port, "protocol", ports[i].protocol);
		json_set_number(port, "port", DNS_PORT);
		json_set_text(port, "targetPort", ports[i].name);
	}
	/* While a node's daemon is down, its misses must reach the other nodes. */
	json_set_text(spec, "internalTrafficPolicy", "Cluster");
	json_set_text(spec, "sessionAffinity", "None");
	json_set_text(spec, "trafficDistribution", NULL);
	json_set_text(spec, "publishNotReadyAddresses", NULL);
	json_set_text(spec, "externalName", NULL);
	return service;
}

json_object *plan_service(const struct operator_settings *settings,
			  const struct operator_objects *objects, struct error *fault)
{
	bool has_address = json_at(objects->service, "spec", "clusterIP"), is_known;
	json_object *service;
	struct ip address;

	*fault = (struct error){ .text = "" };
	if (check_daemonset(&settings->daemonset, objects, fault))
		return NULL;
	is_known = !find_address(settings, objects, &address, fault) &&
		   !check_address(settings, objects->service, &address, fault);
	if (operator_is_unmanaged(objects) || (!has_address && !is_known))
		return NULL;
	/* Its pods may be the cluster's only DNS. */
	if (has_address && !selects_our_pods(objects) &&
	    !can_take_over(count_pods(objects->daemonset)))
		return NULL;
	service = make_service(objects, has_address ? NULL : &address);
	if (objects->service)
		return patch_if_needed(objects->service, service);
	json_set_text(json_set_object(service, "metadata"), "name", settings->service.name);
	return service;
}

struct conditions {
	json_object *former, *list;
};

static void add_condition(const struct conditions *conditions, const char *type, const char *status,
			  const char *reason, const char *message)
{
	json_object *condition = json_append_object(conditions->list);

	json_set_text(condition, "type", type);
	json_set_text(condition, "status", status);
	json_set_text(condition, "reason", reason);
	json_set_text(condition, "message", message);
	json_set_text(condition, "lastTransitionTime", time_text(time(NULL), false).text);
	json_for_each (former, conditions->former) {
		if (text_equal(json_get_text(former, "type"), type) &&
		    text_equal(json_get_text(former, "status"), status))
			json_share(condition, "lastTransitionTime",
				   json_get(former, "lastTransitionTime"));
	}
}

static void add_available(const struct conditions *conditions,
			  const struct operator_objects *objects, struct pod_counts pods)
{
	if (!objects->service)
		add_condition(conditions, "Available", "False", "NoService",
			      "There is no DNS Service.");
	else if (!selects_our_pods(objects))
		add_condition(conditions, "Available", "Unknown", "OtherPods",
			      "The DNS Service does not select wiredns's pods.");
	else if (!pods.available)
		add_condition(conditions, "Available", "False", "NoDaemonSetPods",
			      "No wiredns pod is available.");
	else
		add_condition(conditions, "Available", "True", "AsExpected",
			      "wiredns answers at the DNS Service.");
}

/* As with OpenShift's operator, pods that are away during a rollout do not make it degraded. */
static void add_health(const struct conditions *conditions, const struct operator_objects *objects,
		       struct pod_counts pods, const char *fault)
{
	bool awaits_service = !operator_is_unmanaged(objects) && !selects_our_pods(objects);
	bool is_rolling = pods.updated < pods.wanted;
	bool lacks_pods =
		!pods.available ||
		pods.wanted - pods.available > (pods.wanted * UNAVAILABLE_PERCENT_MAX + 99) / 100;
	AUTO_FREE char *counts =
		xformat("Of %d wiredns pods, %d are up to date and %d available.%s", pods.wanted,
			pods.updated, pods.available,
			awaits_service ? " The DNS Service does not select them yet." : "");

	if (is_rolling || awaits_service)
		add_condition(conditions, "Progressing", "True", "Reconciling", counts);
	else
		add_condition(conditions, "Progressing", "False", "AsExpected", counts);
	if (*fault || (lacks_pods && !is_rolling))
		add_condition(conditions, "Degraded", "True", "DegradedConditions",
			      *fault ? fault : counts);
	else
		add_condition(conditions, "Degraded", "False", "AsExpected", counts);
}

/* The nodes follow these two, so neither is ever changed on a guess. */
static void set_address_and_domain(const struct operator_settings *settings,
				   const struct operator_objects *objects, json_object *status)
{
	const char *address = json_text_at(objects->resource, "status", "clusterIP");
	const char *domain = json_text_at(objects->resource, "status", "clusterDomain");
	const char *present = json_text_at(objects->service, "spec", "clusterIP");
	struct name_text own = name_text(settings->domain);
	struct error ignored;
	struct ip wanted;

	if (!find_address(settings, objects, &wanted, &ignored) &&
	    text_equal(present, ip_text(&wanted).text))
		address = present;
	json_set_text(status, "clusterIP", address ? address : "");
	own.text[strlen(own.text) - 1] = '\0';
	json_set_text(status, "clusterDomain",
		      settings->domain_is_stated || !domain || !*domain ? own.text : domain);
}

json_object *plan_status(const struct operator_settings *settings,
			 const struct operator_objects *objects, const char *fault)
{
	json_object *patch = json_object_new_object(), *status = json_set_object(patch, "status");
	struct conditions conditions = { json_at(objects->resource, "status", "conditions"),
					 json_set_array(status, "conditions") };
	struct pod_counts pods = count_pods(objects->daemonset);

	set_address_and_domain(settings, objects, status);
	add_available(&conditions, objects, pods);
	add_health(&conditions, objects, pods, fault);
	if (operator_is_unmanaged(objects))
		add_condition(&conditions, "Upgradeable", "False", "OperatorUnmanaged",
			      "The DNS resource's managementState is Unmanaged or Removed, so "
			      "wiredns leaves the DNS Service as it is.");
	else
		add_condition(&conditions, "Upgradeable", "True", "AsExpected",
			      "wiredns maintains the DNS Service.");
	return patch_if_needed(objects->resource, patch);
}
