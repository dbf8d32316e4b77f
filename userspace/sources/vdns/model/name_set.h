#pragma once

#include "lib/base/hashmap.h"
#include "lib/dns/name.h"

/* A hashmap of these is a set of DNS names. */
struct set_name {
	struct hash_member member;
	const void *holder; /* for the caller */
	uint8_t name[];
};

struct set_name *name_set_add(struct hashmap *set, const uint8_t *name);
const struct set_name *name_set_find(const struct hashmap *set, const uint8_t *name);

static inline bool name_set_has(const struct hashmap *set, const uint8_t *name)
{
	return name_set_find(set, name);
}

/* Whether it has the name, or one above it. */
bool name_set_covers(const struct hashmap *set, const uint8_t *name);
void name_set_free(struct hashmap *set);
