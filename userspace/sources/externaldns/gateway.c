#include "sources/externaldns/gateway.h"

#include "lib/base/text.h"
#include "sources/externaldns/naming.h"

static const char *text_or(const char *text, const char *otherwise)
{
	return text && *text ? text : otherwise;
}

static const char *metadata_text(json_object *object, const char *key)
{
	return text_or(json_text_at(object, "metadata", key), "");
}

bool reference_is_to(json_object *reference, const char *kind)
{
	return !strcmp(text_or(json_get_text(reference, "group"), GATEWAY_GROUP), GATEWAY_GROUP) &&
	       !strcmp(text_or(json_get_text(reference, "kind"), "Gateway"), kind);
}

char *parent_name(json_object *route, json_object *reference)
{
	return xformat(
		"%s/%s",
		text_or(json_get_text(reference, "namespace"), metadata_text(route, "namespace")),
		text_or(json_get_text(reference, "name"), ""));
}

static void collect_targets(const struct externaldns_options *options, json_object *gateway,
			    string_vector *targets)
{
	text_split(annotation_of(options, gateway, "target"), targets);
	if (targets->count)
		return;
	json_for_each (address, json_at(gateway, "status", "addresses"))
		texts_add(targets, json_get_text(address, "value"));
}

static struct related_object *decode_gateway(const struct externaldns_options *options,
					     json_object *json)
{
	const char *namespace = metadata_text(json, "namespace");
	const char *own_name = metadata_text(json, "name");
	AUTO_FREE char *name = xformat("%s/%s", namespace, own_name);
	AUTO_STRINGS string_vector targets = { 0 };
	struct gateway *gateway;

	if (is_for_another_controller(options, json) ||
	    (options->gateway_name && strcmp(options->gateway_name, own_name) != 0))
		return NULL;
	collect_targets(options, json, &targets);
	gateway = xzalloc(sizeof(*gateway) + targets.count * sizeof(*gateway->targets));
	gateway->head.name = related_keep(&gateway->head, name);
	gateway->head.json = json_object_get(json_at(json, "spec", "listeners"));
	gateway->namespace = related_keep(&gateway->head, namespace);
	vector_for_each (target, &targets)
		gateway->targets[gateway->count++] = related_keep(&gateway->head, *target);
	return &gateway->head;
}

static bool gateway_concerns(const struct related_object *gateway, json_object *route)
{
	json_for_each (reference, json_at(route, "spec", "parentRefs")) {
		AUTO_FREE char *name = parent_name(route, reference);

		if (!strcmp(name, gateway->name))
			return true;
	}
	return false;
}

static void narrow_gateways(const struct externaldns_options *options, const char **namespace,
			    const char **label_selector)
{
	*namespace = options->gateway_namespace;
	*label_selector = options->gateway_label_filter;
}

static struct related_object *decode_namespace(const struct externaldns_options *options UNUSED,
					       json_object *json)
{
	struct related_object *namespace = related_new(json, sizeof(*namespace));

	namespace->json = json_object_get(json_at(json, "metadata", "labels"));
	return namespace;
}

static bool namespace_concerns(const struct related_object *namespace, json_object *route)
{
	return text_equal(namespace->name, metadata_text(route, "namespace"));
}

const struct related_kind related_gateways = { GATEWAY_GROUP "/v1",
					       "gateways",
					       .decode = decode_gateway,
					       .concerns = gateway_concerns,
					       .older_versions = TEXTS("v1beta1"),
					       .narrow = narrow_gateways };
const struct related_kind related_namespaces = { "v1", "namespaces", .decode = decode_namespace,
						 .concerns = namespace_concerns };
