/* Turns one object's endpoints into a resource, with a diagnostic for each that is left out. */
#pragma once

#include "sources/externaldns/endpoint.h"
#include "sources/externaldns/resource.h"

struct builder {
	const struct externaldns_options *options;
	struct resource *resource;
	struct endpoint_reader reader; /* its name and TTL are for the calls below */
	const char *place;             /* of the endpoint in the object, for diagnostics */
	size_t offered;                /* endpoints, admitted or not */
	const char *record_type;       /* the annotation or property of that name, or NULL */
	void *pointed;                 /* the sets that get PTR records, by name and type */
};

struct builder builder_start(const struct source_object *object);
NEVER_NULL struct resource *builder_finish(struct builder *builder);

void builder_diagnostic(struct builder *builder, enum verdict verdict, const char *why);

/* Leaves a diagnostic if the text is no name. */
MUST_CHECK bool builder_set_name(struct builder *builder, const char *text);

/* Whether the settings admit the name with this type. If not, it leaves a diagnostic. */
MUST_CHECK bool builder_admits(struct builder *builder, uint16_t type);
/* For an admitted type. */
void builder_add(struct builder *builder, uint16_t type, json_object *targets);

/* Admits and adds A, AAAA and CNAME sets, as each target has it. */
void builder_add_untyped(struct builder *builder, const string_vector *targets);

/* Appends a copy of `text`, unless that is NULL or empty. */
void texts_add(string_vector *texts, const char *text);
void texts_add_all(string_vector *texts, json_object *array);
