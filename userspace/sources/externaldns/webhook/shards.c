#include "sources/externaldns/webhook/shards.h"

#include "sources/externaldns/crd.h"
#include "sources/externaldns/webhook/changes.h"

#define GIVEN_FORMAT 1
#define SHARD_BYTES_MAX (1 << 20)
/* All of an object's annotations are limited to 256 KiB. */
#define GIVEN_BYTES_MAX (200 << 10)
/* New names leave room for those that are there to grow. */
#define FILL_PERCENT 80

static struct shard shard_make(json_object *present)
{
	return (struct shard){ present, json_object_new_array(), .given = json_object_new_array() };
}

void shard_free(struct shard *shard)
{
	json_object_put(shard->endpoints);
	json_object_put(shard->given);
	free(shard->name);
}

void shards_free(shard_vector *shards)
{
	vector_for_each (shard, shards)
		shard_free(shard);
	vector_free(shards);
}

/* As the API server stores it, which spells three characters as \u003c and the like. */
static size_t stored_size(json_object *value)
{
	size_t size = 1;

	for (const char *at = json_format(value, false); *at; at++)
		size += *at == '<' || *at == '>' || *at == '&' ? 6 : 1;
	return size;
}

static bool has_room(const struct shard *shard, size_t count, size_t size, size_t given_size,
		     size_t percent)
{
	return (!count || json_length(shard->endpoints) + count <= ENDPOINTS_MAX * percent / 100) &&
	       (!given_size || shard->given_size + given_size <= GIVEN_BYTES_MAX * percent / 100) &&
	       (!size || shard->size + size <= SHARD_BYTES_MAX * percent / 100);
}

static bool add_given(struct shard *group, json_object *endpoint, const char *reason)
{
	AUTO_PUT json_object *given = json_object_new_object();
	size_t size;

	json_share(given, "endpoint", endpoint);
	if (reason)
		json_set_text(given, "reason", reason);
	size = stored_size(given);
	if (!has_room(group, 0, 0, size, 100))
		return false;
	json_append_shared(group->given, given);
	group->given_size += size;
	return true;
}

static void add_to_group(struct shard *group, json_object *endpoint, json_object *refusals,
			 diagnostic_vector *unserved)
{
	AUTO_PUT json_object *served = endpoint_as_served(endpoint);
	const char *reason = json_get_text(refusals, json_format(served, false));
	size_t size = stored_size(served);
	struct error error;

	if (!reason && crd_check_endpoint_size(served, &error))
		reason = error.text;
	if (!reason && !has_room(group, 1, size, 0, 100)) {
		error_format(&error, 0, "one name is limited to %d endpoints and %d bytes",
			     ENDPOINTS_MAX, SHARD_BYTES_MAX);
		reason = error.text;
	}
	if ((reason || served != endpoint) && !add_given(group, endpoint, reason)) {
		endpoint_diagnostic(unserved, endpoint, "the endpoint is too large to be stored");
	} else if (reason) {
		endpoint_diagnostic(unserved, endpoint, reason);
	} else {
		json_append_shared(group->endpoints, served);
		group->size += size;
	}
}

static bool place(struct shard *shard, const struct shard *group, size_t percent)
{
	if (!has_room(shard, json_length(group->endpoints), group->size, group->given_size,
		      percent))
		return false;
	shard->size += group->size;
	shard->given_size += group->given_size;
	json_for_each (endpoint, group->endpoints)
		json_append_shared(shard->endpoints, endpoint);
	json_for_each (given, group->given)
		json_append_shared(shard->given, given);
	return true;
}

/* Each name's endpoints, as a shard of their own. */
struct groups {
	shard_vector all;
	json_object *unplaced; /* their indexes, by name */
};

static void place_again(struct shard *shard, struct groups *groups, json_object *endpoint)
{
	AUTO_FREE char *name = endpoint_name_key(endpoint);

	if (json_get(groups->unplaced, name) &&
	    place(shard, &groups->all.items[json_get_number(groups->unplaced, name)], 100))
		json_object_object_del(groups->unplaced, name);
}

static void place_former(shard_vector *shards, struct groups *groups, json_object *object)
{
	struct shard shard = shard_make(object), former;
	struct error ignored;

	if (!shard_read(object, &former, &ignored)) {
		json_for_each (endpoint, former.endpoints)
			place_again(&shard, groups, endpoint);
		json_for_each (given, former.given)
			place_again(&shard, groups, json_get(given, "endpoint"));
	}
	shard_free(&former);
	vector_push(shards, shard);
}

static void place_new(shard_vector *shards, const struct groups *groups)
{
	size_t index = 0;

	json_object_object_foreach (groups->unplaced, unused, number) {
		const struct shard *group = &groups->all.items[json_object_get_uint64(number)];

		(void)unused;
		while (index < shards->count && !place(&shards->items[index], group, FILL_PERCENT))
			index++;
		if (index < shards->count)
			continue;
		vector_push(shards, shard_make(NULL));
		place(&shards->items[index], group, 100);
	}
}

void shards_plan(json_object *objects, json_object *endpoints, json_object *refusals,
		 shard_vector *shards, diagnostic_vector *unserved)
{
	AUTO_PUT json_object *by_name = endpoints_by_name(endpoints);
	struct groups groups = { .unplaced = json_object_new_object() };

	vector_reserve(&groups.all, json_length(endpoints) + 1);
	json_object_object_foreach (by_name, name, list) {
		struct shard group = shard_make(NULL);

		json_for_each (endpoint, list)
			add_to_group(&group, endpoint, refusals, unserved);
		json_set_number(groups.unplaced, name, groups.all.count);
		vector_push(&groups.all, group);
	}
	json_for_each (object, objects)
		place_former(shards, &groups, object);
	place_new(shards, &groups);
	shards_free(&groups.all);
	json_object_put(groups.unplaced);
}

void shard_write(const struct shard *shard, json_object *object)
{
	AUTO_PUT json_object *stored = json_object_new_object();

	json_share(json_set_object(object, "spec"), "endpoints", shard->endpoints);
	json_set_number(stored, "format", GIVEN_FORMAT);
	json_share(stored, "given", shard->given);
	if (json_length(shard->given))
		json_set_text(json_at(object, "metadata", "annotations"), GIVEN_ANNOTATION,
			      json_format(stored, false));
}

int shard_read(json_object *object, struct shard *shard, struct error *error)
{
	const char *text = json_text_at(object, "metadata", "annotations", GIVEN_ANNOTATION);
	AUTO_PUT json_object *stored = text ? json_parse(text, NULL, NULL) : NULL;

	*shard = shard_make(object);
	if (text && json_get_number(stored, "format") != GIVEN_FORMAT)
		return error_set(error,
				 "%s: its annotation " GIVEN_ANNOTATION
				 " is damaged, or not of format %d: remove it",
				 json_text_at(object, "metadata", "name"), GIVEN_FORMAT);
	json_for_each (endpoint, json_at(object, "spec", "endpoints"))
		json_append_shared(shard->endpoints, endpoint);
	json_for_each (given, json_get(stored, "given")) {
		if (json_get(given, "endpoint"))
			json_append_shared(shard->given, given);
	}
	return 0;
}

bool shard_has_changed(const struct shard *shard)
{
	struct shard former;
	struct error ignored;
	bool has_changed = shard_read(shard->present, &former, &ignored) ||
			   !json_object_equal(shard->endpoints, former.endpoints) ||
			   !json_object_equal(shard->given, former.given);

	shard_free(&former);
	return has_changed;
}

void shard_list(const struct shard *shard, json_object *endpoints, json_object *refusals,
		diagnostic_vector *unserved)
{
	AUTO_PUT json_object *by_key = json_object_new_object();

	json_for_each (endpoint, shard->endpoints)
		endpoint_put(by_key, endpoint);
	json_for_each (given, shard->given) {
		json_object *endpoint = json_get(given, "endpoint");
		AUTO_PUT json_object *served = endpoint_as_served(endpoint);
		const char *reason = json_get_text(given, "reason");

		endpoint_put(by_key, endpoint);
		if (reason)
			endpoint_diagnostic(unserved, endpoint, reason);
		if (reason && refusals)
			json_set_text(refusals, json_format(served, false), reason);
	}
	json_append_values(endpoints, by_key);
}
