#include "sources/vdns/refine.h"

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/vdns/model/decode.h"

/* A VM is as much its host's as its network is. */
static bool is_libvirts_or_copy(const struct vdns_object *object)
{
	return vdns_has(object, FIELD_REFINES) ||
	       (object->kind != VDNS_VM && vdns_is_libvirts(object));
}

bool vdns_rests_on_libvirt(const struct vdns_object *object)
{
	for (; object && !object->origin->is_remote; object = object->parent) {
		if (is_libvirts_or_copy(object))
			return true;
	}
	return false;
}

static bool was_set(const struct vdns_object *copy, enum vdns_field field)
{
	AUTO_STRINGS string_vector keys = { 0 };

	text_split(vdns_text(copy, FIELD_REFINES), &keys);
	vector_for_each (key, &keys) {
		if (!strcmp(*key, vdns_fields[field].key))
			return true;
	}
	return false;
}

static bool can_be_set(const struct vdns_object *object, enum vdns_field field)
{
	return vdns_fields[field].keyword && vdns_kind_has(object->kind, field);
}

/* The name is always among them, so the label is never empty. */
void vdns_note_refined(json_object *json, const struct vdns_object *old, json_object *arguments)
{
	AUTO_FREE char *keys = NULL;

	if (!is_libvirts_or_copy(old))
		return;
	keys = xstrdup(vdns_fields[FIELD_NAME].key);
	for (enum vdns_field field = FIELD_NAME + 1; field < SPEC_FIELD_COUNT; field++) {
		if (can_be_set(old, field) &&
		    (was_set(old, field) || json_get(arguments, vdns_fields[field].keyword))) {
			char *longer = xformat("%s,%s", keys, vdns_fields[field].key);

			free(keys);
			keys = longer;
		}
	}
	json_set_text(json_set_object(json_get(json, "metadata"), "labels"), LABEL_REFINES, keys);
}

static void follow(const struct vdns_object *copy, const struct vdns_object *original,
		   vdns_changes *changes)
{
	const char *id = vdns_text(copy, FIELD_ID);
	AUTO_PUT json_object *json = vdns_encode(copy, NULL), *theirs = json_object_new_object();
	json_object *spec = json_get(json, "spec");
	struct vdns_object *merged;

	vdns_encode_spec(original, theirs);
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const char *key = vdns_fields[field].key;

		if (can_be_set(copy, field) && !was_set(copy, field))
			json_object_object_add(spec, key, json_object_get(json_get(theirs, key)));
	}
	merged = vdns_decode(copy->kind, json, id);
	if (!merged->is_refused && vdns_specs_differ(copy, merged))
		vector_push(changes, (struct vdns_change){ xstrdup(id), copy, merged });
	else
		free(merged);
}

bool vdns_follow_libvirt(struct vdns_model *model, const struct vdns_storage *folder)
{
	vdns_changes changes = { 0 };
	struct error error;
	bool has_changes;

	if (!model->settings->libvirt_uri ||
	    !(model->has_changed[VDNS_SERVER] || model->has_changed[VDNS_IPAM] ||
	      model->has_changed[VDNS_NETWORK]))
		return false;
	vdns_for_each_in (original, &vdns_origin(model, LIBVIRT_ORIGIN)->objects, of_origin) {
		const struct vdns_object *copy =
			vdns_find(model, original->kind, vdns_key(original));

		if (copy && copy->origin == folder->origin && vdns_has(copy, FIELD_REFINES))
			follow(copy, original, &changes);
	}
	if (vdns_storage_write(folder, model, &changes, &error))
		log_warning("a libvirt network has changed, but the copy that `set` made of it "
			    "cannot be updated, and is served as it was: %s",
			    error.text);
	has_changes = changes.count;
	vdns_changes_free(&changes);
	return has_changes;
}
