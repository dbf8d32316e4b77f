#include "sources/vdns/import.h"

#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/resolve.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/news.h"

/* Few enough for etcd, even if each is as large as can be. */
#define BATCH_OBJECTS 256

/* A shared VM says whose it is. */
static struct vdns_object *make_shared(const struct vdns_model *model,
				       const struct vdns_object *object)
{
	AUTO_PUT json_object *json = vdns_encode(object, NULL);

	if (object->kind == VDNS_VM && !vdns_has(object, FIELD_HOST) && vdns_has(object, FIELD_DEV))
		json_set_text(json_get(json, "spec"), vdns_fields[FIELD_HOST].key,
			      model->settings->host_name);
	return vdns_decode(object->kind, json, vdns_text(object, FIELD_ID));
}

/* Returns -EEXIST if it is there already. Hosts that were set up alike differ only in times. */
static int check_namesake(const struct vdns_model *model, const struct vdns_origin *shared,
			  const struct vdns_object *object, struct error *error)
{
	const struct vdns_object *twin = NULL;

	vdns_for_each_namesake (other, model, hash_text(vdns_key(object), object->kind)) {
		if (other->origin == shared && !strcmp(vdns_key(other), vdns_key(object)))
			twin = other;
	}
	for (enum vdns_field field = 0; twin && field < SPEC_FIELD_COUNT; field++) {
		if (vdns_fields[field].keyword && field != FIELD_NAME && field != FIELD_TENANT &&
		    strcmp(vdns_text(twin, field), vdns_text(object, field)) != 0)
			return error_set(error,
					 "%s %s is in %s already, with another %s: make them "
					 "alike, or delete one",
					 vdns_kinds[object->kind].word, vdns_key(object),
					 shared->name, vdns_fields[field].keyword);
	}
	return twin ? -EEXIST : 0;
}

/* The same for a record, whose name as an object is random. */
static int check_record(const struct vdns_origin *shared, const struct vdns_object *object,
			struct error *error)
{
	AUTO_VECTOR struct static_record ours = { 0 };

	if (!object->parent || static_record_of(&ours, object, error))
		return 0;
	vdns_for_each_in (other, &object->parent->members, of_view) {
		AUTO_VECTOR struct static_record theirs = { 0 };

		if (other->origin != shared || other->kind != VDNS_RECORD ||
		    static_record_of(&theirs, other, error) || !name_equal(ours.name, theirs.name))
			continue;
		if (ours.type == theirs.type &&
		    !strcmp(vdns_text(object, FIELD_DATA), vdns_text(other, FIELD_DATA)))
			return -EEXIST;
		if (ours.type == DNS_CNAME || theirs.type == DNS_CNAME)
			return error_set(error,
					 "%s has another record in %s, and a name with a CNAME "
					 "can have no other: delete one",
					 name_text(ours.name).text, shared->name);
	}
	return 0;
}

static int plan(const struct vdns_model *model, const struct vdns_origin *shared,
		const struct vdns_object *object, vdns_changes *missing, struct error *error)
{
	struct vdns_object *copy;
	int err;

	if (object->is_refused || vdns_is_invalid(object)) {
		AUTO_FREE char *label = vdns_label(object);

		return error_set(error, "%s must be mended or deleted first: %s", label,
				 object->diagnostic);
	}
	copy = make_shared(model, object);
	err = check_namesake(model, shared, copy, error);
	if (!err && object->kind == VDNS_RECORD)
		err = check_record(shared, object, error);
	if (err)
		free(copy);
	else
		vector_push(missing, (struct vdns_change){ xstrdup(vdns_text(object, FIELD_ID)),
							   .object = copy });
	return err == -EEXIST ? 0 : err;
}

/* Kinds come in the order in which they refer to each other. */
static int copy_all(struct vdns_model *model, const struct vdns_storage *from,
		    const struct vdns_storage *to, struct error *error)
{
	vdns_changes missing = { 0 };
	int err = 0;

	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++) {
		vdns_for_each (object, model, kind) {
			if (!err && object->origin == from->origin)
				err = plan(model, to->origin, object, &missing, error);
		}
	}
	for (size_t at = 0; !err && at < missing.count; at += BATCH_OBJECTS) {
		size_t left = missing.count - at;
		vdns_changes batch = { missing.items + at,
				       .count = left < BATCH_OBJECTS ? left : BATCH_OBJECTS };

		err = vdns_storage_write(to, model, &batch, error);
	}
	vdns_news_free(&missing);
	return err;
}

int vdns_import(struct vdns_model *model, const struct vdns_storage *from,
		const struct vdns_storage *to, uint64_t *moved, struct error *error)
{
	vdns_changes removals = { 0 };
	int err = copy_all(model, from, to, error);

	if (err)
		return err;
	vdns_for_each_in (object, &from->origin->objects, of_origin)
		vector_push(&removals, (struct vdns_change){ xstrdup(vdns_text(object, FIELD_ID)),
							     .old = object });
	*moved = removals.count;
	err = vdns_storage_write(from, model, &removals, error);
	vdns_news_free(&removals);
	return err;
}
