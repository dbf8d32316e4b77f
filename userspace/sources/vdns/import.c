#include "sources/vdns/import.h"

#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/refine.h"

/* Few enough for etcd, even if each is as large as can be. */
#define BATCH_OBJECTS 128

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
					 "%s %s is in %s already, with another %s. Make the two "
					 "alike or delete one, and import again.",
					 vdns_kinds[object->kind].word, vdns_short_name_of(object),
					 shared->name, vdns_fields[field].keyword);
	}
	return twin ? -EEXIST : 0;
}

/* A shared record, by its server and its DNS name. */
struct known_record {
	struct hash_member member;
	const struct vdns_object *object;
	uint16_t type;
};

/* Returns false for anything but a record that is served. */
static bool describe_record(const struct vdns_object *object, struct known_record *known)
{
	AUTO_VECTOR struct static_record record = { 0 };
	struct error ignored;

	if (object->kind != VDNS_RECORD || !object->parent ||
	    static_record_of(&record, object, &ignored))
		return false;
	*known = (struct known_record){ .object = object, .type = record.type };
	known->member.hash =
		hash_bytes(record.name, name_length(record.name), (uintptr_t)object->parent);
	return true;
}

/* As check_namesake(), for a record, whose name as an object is random. */
static int check_record(const struct hashmap *records, const struct vdns_object *object,
			struct error *error)
{
	struct known_record ours;

	if (!describe_record(object, &ours))
		return 0;
	hashmap_for_each_match (struct known_record, theirs, records, ours.member.hash) {
		if (ours.type == theirs->type &&
		    !strcmp(vdns_text(object, FIELD_DATA), vdns_text(theirs->object, FIELD_DATA)))
			return -EEXIST;
		if (ours.type == DNS_CNAME || theirs->type == DNS_CNAME)
			return error_set(
				error,
				"%s of vdns %s has another record in %s, and a name with a CNAME "
				"can have no other. Delete one of the two, and import again.",
				vdns_text(object, FIELD_DNS_NAME),
				vdns_short_name_of(object->parent), theirs->object->origin->name);
	}
	return 0;
}

static int plan(const struct vdns_model *model, const struct vdns_origin *shared,
		const struct hashmap *records, const struct vdns_object *object,
		vdns_changes *missing, struct error *error)
{
	struct vdns_object *copy;
	int err;

	if (object->is_refused || vdns_is_invalid(object)) {
		AUTO_FREE char *title = vdns_title(object);

		return error_set(error, "%s must be mended or deleted first: %s", title,
				 object->diagnostic);
	}
	copy = make_shared(model, object);
	err = check_namesake(model, shared, copy, error);
	if (!err)
		err = check_record(records, object, error);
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
	struct hashmap records = { 0 };
	struct known_record known;
	int err = 0;

	vdns_for_each_in (object, &to->origin->objects, of_origin) {
		if (describe_record(object, &known))
			hashmap_insert(&records, xmemdup(&known, sizeof(known)), known.member.hash);
	}
	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++) {
		vdns_for_each (object, model, kind) {
			if (!err && object->origin == from->origin &&
			    !vdns_rests_on_libvirt(object))
				err = plan(model, to->origin, &records, object, &missing, error);
		}
	}
	hashmap_for_each (struct known_record, record, &records)
		free(record);
	hashmap_free(&records);
	for (size_t at = 0; !err && at < missing.count; at += BATCH_OBJECTS) {
		size_t left = missing.count - at;
		vdns_changes batch = { missing.items + at,
				       .count = left < BATCH_OBJECTS ? left : BATCH_OBJECTS };

		err = vdns_storage_write(to, model, &batch, error);
	}
	vdns_changes_free(&missing);
	return err;
}

int vdns_import(struct vdns_model *model, const struct vdns_storage *from,
		const struct vdns_storage *to, uint64_t *moved, string_vector *warnings,
		struct error *error)
{
	vdns_changes removals = { 0 };
	size_t kept = 0;
	int err;

	vdns_for_each_in (object, &from->origin->objects, of_origin) {
		if (vdns_rests_on_libvirt(object))
			kept++;
		else
			vector_push(&removals,
				    (struct vdns_change){ xstrdup(vdns_text(object, FIELD_ID)),
							  .old = object });
	}
	*moved = removals.count;
	err = copy_all(model, from, to, error);
	if (!err)
		err = vdns_storage_write(from, model, &removals, error);
	if (!err && kept)
		vector_push(warnings, xformat("%zu object%s not moved to etcd: whatever refers to "
					      "this host's libvirt stays in its state folder.",
					      kept, kept == 1 ? " was" : "s were"));
	vdns_changes_free(&removals);
	return err;
}
