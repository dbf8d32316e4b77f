#include "sources/vdns/model/name_set.h"

#include "lib/base/alloc.h"

struct set_name *name_set_add(struct hashmap *set, const uint8_t *name)
{
	struct set_name *item = xzalloc(sizeof(*item) + name_length(name));

	memcpy(item->name, name, name_length(name));
	hashmap_insert(set, &item->member, hash_bytes(name, name_length(name), 0));
	return item;
}

const struct set_name *name_set_find(const struct hashmap *set, const uint8_t *name)
{
	if (!set->count)
		return NULL;
	hashmap_for_each_match (struct set_name, item, set,
				hash_bytes(name, name_length(name), 0)) {
		if (name_equal(item->name, name))
			return item;
	}
	return NULL;
}

bool name_set_covers(const struct hashmap *set, const uint8_t *name)
{
	while (*name && !name_set_has(set, name))
		name = name_parent(name);
	return name_set_has(set, name);
}

void name_set_free(struct hashmap *set)
{
	hashmap_for_each (struct set_name, item, set)
		free(item);
	hashmap_free(set);
}
