#include "sources/openshift/component.h"

#include "core/resolver/component.h"
#include "datapath/component.h"
#include "lib/host/privileges.h"
#include "sources/cluster/component.h"
#include "sources/cluster/settings.h"
#include "sources/openshift/dns_operator.h"
#include "sources/openshift/dns_watch.h"
#include "sources/openshift/hosts_file.h"
#include "sources/openshift/name_tracker.h"

#define HOSTS_SERVICES_MAX 256
#define NAMESPACES_MAX 64
#define FAILURE_THRESHOLD_MAX 1000000
#define DNS_SERVICE_DEFAULT "dns-default"

struct openshift {
	struct env *env;

	bool watches_resource;
	sockaddr_vector dns_addresses; /* from --service-cidr */
	bool follows_address;          /* with no --intercept, the resource's counts */

	const struct dns_resource *in_files;
	struct dns_resource *in_api;
	struct dns_watch watch;
	struct hosts_file hosts;
	struct name_tracker tracker;
	struct dns_operator dns_operator;
};

static const struct dns_resource *resource_of(const struct openshift *openshift)
{
	return openshift->in_files ? openshift->in_files : openshift->in_api;
}

static struct forwarding_override override_of(const struct dns_resource *resource)
{
	struct forwarding_override override = { .zones = &resource->zones,
						.server = resource->has_address ? &resource->address
										: NULL,
						.ttl = resource->ttl,
						.negative_ttl = resource->negative_ttl,
						.logged = resource->logged };

	vector_for_each (bundle, &resource->bundles)
		vector_push(&override.faults,
			    *bundle ? xformat("the ConfigMap " CA_BUNDLE_NAMESPACE "/%s is missing",
					      *bundle)
				    : NULL);
	return override;
}

static void apply_to_serving(struct openshift *openshift, const struct dns_resource *resource)
{
	struct env *env = openshift->env;
	struct datapath *kernel = datapath_of(env);

	forwarding_set_override(forwarding_of(env), resource ? override_of(resource)
							     : (struct forwarding_override){ 0 });
	/* Intercepting takes a ring, so whether it can happen is decided before the start. */
	if (!kernel->worker) {
		openshift->follows_address &=
			cluster_of(env)->kube || resource || openshift->dns_addresses.count;
		kernel->may_intercept |= openshift->follows_address;
	}
	kernel->other_intercept = openshift->follows_address && resource && resource->has_address
					  ? &resource->address
					  : NULL;
	datapath_choose_addresses(kernel);
}

static void apply_resource(struct openshift *openshift)
{
	const struct dns_resource *resource = resource_of(openshift);

	if (!openshift->env->report)
		apply_to_serving(openshift, resource);
	cluster_suggest_domain(cluster_of(openshift->env),
			       resource && *resource->domain ? resource->domain : NULL);
}

void openshift_set_file_resource(const struct env *env, const struct dns_resource *resource)
{
	struct openshift *openshift = env_find(env, &openshift_component);

	openshift->in_files = resource;
	apply_resource(openshift);
}

static void on_api_resource(void *self, struct dns_resource *resource)
{
	struct openshift *openshift = self;
	struct dns_resource *former = openshift->in_api;

	openshift->in_api = resource;
	apply_resource(openshift);
	forwarding_choose_upstreams(forwarding_of(openshift->env));
	dns_resource_free(former);
}

static int configure_operator(struct openshift *openshift, struct error *error)
{
	struct operator_settings *settings = &openshift->dns_operator.settings;
	const struct cluster *cluster = cluster_of(openshift->env);

	if (!openshift->env->is_controller)
		return error_set(error, "--dns-operator needs --controller");
	settings->service = settings->daemonset;
	strcpy(settings->service.name, DNS_SERVICE_DEFAULT);
	if (!cluster->options.finds_dns_by_label)
		settings->service = cluster->options.dns_services.items[0];
	if (strcmp(settings->service.namespace, settings->daemonset.namespace) != 0)
		return error_set(error, "--dns-service must be in the namespace of --dns-operator, "
					"since a Service selects only its own namespace's pods");
	settings->has_address = openshift->dns_addresses.count;
	if (settings->has_address)
		settings->address = sockaddr_ip(openshift->dns_addresses.items);
	name_copy(settings->domain, cluster->options.domain);
	settings->domain_is_stated = cluster->domain_is_stated;
	return 0;
}

static int configure(void *self, struct error *error)
{
	struct openshift *openshift = self;
	struct env *env = openshift->env;
	sockaddr_vector *intercept = &datapath_of(env)->stated_intercept;

	openshift->follows_address = !intercept->count && !env->is_controller;
	if (!intercept->count) {
		vector_for_each (address, &openshift->dns_addresses)
			vector_push(intercept, *address);
	}
	if (!openshift->hosts.services.count)
		vector_push(&openshift->hosts.services, xstrdup(HOSTS_SERVICE_DEFAULT));
	env->capabilities |= capabilities_to_write(openshift->hosts.path, false);
	if (env->is_controller) {
		openshift->tracker.is_on = openshift->tracker.refreshes;
		/* It looks a name up because the last answer is old. */
		forwarding_of(env)->limits.bytes = 0;
	}
	if (openshift->tracker.is_on && !cluster_of(env)->is_watched)
		return error_set(error, "--name-resolver needs a cluster: run wirednsd in a pod, "
					"or give --kubeconfig");
	return *openshift->dns_operator.settings.daemonset.name
		       ? configure_operator(openshift, error)
		       : 0;
}

static int open_watches(void *self, struct error *error UNUSED)
{
	struct openshift *openshift = self;
	const struct cluster *cluster = cluster_of(openshift->env);
	struct datapath *kernel = datapath_of(openshift->env);

	if (cluster->kube && openshift->watches_resource)
		dns_watch_start(&openshift->watch, cluster->kube, on_api_resource, openshift);
	if (cluster->lease && *openshift->dns_operator.settings.daemonset.name)
		dns_operator_start(&openshift->dns_operator, cluster->kube, cluster->lease);
	if (!cluster->kube || !openshift->tracker.is_on)
		return 0;
	openshift->tracker.changed = datapath_reconsider;
	openshift->tracker.context = kernel;
	name_tracker_start(&openshift->tracker, forwarding_of(openshift->env)->resolver,
			   cluster->kube, cluster->lease);
	kernel->table.watched = (struct name_filter){ name_tracker_matches, &openshift->tracker };
	return 0;
}

static void start(void *self)
{
	struct openshift *openshift = self;

	if (openshift->hosts.path)
		hosts_file_start(&openshift->hosts, openshift->env);
}

static void close_openshift(void *self)
{
	struct openshift *openshift = self;

	name_tracker_stop(&openshift->tracker);
	dns_operator_stop(&openshift->dns_operator);
	dns_watch_stop(&openshift->watch);
	hosts_file_free(&openshift->hosts);
	dns_resource_free(openshift->in_api);
	vector_free(&openshift->dns_addresses);
}

static void add_watches(void *self, watch_statuses *statuses)
{
	const struct openshift *openshift = self;

	if (openshift->watch.watch)
		watch_add_status(openshift->watch.watch, statuses);
	vector_for_each (watch, &openshift->tracker.objects.watches)
		watch_add_status(*watch, statuses);
	vector_for_each (watch, &openshift->dns_operator.watches)
		watch_add_status(*watch, statuses);
}

static void add_problems(void *self, problem_lists *lists)
{
	const struct openshift *openshift = self;

	if (openshift->dns_operator.state)
		vector_push(lists, &openshift->dns_operator.problems);
}

static void describe(void *self, json_object *status)
{
	const struct openshift *openshift = self;
	const struct lease *lease = cluster_of(openshift->env)->lease;
	const char *failure = openshift->hosts.failure.text;
	json_object *out = json_set_object(status, "openshift");

	json_set_text(out, "dns_resource",
		      openshift->in_files ? "file"
		      : openshift->in_api ? "api"
					  : NULL);
	json_set_text(out, "dns_operator", openshift->dns_operator.state);
	json_set_text(out, "hosts_file_error", *failure ? failure : NULL);
	json_object_object_add(out, "holds_lease",
			       lease ? json_object_new_boolean(lease_is_held(lease)) : NULL);
	status_set_watches(out, add_watches, self);
}

static int add_service_cidr(void *self, const char *value, struct error *error)
{
	struct openshift *openshift = self;
	struct ip address;

	if (tenth_address(value, &address, error))
		return -EINVAL;
	if (openshift->dns_addresses.count == 2)
		return error_set(error, "there can be at most 2 service networks");
	vector_push(&openshift->dns_addresses, sockaddr_make(&address, DNS_PORT));
	return 0;
}

static int add_hosts_service(void *self, const char *value, struct error *error)
{
	struct openshift *openshift = self;
	uint8_t name[DNS_NAME_MAX];
	struct name_text text;

	if (name_parse(value, NULL, name, error))
		return -EINVAL;
	if (!*name || name_is_wildcard(name))
		return error_set(error, "expected SERVICE.NAMESPACE.svc");
	text = name_text(name);
	text.text[strlen(text.text) - 1] = '\0';
	return setting_add_text(&openshift->hosts.services, HOSTS_SERVICES_MAX, text.text, error);
}

#define SETTINGS struct openshift
static const struct setting settings[] = {
	{ "service-cidr", "CIDR",
	  "The cluster's service network; its tenth address is intercepted if there is no "
	  "--intercept",
	  .repeats = true, .set = add_service_cidr },
	{ "openshift-dns", "on|off", "Follow OpenShift's DNS resource", "on",
	  SET_SWITCH(watches_resource) },
	{ "dns-operator", "NS/DAEMONSET",
	  "Do the DNS operator's job: maintain the DNS Service for this DaemonSet, and the DNS "
	  "resource's status",
	  SET_OBJECT_NAME(dns_operator.settings.daemonset) },
	{ "hosts-file", "FILE", "Keep the addresses of each --hosts-service in this hosts file",
	  SET_TEXT(hosts.path) },
	{ "hosts-service", "NAME",
	  "A Service for --hosts-file, as SERVICE.NAMESPACE.svc (default OpenShift's registry)",
	  .repeats = true, .set = add_hosts_service },
	{ "name-resolver", "on|off",
	  "Write resolved addresses into the status of DNSNameResolver objects", "off",
	  SET_SWITCH(tracker.is_on) },
	{ "name-resolver-namespace", "NAME",
	  "A namespace whose DNSNameResolver objects to watch (default everywhere)",
	  ADD_TEXT(tracker.namespaces, NAMESPACES_MAX), .check = check_namespace },
	{ "name-resolver-min-ttl", "SECONDS",
	  "The TTL to record for an answer with TTL 0, and after a failed look-up", "5",
	  SET_TIMEOUT(tracker.rules.min_ttl) },
	{ "name-resolver-failures", "N",
	  "Remove an expired name from the status after this many failed look-ups", "5",
	  SET_NUMBER(tracker.rules.failure_threshold, 1, FAILURE_THRESHOLD_MAX) },
	{ "name-resolver-hold", "MS",
	  "How long a reply with a new address waits for the status to be written", "0",
	  SET_NUMBER(tracker.hold_ms, 0, HOLD_MS_MAX) },
	{ "name-resolver-refresh", "on|off",
	  "Let the controller look names up again, and remove expired addresses", "on",
	  SET_SWITCH(tracker.refreshes) },
	{ 0 },
};

static const struct public_keys public_keys[] = {
	{ "status.openshift", "dns_resource dns_operator hosts_file_error holds_lease" },
	{ "status.openshift.watches", WATCH_PUBLIC_KEYS },
	{ 0 },
};

const struct component openshift_component = {
	.size = sizeof(struct openshift),
	.settings = settings,
	.public_keys = public_keys,
	.configure = configure,
	.open = open_watches,
	.start = start,
	.close = close_openshift,
	.status = describe,
	.watches = add_watches,
	.problems = add_problems,
};
