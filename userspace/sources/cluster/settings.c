#include "sources/cluster/settings.h"

#include <stdio.h>
#include <strings.h>

#include "core/upstream/forward_zone.h"
#include "lib/base/text.h"
#include "sources/cluster/cluster.h"

#define EAGER_ENDPOINTS_MAX 10000000
#define PASSED_MAX 4096
#define NAMESPACE_LIMITS_MAX 4096
#define NAMESPACE_MEMORY_MIN (64 << 10)
#define LABEL "%63[-a-z0-9]"

int setting_parse_object_name(const struct setting *setting UNUSED, void *field, const char *value,
			      struct error *error)
{
	struct service_name *name = field;
	char more;

	if (sscanf(value, LABEL "/" LABEL "%c", name->namespace, name->name, &more) != 2)
		return error_set(error, "\"%s\" is not an object's NAMESPACE/NAME", value);
	return 0;
}

int check_namespace(const char *value, struct error *error)
{
	if (strlen(value) > DNS_LABEL_MAX ||
	    value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return error_set(error, "\"%s\" is not a namespace's name", value);
	return 0;
}

static bool is_none(const char *value)
{
	return !strcasecmp(value, "none");
}

static int set_kubeconfig(void *self, const char *value, struct error *error UNUSED)
{
	struct cluster *cluster = self;

	free(cluster->origin.kubeconfig);
	cluster->is_ignored = is_none(value);
	cluster->origin.kubeconfig = is_none(value) ? NULL : xstrdup(value);
	return 0;
}

static int set_domain(void *self, const char *value, struct error *error)
{
	struct cluster *cluster = self;

	cluster->domain_is_stated = true;
	return cluster_domain_parse(value, cluster->options.domain, error);
}

static int set_dns_service(void *self, const char *value, struct error *error)
{
	struct cluster_options *options = &((struct cluster *)self)->options;

	options->dns_services.count = 0;
	vector_push(&options->dns_services, (struct service_name){ 0 });
	return setting_parse_object_name(NULL, options->dns_services.items, value, error);
}

static int add_dns(void *self, const char *value, struct error *error)
{
	struct cluster_options *options = &((struct cluster *)self)->options;

	if (options->dns_is_stated && is_none(value) != !options->stated_dns.count)
		return error_set(error, "give either none or addresses, not both");
	options->dns_is_stated = true;
	return is_none(value) ? 0
			      : setting_add_sockaddr(&options->stated_dns, UPSTREAMS_MAX, false,
						     value, error);
}

static int add_pass(void *self, const char *value, struct error *error)
{
	zone_names *passed = &((struct cluster *)self)->passed;

	if (passed->count == PASSED_MAX)
		return error_set(error, "there can be at most %d suffixes", PASSED_MAX);
	return setting_add_zone(passed, suffix_name_text(value), error);
}

static size_t namespace_length(const char *value)
{
	return strchr(value, '=') ? strcspn(value, "=") : 0;
}

static int add_memory_limit(void *self, const char *value, struct error *error)
{
	namespace_limits *limits = &((struct cluster *)self)->options.memory;
	const char *size = strchr(value, '=');
	AUTO_FREE char *namespace = must(strndup(value, namespace_length(value)));
	struct namespace_limit limit = { 0 };

	if (limits->count == NAMESPACE_LIMITS_MAX)
		return error_set(error, "it can be given at most %d times", NAMESPACE_LIMITS_MAX);
	if (check_namespace(namespace, error) ||
	    text_to_size(size ? size + 1 : value, &limit.bytes, error))
		return -EINVAL;
	if (limit.bytes < NAMESPACE_MEMORY_MIN)
		return error_set(error, "the size must be at least 64K");
	memcpy(limit.namespace, namespace, strlen(namespace) + 1);
	vector_push(limits, limit);
	return 0;
}

#define SETTINGS struct cluster
const struct setting cluster_settings[] = {
	{ "kubeconfig", "FILE",
	  "The kubeconfig of the cluster to watch, or none (default a pod's own)",
	  .set = set_kubeconfig },
	{ "kube-context", "NAME", "The context to use, instead of the kubeconfig's current-context",
	  SET_TEXT(origin.context) },
	{ "kube-timeout", "SECONDS", "Reconnect when the API server has been silent for this long",
	  "90", SET_TIMEOUT(timeout_seconds) },
	{ "cluster-domain", "NAME", "The domain of the cluster's names (default cluster.local)",
	  .set = set_domain },
	{ "cluster-ttl", "SECONDS", "The TTL of the cluster's names, and of their negative answers",
	  "5", SET_SECONDS(options.ttl, 0, CLUSTER_TTL_MAX), TELLS_GIVEN(ttl_is_stated) },
	{ "pods", "MODE",
	  "Whether to answer names like 10-0-0-1.NS.pod.DOMAIN: insecure (yes) or disabled",
	  "insecure", SET_EITHER(options.pod_names, "disabled", "insecure"),
	  TELLS_GIVEN(pods_is_stated) },
	{ "endpoints", "WHICH", "Which Services' endpoints get names: headless or all", "headless",
	  SET_EITHER(options.all_endpoints, "headless", "all") },
	{ "eager-endpoints", "COUNT",
	  "With up to this many endpoints, put all their names in the kernel before any is asked "
	  "for",
	  "20000", SET_NUMBER(eager_endpoints, 0, EAGER_ENDPOINTS_MAX) },
	{ "dns-service", "NAMESPACE/NAME",
	  "The Service of the cluster's DNS (default kube-dns, OpenShift's, or by label)",
	  .set = set_dns_service },
	{ "cluster-dns", "ADDR[:PORT]",
	  "An address of the cluster's DNS, instead of the DNS Service's endpoints; or none",
	  .repeats = true, .set = add_dns },
	{ "pass", "SUFFIX", "Always leave this name, and all below it, to the cluster's DNS",
	  .repeats = true, .splits_at_commas = true, .set = add_pass },
	{ "namespace-memory", "[NAMESPACE=]SIZE",
	  "The memory that one namespace's objects may take (default 256M)", .repeats = true,
	  .set = add_memory_limit, .key_length = namespace_length },
	{ "lease", "NAMESPACE/NAME", "The Lease that elects one controller", "kube-system/wiredns",
	  SET_OBJECT_NAME(lease_name) },
	{ "lease-duration", "SECONDS", "How long after a controller dies another takes over", "15",
	  SET_TIMEOUT(lease_seconds) },
	{ 0 },
};
