/* The kinds of object that --source can name. */
#pragma once

#include "sources/externaldns/options.h"

#define RELATED_MAX 3

struct naming;

/* An object on its way to becoming a resource. */
struct source_object {
	const struct externaldns_options *options;
	const struct source_kind *kind;
	json_object *json;
	unsigned needs; /* a bit for each of the kind's `related` that was looked at */
	struct related_cache *related[RELATED_MAX]; /* NULL until it is watched */
};

struct source_kind {
	const char *name;                        /* for --source */
	const char *api_version, *kind, *plural; /* with no plural, it is discovered */
	const char *const *older_versions;       /* for a cluster that lacks that one; or NULL */
	bool is_custom;                          /* its CRD may not be installed */
	bool has_status;                         /* the controller sets its observedGeneration */
	bool merges_any_ttl;                     /* --merge-targets asks for no equal TTLs */
	struct resource *(*decode)(struct source_object *object);

	/*
	 * For naming_decode(). The targets are for the hostname annotation and the templates. A
	 * kind that has no such function reads those by itself.
	 */
	bool (*is_selected)(const struct source_object *object); /* NULL: each one is */
	void (*add_names)(struct naming *naming);
	void (*add_targets)(struct naming *naming);
	const struct related_kind *related[RELATED_MAX]; /* what the targets may depend on */
	const char *const *protocols; /* of the listeners that take such a route */
};

/* It ends with one that has no name. Between objects that are otherwise equal, the first wins. */
extern const struct source_kind source_kinds[];

#define SOURCE_CRD (&source_kinds[0])

/* A copy of the row, with the --crd-source flags' kind and version if it has none. */
struct source_kind source_kind_configure(const struct source_kind *row,
					 const struct externaldns_options *options);
