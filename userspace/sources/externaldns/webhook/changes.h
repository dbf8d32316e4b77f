/* Lists of endpoints as ExternalDNS sends them, and what can be made of them. */
#pragma once

#include "sources/externaldns/registry.h"

#define WEBHOOK_ENDPOINTS_MAX 100000

/* What decides whether an endpoint is served. */
struct endpoint_scope {
	const struct externaldns_options *options;
	const char *namespace;
	uint8_t cluster_domain[DNS_NAME_MAX];
};

/* Its name as it compares: in lower case, with no final dot. */
NEVER_NULL char *endpoint_name_key(json_object *endpoint);

/* Shares it with an object that has endpoints by name, type and setIdentifier. */
void endpoint_put(json_object *by_key, json_object *endpoint);
/* Returns an object with a list for each name. */
NEVER_NULL json_object *endpoints_by_name(json_object *endpoints);
/* Returns another reference to it, or a copy that is written as a DNSEndpoint must have it. */
NEVER_NULL json_object *endpoint_as_served(json_object *endpoint);
void endpoint_diagnostic(diagnostic_vector *diagnostics, json_object *endpoint, const char *why);

/* Gives `take` what would be served if one DNSEndpoint had them all. */
void endpoints_evaluate(const struct endpoint_scope *scope, json_object *endpoints, result_fn *take,
			void *context);

/* Checks that it is null or a list of objects. */
MUST_CHECK int endpoints_check_form(json_object *endpoints, struct error *error);
MUST_CHECK int changes_check_form(json_object *changes, struct error *error);
/* They are no error, since a newer ExternalDNS may send more. */
void changes_warn_of_unknown_keys(json_object *changes);

/* Appends to `result` what the changes make of `present`, whether or not it can be served. */
MUST_CHECK int changes_apply(json_object *changes, json_object *present, json_object *result,
			     struct error *error);

/* Appends those that could be served if they were alone, and says why of the others. */
void endpoints_adjust(const struct endpoint_scope *scope, json_object *wanted, json_object *result,
		      diagnostic_vector *diagnostics);
