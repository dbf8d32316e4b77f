/* A node's answers, for every query type at once, in the table's layout. */
#pragma once

#include <stdalign.h>

#include "base/json.h"
#include "datapath/table.h"
#include "store/render.h"

struct record_builder {
	const struct store *store;
	enum address_order order;
	/* Returns the ref of the apex's table_zone, or 0 if there is no room for one. */
	uint32_t (*zone_ref)(void *context, const struct node *apex);
	void *context;

	/* The result: */
	size_t size;           /* 0: the kernel has no use for this name */
	bool closed;           /* a missing descendant is NXDOMAIN */
	bool lacks_zone;       /* zone_ref() failed, so the record is useless */
	VECTOR(uint64_t) keys; /* of the other names that it depends on */
	alignas(8) uint8_t bytes[TABLE_RECORD_MAX];
};

void record_build(struct record_builder *builder, const struct node *node);

/* Returns the size of the apex's table_soa, which it writes over the builder's bytes. */
size_t record_build_soa(struct record_builder *builder, const struct node *apex);

/* Decodes a stored table_name, for `map dump`. */
json_object *record_describe(const struct table *table, uint32_t ref);
