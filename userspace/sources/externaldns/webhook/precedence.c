#include "sources/externaldns/webhook/precedence.h"

#include "lib/base/text.h"

enum rank {
	RANK_DATA, /* ExternalDNS too drops a CNAME that is beside other data */
	RANK_CNAME,
	RANK_SUPERSEDED, /* as --policy=upsert-only leaves it, when a name's type has changed */
	RANK_TXT,        /* a registry's record must never cost a host its name */
};

struct ranked {
	json_object *endpoint;
	enum rank rank;
	int64_t weight;
	const char *identifier;
	size_t position;
};

/* webhook/weight; or aws/weight and the like, which older versions pass on. */
static int64_t weight_of(json_object *endpoint)
{
	json_for_each (property, json_get(endpoint, "providerSpecific")) {
		const char *name = json_get_text(property, "name");

		if (name && text_ends_with(name, "weight"))
			return json_object_get_int64(json_get(property, "value"));
	}
	return 0;
}

/* `latest` has the rank of the last endpoint written for each identifier. */
static enum rank rank_of(json_object *endpoint, const char *identifier, json_object *latest)
{
	const char *type = json_get_text(endpoint, "recordType");
	enum rank rank = text_equal(type, "CNAME") ? RANK_CNAME : RANK_DATA;

	if (text_equal(type, "TXT"))
		return RANK_TXT;
	if (!json_get(latest, identifier))
		json_set_number(latest, identifier, rank);
	return json_get_number(latest, identifier) == rank ? rank : RANK_SUPERSEDED;
}

static int by_precedence(const void *a, const void *b)
{
	const struct ranked *left = a, *right = b;
	int order = (int)left->rank - (int)right->rank;

	if (!order)
		order = (left->weight < right->weight) - (left->weight > right->weight);
	if (!order)
		order = strcmp(left->identifier, right->identifier);
	return order ? order
		     : (left->position > right->position) - (left->position < right->position);
}

void sort_by_precedence(json_object *endpoints)
{
	AUTO_PUT json_object *latest = json_object_new_object();
	AUTO_VECTOR VECTOR(struct ranked) all = { 0 };

	json_for_each (endpoint, endpoints) {
		const char *stated = json_get_text(endpoint, "setIdentifier");
		const char *identifier = stated ? stated : "";
		struct ranked ranked = { endpoint, rank_of(endpoint, identifier, latest),
					 weight_of(endpoint), identifier, all.count };

		vector_push(&all, ranked);
	}
	vector_sort(&all, by_precedence);
	for (size_t i = 0; i < all.count; i++)
		json_object_get_array(endpoints)->array[i] = all.items[i].endpoint;
}
