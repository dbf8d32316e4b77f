/* ExternalDNS's settings, and which records they admit. */
#pragma once

#include "core/store/diagnostics.h"
#include "lib/base/regex.h"
#include "lib/template/template.h"
#include "sources/cluster/options.h"

enum compatibility {
	COMPATIBILITY_NONE,
	COMPATIBILITY_MATE,
	COMPATIBILITY_MOLECULE,
};

struct domain_rule {
	uint8_t name[DNS_NAME_MAX];
	bool only_below;
	string_vector namespaces; /* of a grant */
};

typedef VECTOR(struct domain_rule) domain_rules;
typedef VECTOR(uint16_t) type_vector;

struct externaldns_options {
	uint32_t sources; /* a bit for each row of source_kinds */
	char *crd_api_version, *crd_kind;
	uint32_t default_ttl;

	/* Which objects. Each may be NULL. */
	char *namespace, *label_filter;
	json_object *label_selector, *annotation_selector;
	char *gateway_name, *gateway_namespace, *gateway_label_filter;
	string_vector ingress_classes, service_types; /* none: all */

	/* Which records. */
	domain_rules included, excluded, grants;
	struct regex *name_regex; /* may be NULL */
	type_vector types;        /* none: all */
	type_vector excluded_types;
	prefix_vector target_nets, excluded_target_nets;

	/* Their names and targets. */
	char *annotation_prefix; /* NULL: both of ExternalDNS's */
	enum compatibility compatibility;
	VECTOR(struct template *) templates;
	string_vector default_targets;
	bool combines_templates, ignores_hostname_annotation, forces_default_targets;
	bool publishes_internal_services, publishes_host_ip, merges_targets;
	bool ignores_ingress_rules, ignores_ingress_tls, publishes_not_ready;

	/* What is generated for them. */
	bool creates_ptr;
	char *txt_owner_id; /* NULL: no TXT records */
	char *txt_prefix, *txt_suffix, *txt_wildcard;

	struct service_name lease; /* the webhook's objects are named after it */
	bool writes_status, writes_events;
};

void externaldns_options_free(struct externaldns_options *options);

/* Each of these returns why the record is left out, or NULL. */
const char *why_filtered(const struct externaldns_options *options, const uint8_t *name,
			 uint16_t type);
const char *why_excluded(const struct externaldns_options *options, const uint8_t *name,
			 uint16_t type);
const char *why_target_filtered(const struct externaldns_options *options, const char *target);
const char *why_not_granted(const struct externaldns_options *options, const char *namespace,
			    const uint8_t *name, uint16_t type);
const char *why_reserved(const uint8_t *cluster_domain, const uint8_t *name, uint16_t type);

/* An empty list allows all. `text` may be NULL. */
bool list_allows(const string_vector *allowed, const char *text);
bool grant_is_for(const struct domain_rule *grant, const char *namespace);
