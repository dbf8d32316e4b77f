/* What all kinds but DNSEndpoint share: names and targets from annotations and templates. */
#pragma once

#include "sources/externaldns/builder.h"

#define NAMES_MAX 1000

struct naming {
	struct builder builder;
	struct source_object *object;
	void *seen; /* the names that were tried, each with its source of targets */
	size_t seen_count;
	size_t target_count; /* for all names; one that gives no record costs time too */
	const char *first_place;
	char *first_name;
	const void *context; /* the kind's own, for its targets_fn */
};

/* Adds the records of the builder's name, and those that go with it. */
typedef void targets_fn(struct naming *naming);

/* The kind's own names, or for lack of those --fqdn-template's. */
NEVER_NULL struct resource *naming_decode(struct source_object *object);

/* One of ExternalDNS's, by its name after the prefix; or NULL. */
const char *annotation_of(const struct externaldns_options *options, json_object *object,
			  const char *key);
const char *naming_annotation(const struct naming *naming, const char *key);
bool is_for_another_controller(const struct externaldns_options *options, json_object *object);

/* `place` is for diagnostics. The name, or the list of names between commas, may be NULL. */
void add_name(struct naming *naming, const char *place, const char *name, targets_fn *add_targets);
void add_names(struct naming *naming, const char *place, const char *list, targets_fn *add_targets);
void add_annotated_names(struct naming *naming);
/* Appends the names that --fqdn-template gives. */
void collect_templated_names(struct naming *naming, string_vector *names);

/* Frees them. They are sorted, so that every node has the same order, and the same first one. */
void add_sorted_targets(struct naming *naming, string_vector *targets);
/* Returns false if there is no such annotation. */
bool add_annotated_targets(struct naming *naming);
void add_load_balancer_targets(struct naming *naming);
