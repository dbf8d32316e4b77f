#include "sources/externaldns/ingress.h"

#include <strings.h>

bool ingress_is_selected(const struct source_object *ingress)
{
	const char *class = json_text_at(ingress->json, "spec", "ingressClassName");

	if (!class || !*class)
		class = json_text_at(ingress->json, "metadata", "annotations",
				     "kubernetes.io/ingress.class");
	return list_allows(&ingress->options->ingress_classes, class);
}

void ingress_add_targets(struct naming *naming)
{
	if (!add_annotated_targets(naming))
		add_load_balancer_targets(naming);
}

void ingress_add_names(struct naming *naming)
{
	const char *which = naming_annotation(naming, "ingress-hostname-source");
	bool takes_spec = !which || !strcasecmp(which, "defined-hosts-only");
	bool takes_annotation = !which || !strcasecmp(which, "annotation-only");
	json_object *spec = takes_spec ? json_get(naming->object->json, "spec") : NULL;
	const struct externaldns_options *options = naming->builder.options;
	json_object *rules = options->ignores_ingress_rules ? NULL : json_get(spec, "rules");
	json_object *all_tls = options->ignores_ingress_tls ? NULL : json_get(spec, "tls");

	json_for_each (rule, rules)
		add_name(naming, "spec.rules", json_get_text(rule, "host"), ingress_add_targets);
	json_for_each (tls, all_tls) {
		json_for_each (host, json_get(tls, "hosts"))
			add_name(naming, "spec.tls", json_text(host), ingress_add_targets);
	}
	if (takes_annotation)
		add_annotated_names(naming);
	if (!takes_spec && !takes_annotation)
		diagnostics_add(&naming->builder.resource->diagnostics, VERDICT_INVALID,
				"the ingress-hostname-source annotation is neither "
				"defined-hosts-only nor annotation-only");
}
