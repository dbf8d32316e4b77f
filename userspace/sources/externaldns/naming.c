#include "sources/externaldns/naming.h"

#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "sources/externaldns/text_tree.h"

#define PREFIX "external-dns.kubernetes.io/"
#define OLDER_PREFIX "external-dns.alpha.kubernetes.io/"
/* Pairs of a name and a target, which multiply. */
#define RECORDS_MAX 500000

static const char *prefixed(json_object *object, const char *prefix, const char *key)
{
	AUTO_FREE char *whole = xformat("%s%s", prefix, key);

	return json_text_at(object, "metadata", "annotations", whole);
}

const char *annotation_of(const struct externaldns_options *options, json_object *object,
			  const char *key)
{
	const char *value;

	if (options->annotation_prefix)
		return prefixed(object, options->annotation_prefix, key);
	value = prefixed(object, PREFIX, key);
	return value ? value : prefixed(object, OLDER_PREFIX, key);
}

const char *naming_annotation(const struct naming *naming, const char *key)
{
	return annotation_of(naming->builder.options, naming->object->json, key);
}

void add_sorted_targets(struct naming *naming, string_vector *targets)
{
	AUTO_VECTOR string_vector distinct = { 0 };

	naming->target_count += targets->count;
	vector_sort(targets, string_compare);
	vector_for_each (target, targets) {
		if (target == targets->items || strcmp(target[-1], *target) != 0)
			vector_push(&distinct, *target);
	}
	builder_add_untyped(&naming->builder, &distinct);
	string_vector_free(targets);
}

bool add_annotated_targets(struct naming *naming)
{
	AUTO_STRINGS string_vector targets = { 0 };

	text_split(naming_annotation(naming, "target"), &targets);
	naming->target_count += targets.count;
	builder_add_untyped(&naming->builder, &targets);
	return targets.count;
}

void add_load_balancer_targets(struct naming *naming)
{
	string_vector targets = { 0 };

	json_for_each (point, json_at(naming->object->json, "status", "loadBalancer", "ingress")) {
		texts_add(&targets, json_get_text(point, "ip"));
		texts_add(&targets, json_get_text(point, "hostname"));
	}
	add_sorted_targets(naming, &targets);
}

static bool is_over_limit(struct naming *naming)
{
	struct resource *resource = naming->builder.resource;

	if (!resource->is_refused &&
	    (naming->seen_count > NAMES_MAX || naming->target_count > RECORDS_MAX ||
	     naming->builder.reader.changeset->entries.count > RECORDS_MAX)) {
		resource->is_refused = true;
		diagnostics_add(
			&resource->diagnostics, VERDICT_INVALID,
			"it has more than %d names or %d records, so this version is refused whole",
			NAMES_MAX, RECORDS_MAX);
	}
	return resource->is_refused;
}

void add_name(struct naming *naming, const char *place, const char *name, targets_fn *add_targets)
{
	struct builder *builder = &naming->builder;
	AUTO_FREE char *key = xformat("%p %s", (void *)add_targets, name ? name : "");
	bool is_new = name && *name && text_tree_count(&naming->seen, key) == 1;

	naming->seen_count += is_new;
	builder->place = place;
	if (!is_new || is_over_limit(naming) || !builder_set_name(builder, name))
		return;
	/* The filter comes before the targets, which may take more watches. */
	if (why_filtered(builder->options, builder->reader.name, TYPE_OTHERS) &&
	    !builder_admits(builder, TYPE_OTHERS))
		return;
	if (!naming->first_name) {
		naming->first_name = xstrdup(name);
		naming->first_place = place;
	}
	add_targets(naming);
}

void add_names(struct naming *naming, const char *place, const char *list, targets_fn *add_targets)
{
	AUTO_STRINGS string_vector names = { 0 };

	text_split(list, &names);
	vector_for_each (name, &names)
		add_name(naming, place, *name, add_targets);
}

void add_annotated_names(struct naming *naming)
{
	if (!naming->builder.options->ignores_hostname_annotation)
		add_names(naming, "the hostname annotation", naming_annotation(naming, "hostname"),
			  naming->object->kind->add_targets);
}

void collect_templated_names(struct naming *naming, string_vector *names)
{
	const struct source_object *object = naming->object;
	struct error error;

	vector_for_each (template, &object->options->templates) {
		AUTO_FREE char *list =
			template_render(*template, object->json, object->kind->kind, &error);

		if (!list)
			diagnostics_add(&naming->builder.resource->diagnostics, VERDICT_INVALID,
					"--fqdn-template: %s", error.text);
		text_split(list, names);
	}
}

static void add_templated_names(struct naming *naming)
{
	AUTO_STRINGS string_vector names = { 0 };

	collect_templated_names(naming, &names);
	vector_for_each (name, &names)
		add_name(naming, "--fqdn-template", *name, naming->object->kind->add_targets);
}

static void read_ttl(struct naming *naming)
{
	const char *written = naming_annotation(naming, "ttl");
	AUTO_FREE char *text = text_trimmed(written ? written : "0");
	struct error ignored;
	uint64_t seconds;

	if (text_to_number(text, TTL_MAX, &seconds, &ignored))
		seconds = (uint64_t)duration_parse(text, ROUND_DOWN);
	if (seconds <= TTL_MAX)
		naming->builder.reader.ttl = (uint32_t)seconds;
	else
		diagnostics_add(&naming->builder.resource->diagnostics, VERDICT_INVALID,
				"the ttl annotation is neither seconds nor a duration such as 10m, "
				"so the default applies");
}

static void add_all_names(struct naming *naming)
{
	struct builder *builder = &naming->builder;
	bool has_own_names;

	read_ttl(naming);
	builder->record_type = naming_annotation(naming, "record-type");
	naming->object->kind->add_names(naming);
	has_own_names = naming->first_name;
	if (naming->object->kind->add_targets &&
	    (!builder->offered || builder->options->combines_templates))
		add_templated_names(naming);
	if (!is_over_limit(naming) && !builder->offered && has_own_names)
		diagnostics_add(&builder->resource->diagnostics, VERDICT_PENDING,
				"%s (%s): the object has no targets, such as a load balancer's "
				"address or a target annotation",
				naming->first_place, naming->first_name);
}

bool is_for_another_controller(const struct externaldns_options *options, json_object *object)
{
	const char *controller = annotation_of(options, object, "controller");

	return controller && strcmp(controller, "dns-controller") != 0;
}

struct resource *naming_decode(struct source_object *object)
{
	struct naming naming = { .builder = builder_start(object), .object = object };

	if (!is_for_another_controller(object->options, object->json) &&
	    (!object->kind->is_selected || object->kind->is_selected(object)))
		add_all_names(&naming);
	tdestroy(naming.seen, free);
	free(naming.first_name);
	return builder_finish(&naming.builder);
}
