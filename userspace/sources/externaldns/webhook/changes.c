#include "sources/externaldns/webhook/changes.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/externaldns/crd.h"
#include "sources/externaldns/endpoint.h"
#include "sources/externaldns/webhook/precedence.h"

#define UNKNOWN_KEYS_LOGGED 8

/* Before version 0.17 these began with capitals, which document_get() overlooks. */
static const char *const removals[] = { "delete", "updateOld" };
static const char *const additions[] = { "create", "updateNew" };

static const char *text_of(json_object *endpoint, const char *key)
{
	return json_get_text(endpoint, key) ? json_get_text(endpoint, key) : "";
}

char *endpoint_name_key(json_object *endpoint)
{
	char *name = xstrdup(text_of(endpoint, "dnsName"));

	for (char *at = name; *at; at++)
		*at = (char)(*at == '.' && !at[1] ? 0 : tolower((unsigned char)*at));
	return name;
}

static char *key_of(json_object *endpoint)
{
	AUTO_FREE char *name = endpoint_name_key(endpoint);

	return xformat("%s %s %s", name, text_of(endpoint, "recordType"),
		       text_of(endpoint, "setIdentifier"));
}

void endpoint_put(json_object *by_key, json_object *endpoint)
{
	AUTO_FREE char *key = key_of(endpoint);

	json_share(by_key, key, endpoint);
}

json_object *endpoints_by_name(json_object *endpoints)
{
	json_object *by_name = json_object_new_object();

	json_for_each (endpoint, endpoints) {
		AUTO_FREE char *name = endpoint_name_key(endpoint);
		json_object *list = json_get(by_name, name);

		json_append_shared(list ? list : json_set_array(by_name, name), endpoint);
	}
	return by_name;
}

/* With just the fields that a DNSEndpoint has, so that it reads back as it was written. */
static json_object *storable(json_object *endpoint)
{
	json_object *copy = json_object_new_object();

	for (const char *const *key = endpoint_fields; *key; key++)
		json_share(copy, *key, json_get(endpoint, *key));
	return copy;
}

/* ExternalDNS 0.14 takes the final dot off every target. */
json_object *endpoint_as_served(json_object *endpoint)
{
	json_object *targets = json_get(endpoint, "targets"), *copy, *dotted;
	bool lacks_dot = false;

	if (!strcmp(text_of(endpoint, "recordType"), "SRV")) {
		for (size_t i = 0; i < json_length(targets); i++)
			lacks_dot |= !text_ends_with(json_text_item(targets, i), ".");
	}
	if (!lacks_dot)
		return json_object_get(endpoint);
	copy = storable(endpoint);
	dotted = json_set_array(copy, "targets");
	for (size_t i = 0; i < json_length(targets); i++) {
		const char *target = json_text_item(targets, i);
		AUTO_FREE char *text =
			xformat("%s%s", target, text_ends_with(target, ".") ? "" : ".");

		json_append_text(dotted, text);
	}
	return copy;
}

void endpoint_diagnostic(diagnostic_vector *diagnostics, json_object *endpoint, const char *why)
{
	diagnostics_add(diagnostics, VERDICT_INVALID, "%.300s %.16s: %s",
			text_of(endpoint, "dnsName"), text_of(endpoint, "recordType"), why);
}

void endpoints_evaluate(const struct endpoint_scope *scope, json_object *endpoints, result_fn *take,
			void *context)
{
	AUTO_PUT json_object *object = json_object_new_object();
	json_object *metadata = json_set_object(object, "metadata");
	struct source_kind kind = source_kind_configure(SOURCE_CRD, scope->options);
	struct source_object source = { scope->options, &kind, .json = object };
	struct registry *registry = registry_new(scope->options, scope->cluster_domain);
	json_object *list = json_set_array(json_set_object(object, "spec"), "endpoints");
	diagnostic_vector oversized = { 0 };
	struct resource *resource;
	struct error error;

	json_set_text(metadata, "name", "webhook");
	json_set_text(metadata, "namespace", scope->namespace);
	/* For one that is too large, the whole object would be refused. */
	json_for_each (endpoint, endpoints) {
		if (crd_check_endpoint_size(endpoint, &error))
			endpoint_diagnostic(&oversized, endpoint, error.text);
		else
			json_object_array_add(list, endpoint_as_served(endpoint));
	}
	resource = crd_decode_up_to(&source, WEBHOOK_ENDPOINTS_MAX);
	diagnostics_append(&resource->diagnostics, &oversized);
	diagnostics_free(&oversized);
	registry_put(registry, resource);
	registry_flush(registry, take, context);
	registry_free(registry);
}

/* What is only filtered is no fault. */
static void add_faults(void *faults, const struct resource *resource UNUSED, struct changeset *own,
		       struct changeset *generated)
{
	vector_for_each (diagnostic, &own->diagnostics) {
		if (diagnostic->verdict == VERDICT_INVALID ||
		    diagnostic->verdict == VERDICT_FORBIDDEN)
			diagnostics_add(faults, diagnostic->verdict, "%s", diagnostic->text);
	}
	changeset_free(own);
	changeset_free(generated);
}

int endpoints_check_form(json_object *endpoints, struct error *error)
{
	if (endpoints && !json_object_is_type(endpoints, json_type_array))
		return error_set(error, "it is not a list of endpoints");
	if (json_length(endpoints) > WEBHOOK_ENDPOINTS_MAX)
		return error_set(error, "there can be at most %d endpoints", WEBHOOK_ENDPOINTS_MAX);
	for (size_t i = 0; i < json_length(endpoints); i++) {
		json_object *endpoint = json_object_array_get_idx(endpoints, i);
		json_object *targets = json_get(endpoint, "targets");

		if (!json_object_is_type(endpoint, json_type_object) ||
		    (targets && !json_object_is_type(targets, json_type_array)))
			return error_set(error, "item %zu is not an endpoint", i);
	}
	return 0;
}

int changes_check_form(json_object *changes, struct error *error)
{
	if (!json_object_is_type(changes, json_type_object))
		return error_set(error, "it is not an object");
	for (size_t i = 0; i < ARRAY_SIZE(removals); i++) {
		if (endpoints_check_form(document_get(changes, removals[i]), error))
			return error_wrap(error, "%s", removals[i]);
		if (endpoints_check_form(document_get(changes, additions[i]), error))
			return error_wrap(error, "%s", additions[i]);
	}
	return 0;
}

static bool is_known_key(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(removals); i++) {
		if (!strcasecmp(key, removals[i]) || !strcasecmp(key, additions[i]))
			return true;
	}
	return false;
}

void changes_warn_of_unknown_keys(json_object *changes)
{
	AUTO_PUT json_object *unknown = json_object_new_array();

	json_object_object_foreach (changes, key, value) {
		if (value && !is_known_key(key) && json_length(unknown) < UNKNOWN_KEYS_LOGGED)
			json_append_text(unknown, key);
	}
	if (json_length(unknown))
		log_warning("webhook: the keys %.300s of a change are ignored. It takes create, "
			    "updateOld, updateNew and delete",
			    json_format(unknown, false));
}

static void set_all(json_object *by_key, json_object *endpoints, bool removes)
{
	json_for_each (endpoint, endpoints) {
		AUTO_FREE char *key = key_of(endpoint);

		json_object_object_add(by_key, key, removes ? NULL : storable(endpoint));
	}
}

/* Appends a name's endpoints by their precedence. The `added` ones are the last written. */
static void append_name(json_object *result, json_object *endpoints, json_object *added)
{
	AUTO_PUT json_object *sorted = json_object_new_array(), *former = json_object_new_array();

	json_for_each (endpoint, endpoints) {
		AUTO_FREE char *key = key_of(endpoint);

		json_append_shared(json_get(added, key) ? sorted : former, endpoint);
	}
	json_for_each (endpoint, former)
		json_append_shared(sorted, endpoint);
	sort_by_precedence(sorted);
	json_for_each (endpoint, sorted)
		json_append_shared(result, endpoint);
}

int changes_apply(json_object *changes, json_object *present, json_object *result,
		  struct error *error)
{
	AUTO_PUT json_object *by_key = json_object_new_object(), *added = json_object_new_object();
	AUTO_PUT json_object *all = json_object_new_array(), *by_name = NULL;

	set_all(by_key, present, false);
	for (size_t i = 0; i < ARRAY_SIZE(removals); i++)
		set_all(by_key, document_get(changes, removals[i]), true);
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++) {
		set_all(by_key, document_get(changes, additions[i]), false);
		json_for_each (endpoint, document_get(changes, additions[i]))
			endpoint_put(added, endpoint);
	}
	json_append_values(all, by_key);
	if (json_length(all) > WEBHOOK_ENDPOINTS_MAX)
		return error_set(error, "there can be at most %d endpoints", WEBHOOK_ENDPOINTS_MAX);
	by_name = endpoints_by_name(all);
	json_object_object_foreach (by_name, unused, endpoints) {
		(void)unused;
		append_name(result, endpoints, added);
	}
	return 0;
}

void endpoints_adjust(const struct endpoint_scope *scope, json_object *wanted, json_object *result,
		      diagnostic_vector *diagnostics)
{
	json_for_each (endpoint, wanted) {
		AUTO_PUT json_object *alone = json_object_new_array();
		diagnostic_vector faults = { 0 };

		json_append_shared(alone, endpoint);
		endpoints_evaluate(scope, alone, add_faults, &faults);
		if (faults.count)
			diagnostics_append(diagnostics, &faults);
		else
			json_append_shared(result, endpoint);
		diagnostics_free(&faults);
	}
}
