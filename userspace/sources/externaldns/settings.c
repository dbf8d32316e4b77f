#include "sources/externaldns/settings.h"

#include <limits.h>

#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "lib/kube/selector.h"
#include "sources/cluster/settings.h"
#include "sources/externaldns/endpoint.h"
#include "sources/externaldns/kind.h"

#define DOMAINS_MAX 4096
#define CLASSES_MAX 4096
#define TEMPLATES_MAX 64
#define WORD_LENGTH_MAX 253
#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

#define SETTER(name) static int name(void *self, const char *value, struct error *error)

static struct externaldns_options *options_of(void *self)
{
	return &((struct externaldns_settings *)self)->options;
}

static int setting_parse_word(const struct setting *setting, void *field, const char *value,
			      struct error *error)
{
	const char *allowed = *setting->choices;
	size_t length = strspn(value, allowed);

	if (value[length])
		return error_set(error, "\"%s\" may hold only letters, digits and: %s", value,
				 allowed + strlen(ALPHANUMERICS));
	if (length > WORD_LENGTH_MAX)
		return error_set(error, "it is longer than %d characters", WORD_LENGTH_MAX);
	return setting_replace(field, value);
}

static int setting_parse_duration(const struct setting *setting UNUSED, void *field,
				  const char *value, struct error *error)
{
	int64_t seconds = duration_parse(value, ROUND_DOWN);

	if (seconds < 0)
		return ttl_parse(value, field, error);
	*(uint32_t *)field = (uint32_t)seconds;
	return 0;
}

/* Adds a sentence to an error that is set. */
static int advise(struct error *error, const char *advice)
{
	struct error cause = *error;

	return error_set(error, "%s. %s", cause.text, advice);
}

SETTER(add_source)
{
	const char *names[sizeof(options_of(self)->sources) * CHAR_BIT + 1] = { 0 };
	int choice;

	for (size_t i = 0; source_kinds[i].name; i++)
		names[i] = source_kinds[i].name;
	choice = text_to_choice(value, names, error);
	if (choice < 0)
		return advise(
			error,
			"For ExternalDNS's other sources, run it with --webhook as its provider");
	options_of(self)->sources |= 1U << choice;
	return 0;
}

SETTER(set_annotation_filter)
{
	return selector_parse(value, &options_of(self)->annotation_selector, error);
}

SETTER(set_label_filter)
{
	setting_replace(&options_of(self)->label_filter, value);
	return selector_parse(value, &options_of(self)->label_selector, error);
}

static int check_selector(const char *value, struct error *error)
{
	AUTO_PUT json_object *selector = NULL;

	return selector_parse(value, &selector, error);
}

SETTER(add_service_type)
{
	const char *const *types = TEXTS("ClusterIP", "NodePort", "LoadBalancer", "ExternalName");
	int choice = text_to_choice(value, types, error);

	if (choice < 0)
		return choice;
	vector_push(&options_of(self)->service_types, xstrdup(types[choice]));
	return 0;
}

SETTER(set_name_regex)
{
	struct regex *regex;

	if (regex_parse(value, &regex, error))
		return -EINVAL;
	regex_free(options_of(self)->name_regex);
	options_of(self)->name_regex = regex;
	return 0;
}

static int add_rule(domain_rules *rules, const char *value, struct error *error)
{
	struct domain_rule rule = { .only_below = *value == '.' };

	if (name_parse(value + rule.only_below, NULL, rule.name, error))
		return -EINVAL;
	if (!*rule.name || name_is_wildcard(rule.name))
		return error_set(error, "the domain can be neither the root nor a wildcard");
	if (rules->count == DOMAINS_MAX)
		return error_set(error, "there can be at most %d domains", DOMAINS_MAX);
	vector_push(rules, rule);
	return 0;
}

SETTER(add_included)
{
	return add_rule(&options_of(self)->included, value, error);
}

SETTER(add_excluded)
{
	return add_rule(&options_of(self)->excluded, value, error);
}

/* Grants of one domain add up. */
static struct domain_rule *merge_last_grant(domain_rules *grants)
{
	struct domain_rule *last = &grants->items[grants->count - 1], *first = grants->items;

	while (!name_equal(first->name, last->name))
		first++;
	grants->count -= first != last;
	return first;
}

SETTER(add_grant)
{
	const char *equals = strchr(value, '=');
	struct domain_rule *grant;
	AUTO_FREE char *domain = NULL;

	if (!equals || *value == '.' || !equals[1 + strspn(equals + 1, ", ")])
		return error_set(error, "\"%s\" is not DOMAIN=NAMESPACE,...", value);
	domain = must(strndup(value, (size_t)(equals - value)));
	if (add_rule(&options_of(self)->grants, domain, error))
		return -EINVAL;
	grant = merge_last_grant(&options_of(self)->grants);
	text_split(equals + 1, &grant->namespaces);
	vector_for_each (namespace, &grant->namespaces) {
		if (check_namespace(*namespace, error))
			return -EINVAL;
	}
	return 0;
}

static int add_type(type_vector *types, const char *value, struct error *error)
{
	uint16_t type;

	if (type_parse(value, &type, error))
		return -EINVAL;
	vector_push(types, type);
	return 0;
}

SETTER(add_managed_type)
{
	return add_type(&options_of(self)->types, value, error);
}

SETTER(add_excluded_type)
{
	return add_type(&options_of(self)->excluded_types, value, error);
}

SETTER(add_default_target)
{
	uint8_t name[DNS_NAME_MAX];
	struct ip ip;

	if (ip_parse(value, &ip, error) && name_parse(value, NULL, name, error))
		return -EINVAL;
	vector_push(&options_of(self)->default_targets, xstrdup(value));
	return 0;
}

SETTER(add_template)
{
	struct template *template;

	if (options_of(self)->templates.count == TEMPLATES_MAX)
		return error_set(error, "there can be at most %d templates", TEMPLATES_MAX);
	if (template_parse(&template, value, error))
		return -EINVAL;
	vector_push(&options_of(self)->templates, template);
	return 0;
}

SETTER(set_registry)
{
	struct externaldns_settings *externaldns = self;
	int choice = text_to_choice(value, TEXTS("noop", "txt"), error);

	externaldns->has_txt_registry = choice == 1;
	externaldns->has_no_registry = choice == 0;
	return choice < 0 ? advise(error, "wiredns keeps track of owners itself: remove the flag")
			  : 0;
}

static int check_provider(void *self UNUSED, const char *value, struct error *error)
{
	return strcmp(value, "inmemory") != 0
		       ? error_set(error, "wiredns serves the records itself, so the only provider "
					  "is inmemory. Remove the flag, and keep ExternalDNS "
					  "running if that provider needs them too")
		       : 0;
}

static int check_policy(void *self UNUSED, const char *value, struct error *error)
{
	return strcmp(value, "sync") != 0
		       ? error_set(error,
				   "records always follow their objects, so the only policy is "
				   "sync. Remove the flag if a name may go when its object does")
		       : 0;
}

#define SETTINGS struct externaldns_settings
/* Of letters, digits and these others. */
#define SET_WORD(field, others) \
	SET_FIELD(options.field, char *, word), .free = free_pointer_at, \
						.choices = TEXTS(ALPHANUMERICS others)
#define ADD_EACH(function) .set = (function), .repeats = true, .splits_at_commas = true

const struct setting externaldns_settings[] = {
	{ "source", "NAME", "A kind of object to take names from, such as crd or service",
	  ADD_EACH(add_source) },
	{ "crd-source-apiversion", "VERSION",
	  "The API version of the objects that --source crd reads", DNSENDPOINT_API_VERSION,
	  SET_WORD(crd_api_version, "-./") },
	{ "crd-source-kind", "KIND",
	  "The kind that --source crd reads; it must be shaped like DNSEndpoint", DNSENDPOINT_KIND,
	  SET_WORD(crd_kind, "-") },
	{ "namespace", "NAME", "Read objects only in this namespace (default all)",
	  SET_TEXT(options.namespace), .check = check_namespace },
	{ "annotation-filter", "SELECTOR", "Read only the objects whose annotations match",
	  .set = set_annotation_filter },
	{ "label-filter", "SELECTOR", "Read only the objects whose labels match",
	  .set = set_label_filter },
	{ "ingress-class", "NAME", "Read only the Ingresses of this class (default all)",
	  ADD_TEXT(options.ingress_classes, CLASSES_MAX), .splits_at_commas = true },
	{ "service-type-filter", "TYPE",
	  "Read only the Services of this type, such as LoadBalancer (default all)",
	  ADD_EACH(add_service_type) },
	{ "gateway-name", "NAME", "Read only the routes of Gateways with this name (default all)",
	  SET_WORD(gateway_name, "-.") },
	{ "gateway-namespace", "NAME", "Read only the routes of Gateways in this namespace",
	  SET_TEXT(options.gateway_namespace), .check = check_namespace },
	{ "gateway-label-filter", "SELECTOR", "Read only the routes of Gateways whose labels match",
	  SET_TEXT(options.gateway_label_filter), .check = check_selector },
	{ "domain-filter", "DOMAIN", "Serve objects' names only in this domain (default anywhere)",
	  ADD_EACH(add_included) },
	{ "regex-domain-filter", "REGEX",
	  "Serve only the names that match; it replaces --domain-filter", .set = set_name_regex },
	{ "exclude-domains", "DOMAIN", "Serve no object's names in this domain",
	  ADD_EACH(add_excluded) },
	{ "grant-domain", "DOMAIN=NAMESPACE,...",
	  "Let only these namespaces have names in the domain", .repeats = true, .set = add_grant },
	{ "managed-record-types", "TYPE", "Serve only records of this type (default all)",
	  ADD_EACH(add_managed_type) },
	{ "exclude-record-types", "TYPE", "Leave out records of this type",
	  ADD_EACH(add_excluded_type) },
	{ "target-net-filter", "CIDR", "Leave out all targets except addresses in this network",
	  ADD_PREFIX(options.target_nets), .splits_at_commas = true },
	{ "exclude-target-net", "CIDR", "Leave out the targets in this network",
	  ADD_PREFIX(options.excluded_target_nets), .splits_at_commas = true },
	{ "min-ttl", "DURATION", "The TTL for objects that state none, instead of --default-ttl",
	  SET_FIELD(min_ttl, uint32_t, duration) },
	{ "default-targets", "TARGET", "A target for a DNSEndpoint's endpoints that have none",
	  ADD_EACH(add_default_target) },
	{ "force-default-targets", ON_BY_ITSELF,
	  "Use --default-targets in place of every object's own targets",
	  SET_SWITCH(options.forces_default_targets) },
	{ "annotation-prefix", "PREFIX",
	  "Read annotations with this prefix, instead of ExternalDNS's two",
	  SET_WORD(annotation_prefix, "-_./") },
	{ "ignore-hostname-annotation", ON_BY_ITSELF,
	  "Ignore the hostname and internal-hostname annotations",
	  SET_SWITCH(options.ignores_hostname_annotation) },
	{ "ignore-ingress-rules-spec", ON_BY_ITSELF, "Take no names from an Ingress's spec.rules",
	  SET_SWITCH(options.ignores_ingress_rules) },
	{ "ignore-ingress-tls-spec", ON_BY_ITSELF, "Take no names from an Ingress's spec.tls",
	  SET_SWITCH(options.ignores_ingress_tls) },
	{ "compatibility", "TOOL", "Also read an older tool's annotations: mate or molecule",
	  SET_CHOICE(options.compatibility, TEXTS("none", "mate", "molecule")) },
	{ "fqdn-template", "TEMPLATE", "A Go template that gives names to objects that have none",
	  .repeats = true, .set = add_template },
	{ "combine-fqdn-annotation", ON_BY_ITSELF,
	  "Apply --fqdn-template to objects that have names too",
	  SET_SWITCH(options.combines_templates) },
	{ "publish-internal-services", ON_BY_ITSELF,
	  "Use a ClusterIP Service's address as the target of its names",
	  SET_SWITCH(options.publishes_internal_services) },
	{ "publish-host-ip", ON_BY_ITSELF,
	  "Use the addresses of its pods' nodes as a headless Service's targets",
	  SET_SWITCH(options.publishes_host_ip) },
	{ "always-publish-not-ready-addresses", ON_BY_ITSELF,
	  "Include a headless Service's pods that are not ready",
	  SET_SWITCH(options.publishes_not_ready) },
	{ "merge-targets", ON_BY_ITSELF,
	  "Serve the targets of all objects that ask for the same name",
	  SET_SWITCH(options.merges_targets) },
	{ "create-ptr", ON_BY_ITSELF, "Add a PTR record for each address",
	  SET_SWITCH(options.creates_ptr) },
	{ "txt-owner-id", "ID", "Add ExternalDNS's ownership TXT records, with this owner ID",
	  SET_WORD(txt_owner_id, "-_./:") },
	{ "txt-prefix", "TEXT", "Text to put before the first label of an ownership record's name",
	  SET_WORD(txt_prefix, "-_.%{}") },
	{ "txt-suffix", "TEXT", "Text to put after the first label of an ownership record's name",
	  SET_WORD(txt_suffix, "-_.%{}") },
	{ "txt-wildcard-replacement", "TEXT", "Text to replace a * in an ownership record's name",
	  SET_WORD(txt_wildcard, "-_") },
	{ "registry", "NAME", "txt adds ownership records, and noop adds none",
	  .set = set_registry },
	{ "provider", "inmemory", "Accepted for compatibility, and changes nothing",
	  .set = check_provider },
	{ "policy", "sync", "Accepted for compatibility, and changes nothing",
	  .set = check_policy },
	{ "interval", "DURATION", "Accepted for compatibility: each change is served at once",
	  SET_FIELD(interval, uint32_t, duration) },
	{ "events", ON_BY_ITSELF, "Accepted for compatibility: each change is served at once",
	  SET_SWITCH(follows_events) },
	{ "write-status", ON_BY_ITSELF,
	  "Let the controller set the objects' status.observedGeneration", "on",
	  SET_SWITCH(options.writes_status) },
	{ "write-events", ON_BY_ITSELF, "Let the controller send Events about the objects", "on",
	  SET_SWITCH(options.writes_events) },
	{ "once", NULL, "Print the records that the sources give, and exit",
	  SET_TRUE(prints_plan) },
	{ "dry-run", NULL, "The same as --once", SET_TRUE(prints_plan) },
	{ 0 },
};
