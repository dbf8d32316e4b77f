#include "sources/externaldns/options.h"

#include "lib/base/text.h"
#include "lib/dns/address_name.h"

static bool rules_match(const domain_rules *rules, const uint8_t *name)
{
	vector_for_each (rule, rules) {
		if (name_is_within(name, rule->name) &&
		    !(rule->only_below && name_equal(name, rule->name)))
			return true;
	}
	return false;
}

static bool types_have(const type_vector *types, uint16_t type)
{
	vector_for_each (each, types) {
		if (*each == type)
			return true;
	}
	return false;
}

/* ExternalDNS has no dot after the name. */
static bool name_matches(const struct regex *regex, const uint8_t *name)
{
	struct name_text text = name_text(name);

	text.text[strlen(text.text) - 1] = '\0';
	return regex_matches(regex, text.text);
}

const char *why_excluded(const struct externaldns_options *options, const uint8_t *name,
			 uint16_t type)
{
	if (types_have(&options->excluded_types, type))
		return "its type is in --exclude-record-types";
	return rules_match(&options->excluded, name) ? "it is in --exclude-domains" : NULL;
}

const char *why_filtered(const struct externaldns_options *options, const uint8_t *name,
			 uint16_t type)
{
	if (options->included.count && !rules_match(&options->included, name))
		return "it is outside --domain-filter";
	if (options->name_regex && !name_matches(options->name_regex, name))
		return "it does not match --regex-domain-filter";
	if (type && options->types.count && !types_have(&options->types, type))
		return "its type is not in --managed-record-types";
	return why_excluded(options, name, type);
}

static bool nets_hold(const prefix_vector *nets, const char *target)
{
	struct error ignored;
	struct ip ip;

	if (ip_parse(target, &ip, &ignored))
		return false;
	vector_for_each (net, nets) {
		if (prefix_holds(net, &ip))
			return true;
	}
	return false;
}

/* As in ExternalDNS, a target that is no address is in no net. */
const char *why_target_filtered(const struct externaldns_options *options, const char *target)
{
	if (options->target_nets.count && !nets_hold(&options->target_nets, target))
		return "its targets are outside --target-net-filter";
	return options->excluded_target_nets.count &&
			       nets_hold(&options->excluded_target_nets, target)
		       ? "its targets are in --exclude-target-net"
		       : NULL;
}

bool list_allows(const string_vector *allowed, const char *text)
{
	vector_for_each (each, allowed) {
		if (text_equal(*each, text))
			return true;
	}
	return !allowed->count;
}

bool grant_is_for(const struct domain_rule *grant, const char *namespace)
{
	return list_allows(&grant->namespaces, namespace);
}

static bool takes_subtree(uint16_t type)
{
	return type == DNS_DNAME || type == DNS_NS;
}

const char *why_not_granted(const struct externaldns_options *options, const char *namespace,
			    const uint8_t *name, uint16_t type)
{
	const struct domain_rule *closest = NULL;

	vector_for_each (grant, &options->grants) {
		if (name_is_within(name, grant->name)) {
			if (!closest || name_is_within(grant->name, closest->name))
				closest = grant;
		} else if (takes_subtree(type) && name_is_within(grant->name, name) &&
			   !grant_is_for(grant, namespace)) {
			return "it would take over a domain that --grant-domain gives to other "
			       "namespaces";
		}
	}
	return closest && !grant_is_for(closest, namespace)
		       ? "its domain is granted to other namespaces by --grant-domain"
		       : NULL;
}

static bool overlaps(const uint8_t *a, const uint8_t *b)
{
	return name_is_within(a, b) || name_is_within(b, a);
}

const char *why_reserved(const uint8_t *cluster_domain, const uint8_t *name, uint16_t type)
{
	if (name_is_within(name, cluster_domain))
		return "it is in the cluster domain";
	if (type == DNS_SOA)
		return "an object cannot have an SOA record: only --zone and files make zones";
	if (!takes_subtree(type))
		return NULL;
	if (name_is_within(cluster_domain, name))
		return "it would take over the cluster domain";
	return overlaps(name, REVERSE_ZONE_IPV4) || overlaps(name, REVERSE_ZONE_IPV6)
		       ? "it could take over Services' reverse names"
		       : NULL;
}

static void rules_free(domain_rules *rules)
{
	vector_for_each (rule, rules)
		string_vector_free(&rule->namespaces);
	vector_free(rules);
}

void externaldns_options_free(struct externaldns_options *options)
{
	free(options->label_filter);
	json_object_put(options->label_selector);
	json_object_put(options->annotation_selector);
	rules_free(&options->included);
	rules_free(&options->excluded);
	rules_free(&options->grants);
	regex_free(options->name_regex);
	vector_free(&options->types);
	vector_free(&options->excluded_types);
	string_vector_free(&options->service_types);
	vector_for_each (template, &options->templates)
		template_free(*template);
	vector_free(&options->templates);
	string_vector_free(&options->default_targets);
}
