#include "sources/externaldns/builder.h"

#include <strings.h>

#include "sources/externaldns/generated.h"
#include "sources/externaldns/text_tree.h"

void texts_add(string_vector *texts, const char *text)
{
	if (text && *text)
		vector_push(texts, xstrdup(text));
}

void texts_add_all(string_vector *texts, json_object *array)
{
	json_for_each (item, array)
		texts_add(texts, json_text(item));
}

struct builder builder_start(const struct source_object *object)
{
	return (struct builder){ .options = object->options,
				 .resource = resource_new(object),
				 .reader = { .changeset = changeset_new("", VIEW_HOST),
					     .default_ttl = object->options->default_ttl } };
}

void builder_diagnostic(struct builder *builder, enum verdict verdict, const char *why)
{
	const struct endpoint_reader *reader = &builder->reader;
	diagnostic_vector *diagnostics = &builder->resource->diagnostics;

	if (reader->has_name)
		diagnostics_add(diagnostics, verdict, "%s (%s%s%s): %s", builder->place,
				name_text(reader->name).text, reader->type ? " " : "",
				reader->type ? type_text(reader->type).text : "", why);
	else
		diagnostics_add(diagnostics, verdict, "%s: %s", builder->place, why);
}

bool builder_set_name(struct builder *builder, const char *text)
{
	struct endpoint_reader *reader = &builder->reader;

	reader->type = TYPE_OTHERS;
	reader->has_name = !name_parse(text, NULL, reader->name, &reader->error);
	if (!reader->has_name)
		builder_diagnostic(builder, VERDICT_INVALID, reader->error.text);
	return reader->has_name;
}

bool builder_admits(struct builder *builder, uint16_t type)
{
	const uint8_t *name = builder->reader.name;
	const char *filtered = why_filtered(builder->options, name, type);
	const char *forbidden =
		why_not_granted(builder->options, builder->resource->namespace, name, type);

	builder->reader.type = type;
	builder->offered++;
	if (filtered || forbidden)
		builder_diagnostic(builder, filtered ? VERDICT_FILTERED : VERDICT_FORBIDDEN,
				   filtered ? filtered : forbidden);
	return !filtered && !forbidden;
}

static char *key_of_set(const uint8_t *name, uint16_t type)
{
	return xformat("%s %u", name_text(name).text, type);
}

static void note_pointers(struct builder *builder, uint16_t type)
{
	bool is_wanted = builder->record_type ? !strcasecmp(builder->record_type, "ptr")
					      : builder->options->creates_ptr;

	if (is_wanted && (type == DNS_A || type == DNS_AAAA)) {
		AUTO_FREE char *key = key_of_set(builder->reader.name, type);

		text_tree_count(&builder->pointed, key);
	}
}

static void add_set(struct builder *builder, uint16_t type, json_object *targets)
{
	bool has_too_many = type_is_single(type) && json_length(targets) > 1;

	note_pointers(builder, type);
	if (endpoint_read_targets(&builder->reader,
				  has_too_many ? json_object_array_get_idx(targets, 0) : targets))
		builder_diagnostic(builder, VERDICT_INVALID, builder->reader.error.text);
	else if (has_too_many)
		builder_diagnostic(
			builder, VERDICT_OUTRANKED,
			"this record type can have only one target, so only the first is served");
}

void builder_add(struct builder *builder, uint16_t type, json_object *targets)
{
	AUTO_PUT json_object *admitted = json_object_new_array();
	const char *filtered = NULL;

	builder->reader.type = type;
	for (size_t i = 0; i < json_text_count(targets); i++) {
		const char *target = json_text_item(targets, i);
		const char *why = why_target_filtered(builder->options, target);

		if (why)
			filtered = why;
		else
			json_append_text(admitted, target);
	}
	if (filtered && !json_length(admitted))
		builder_diagnostic(builder, VERDICT_FILTERED, filtered);
	else
		add_set(builder, type, filtered ? admitted : targets);
}

static uint16_t type_of_target(const char *target)
{
	struct error ignored;
	struct ip ip;

	if (ip_parse(target, &ip, &ignored))
		return DNS_CNAME;
	return ip.is_ipv6 ? DNS_AAAA : DNS_A;
}

/* The addresses come first, so that it is a CNAME beside them that is refused. */
void builder_add_untyped(struct builder *builder, const string_vector *targets)
{
	static const uint16_t types[] = { DNS_A, DNS_AAAA, DNS_CNAME };

	if (targets->count && builder->options->forces_default_targets)
		targets = &builder->options->default_targets;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		AUTO_PUT json_object *typed = json_object_new_array();

		vector_for_each (target, targets) {
			if (type_of_target(*target) == types[i])
				json_append_text(typed, *target);
		}
		if (json_length(typed) && builder_admits(builder, types[i]))
			builder_add(builder, types[i], typed);
	}
}

static void add_candidate(struct builder *builder, const uint8_t *name, const struct rrset *rrset)
{
	struct candidate *candidate = resource_add_candidate(builder->resource, name, rrset, NULL);
	AUTO_FREE char *key = builder->pointed ? key_of_set(name, rrset->type) : NULL;

	if (key && text_tree_find(&builder->pointed, key))
		add_pointers(builder->options, candidate);
	add_owner_text(builder->options, candidate);
}

struct resource *builder_finish(struct builder *builder)
{
	struct resource *resource = builder->resource;
	struct changeset *changeset = builder->reader.changeset;
	struct problems clashes = { .origin = "" };

	changeset_finish(changeset, &clashes);
	vector_for_each (message, &clashes.messages)
		diagnostics_add(&resource->diagnostics, VERDICT_INVALID, "%s", *message);
	if (clashes.count > clashes.messages.count)
		diagnostics_add(&resource->diagnostics, VERDICT_INVALID,
				"and %zu more problems like these",
				clashes.count - clashes.messages.count);
	vector_for_each (name, &changeset->names) {
		claim_for_each (rrset, name->claim)
			add_candidate(builder, name->name, rrset);
	}
	tdestroy(builder->pointed, free);
	problems_clear(&clashes);
	changeset_free(changeset);
	endpoint_reader_free(&builder->reader);
	return resource;
}
