#include "sources/vdns/staged_write.h"

#include "lib/base/random.h"
#include "sources/vdns/model/decode.h"

struct staging {
	const struct vdns_storage *storage;
	struct vdns_model *model;
	struct error *error;
	char *marker; /* its name */
};

/* With `name` it is a copy under that name. */
static struct vdns_object *with_label(const struct staging *staging,
				      const struct vdns_object *record, const char *label,
				      const char *name)
{
	AUTO_PUT json_object *json = vdns_encode(record, NULL);
	json_object *metadata = json_get(json, "metadata"), *labels = json_get(metadata, "labels");

	json_set_text(labels ? labels : json_set_object(metadata, "labels"), label,
		      staging->marker);
	if (name)
		json_set_text(json_get(json, "spec"), vdns_fields[FIELD_NAME].key, name);
	return vdns_decode(VDNS_RECORD, json, "");
}

static int replace(const struct staging *staging, const char *id, const struct vdns_object *old,
		   const struct vdns_object *object)
{
	return staging->storage->replace(staging->storage->context, staging->model, id, old, object,
					 staging->error);
}

static int stage(const struct staging *staging, const struct vdns_change *change)
{
	const struct vdns_object *old = change->old;
	AUTO_FREE struct vdns_object *staged = NULL;

	/* One that an earlier step has switched off must not come back. */
	if (old && vdns_has(old, FIELD_UNTIL) &&
	    !vdns_look_up(staging->model, VDNS_RECORD, vdns_text(old, FIELD_UNTIL), vdns_key(old)))
		return 0;
	staged = with_label(staging, old ? old : change->object, old ? LABEL_UNTIL : LABEL_AFTER,
			    NULL);
	return replace(staging, change->id, old, staged);
}

/* Only as we left it: one with another `until` has been taken over by another host's step. */
static int remove_staged(const struct staging *staging, const char *id, bool is_marker)
{
	const struct vdns_object *old = vdns_find_id(staging->model, staging->storage->origin, id);

	if (is_marker && (!old || vdns_has(old, FIELD_UNTIL)))
		return error_set(staging->error, "another host is changing this name: try again");
	return old ? replace(staging, id, old, NULL) : 0;
}

int staged_write(const struct vdns_storage *storage, struct vdns_model *model,
		 const vdns_changes *changes, struct error *error)
{
	AUTO_FREE char *name = xformat("set-%08x", random_u32()), *id = NULL;
	const struct staging staging = { storage, model, error, name };
	const struct vdns_change *first = changes->items;
	AUTO_FREE struct vdns_object *marker = NULL;
	int err;

	while (!first->object && first + 1 < changes->items + changes->count)
		first++;
	marker = with_label(&staging, first->object ? first->object : changes->items->old,
			    LABEL_AFTER, name);
	id = vdns_make_id(marker);
	err = replace(&staging, id, NULL, marker);
	for (size_t i = 0; !err && i < changes->count; i++)
		err = stage(&staging, &changes->items[i]);
	if (err || remove_staged(&staging, id, true))
		return error_wrap(error, "the records were not replaced");
	vector_for_each (change, changes) {
		if (change->old && remove_staged(&staging, change->id, false))
			return error_wrap(error,
					  "the new records are served, but the old ones are still "
					  "stored (run the command again to remove them)");
	}
	return 0;
}
