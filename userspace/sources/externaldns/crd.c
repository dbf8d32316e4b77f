#include "sources/externaldns/crd.h"

#include <stdio.h>

#include "lib/base/text.h"
#include "sources/externaldns/builder.h"

#define TARGETS_MAX 1000
#define TARGET_LENGTH_MAX 4096
#define PROPERTIES_MAX 100

static size_t character_count(const char *text)
{
	size_t count = 0;

	for (; text && *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static int check_count(json_object *parent, const char *key, size_t max, struct error *error)
{
	size_t count = json_length(json_get(parent, key));

	return count > max ? error_set(error, "%s has %zu entries, and the limit is %zu", key,
				       count, max)
			   : 0;
}

int crd_check_endpoint_size(json_object *endpoint, struct error *error)
{
	json_for_each (target, json_get(endpoint, "targets")) {
		if (character_count(json_text(target)) > TARGET_LENGTH_MAX)
			return error_set(error, "a target is longer than %d characters",
					 TARGET_LENGTH_MAX);
	}
	if (check_count(endpoint, "targets", TARGETS_MAX, error))
		return -EINVAL;
	return check_count(endpoint, "providerSpecific", PROPERTIES_MAX, error);
}

static int check_size(json_object *spec, size_t endpoints_max, struct error *error)
{
	json_object *endpoints = json_get(spec, "endpoints");

	if (endpoints && !json_object_is_type(endpoints, json_type_array))
		return error_set(error, "endpoints must be a list");
	for (size_t i = 0; i < json_length(endpoints); i++) {
		if (crd_check_endpoint_size(json_object_array_get_idx(endpoints, i), error))
			return error_wrap(error, "endpoints[%zu]", i);
	}
	return check_count(spec, "endpoints", endpoints_max, error);
}

static const char *dot_fault(uint16_t type, const char *target)
{
	bool has_dot = target && text_ends_with(target, ".");

	if (type == DNS_SRV || type == DNS_NAPTR)
		return has_dot ? NULL : "each target must end in a dot";
	return has_dot && (type == DNS_NS || type == DNS_PTR) ? "no target may end in a dot" : NULL;
}

/* We could serve these, but then they would be missing wherever ExternalDNS does. */
static const char *externaldns_fault(const struct endpoint_reader *reader, json_object *targets)
{
	const char *name = json_text(document_get(reader->fields, "dnsName"));

	if (reader->type == DNS_PTR && !text_ends_with(name, ".in-addr.arpa") &&
	    !text_ends_with(name, ".ip6.arpa"))
		return "dnsName must end in .in-addr.arpa or .ip6.arpa, with no final dot";
	json_for_each (target, targets) {
		if (dot_fault(reader->type, json_text(target)))
			return dot_fault(reader->type, json_text(target));
	}
	return NULL;
}

/* One of `providerSpecific`, or NULL. Go leaves out a value that is empty. */
static const char *property_of(json_object *fields, const char *name)
{
	json_for_each (property, json_get(fields, "providerSpecific")) {
		const char *value = json_get_text(property, "value");

		if (text_equal(json_get_text(property, "name"), name))
			return value ? value : "";
	}
	return NULL;
}

/* Route 53's alias is an address record whose target is a name. Here that is a CNAME. */
static bool is_alias(const struct endpoint_reader *reader)
{
	const char *alias = property_of(reader->fields, "alias");

	return alias && !text_equal(alias, "false") &&
	       (reader->type == DNS_A || reader->type == DNS_AAAA);
}

static void read_typed(struct builder *builder, json_object *targets)
{
	const struct endpoint_reader *reader = &builder->reader;
	const char *fault = externaldns_fault(reader, targets);

	if (!builder_admits(builder, reader->type))
		return;
	if (fault)
		builder_diagnostic(builder, VERDICT_INVALID, fault);
	else
		builder_add(builder, reader->type, targets);
}

static void read_endpoint(struct builder *builder, json_object *fields)
{
	const struct externaldns_options *options = builder->options;
	json_object *targets = json_get(fields, "targets");
	bool takes_defaults = options->default_targets.count &&
			      (options->forces_default_targets || !json_length(targets));
	AUTO_STRINGS string_vector untyped = { 0 };

	builder->record_type = property_of(fields, "record-type");
	if (endpoint_read_head(&builder->reader, fields, !takes_defaults)) {
		builder_diagnostic(builder, VERDICT_INVALID, builder->reader.error.text);
	} else if (takes_defaults) {
		builder_add_untyped(builder, &options->default_targets);
	} else if (is_alias(&builder->reader) && json_length(targets)) {
		texts_add_all(&untyped, targets);
		builder_add_untyped(builder, &untyped);
	} else {
		read_typed(builder, targets);
	}
}

struct resource *crd_decode_up_to(struct source_object *object, size_t endpoints_max)
{
	json_object *spec = json_get(object->json, "spec"),
		    *endpoints = json_get(spec, "endpoints");
	struct builder builder = builder_start(object);
	struct error error;
	char place[48];

	builder.place = place;
	builder.resource->is_refused = check_size(spec, endpoints_max, &error);
	if (builder.resource->is_refused)
		diagnostics_add(&builder.resource->diagnostics, VERDICT_INVALID,
				"spec.%s, so this version is refused whole", error.text);
	for (size_t i = 0; i < json_length(endpoints) && !builder.resource->is_refused; i++) {
		snprintf(place, sizeof(place), "spec.endpoints[%zu]", i);
		if (json_object_array_get_idx(endpoints, i))
			read_endpoint(&builder, json_object_array_get_idx(endpoints, i));
	}
	return builder_finish(&builder);
}

struct resource *crd_decode(struct source_object *object)
{
	return crd_decode_up_to(object, ENDPOINTS_MAX);
}
