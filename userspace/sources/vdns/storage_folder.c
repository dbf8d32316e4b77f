#include "sources/vdns/storage_folder.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "sources/vdns/model/decode.h"

static struct vdns_object *load_file(const char *path)
{
	struct error error;
	int err;
	AUTO_PUT json_object *json = file_read_json(path, STATE_FILE_MAX, &err, &error);
	const char *kind = json_get_text(json, "kind"),
		   *name = json_text_at(json, "metadata", "name");
	AUTO_FREE char *id = kind && name ? xformat("%s %s", kind, name) : NULL;

	if (id && vdns_kind_named(kind) < VDNS_KIND_COUNT &&
	    text_equal(json_get_text(json, "apiVersion"), VDNS_API_VERSION))
		return vdns_decode(vdns_kind_named(kind), json, id);
	return vdns_refused(VDNS_SERVER, path,
			    err ? error.text : "the file does not hold a virtual DNS object");
}

static void load_folder(const struct state *state, struct vdns_model *model,
			struct vdns_origin *origin)
{
	AUTO_FREE char *folder = xformat("%s/" STATE_VDNS, state->path);
	AUTO_STRINGS string_vector paths = { 0 };
	struct error error;
	int err = folder_list(folder, &paths, &error);

	if (err && err != -ENOENT)
		vdns_model_add(model, origin, vdns_refused(VDNS_SERVER, folder, error.text));
	vector_for_each (path, &paths)
		vdns_model_add(model, origin, load_file(*path));
}

static int probe(void *state, struct error *error)
{
	const struct env *env = ((const struct state *)state)->env;

	if (env->is_controller && env->has_admin)
		return error_set(error,
				 "the cluster has no CRDs to store the object in, or the "
				 "controller may not use them: see the chart's vdns.installCrds");
	if (!((const struct state *)state)->path)
		return error_set(
			error, "there is no state folder to store the object in: see --state-dir");
	return 0;
}

static int replace(void *state, struct vdns_model *model, const char *id,
		   const struct vdns_object *old UNUSED, const struct vdns_object *object,
		   struct error *error)
{
	AUTO_FREE char *path = state_file_for(state, STATE_VDNS, id, ".json");
	AUTO_PUT json_object *json = object ? vdns_encode(object, name_in_id(id)) : NULL;
	AUTO_FREE char *text = xformat("%s\n", json_format_exact(json, true));
	AUTO_FREE struct vdns_object *stored = file_exists(path) ? load_file(path) : NULL;
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };
	int err;

	if (stored && stored->is_refused)
		return error_set(error, "%s is damaged: mend it and restart, or remove it", path);
	err = object ? file_replace(path, text, strlen(text), error) : file_remove(path, error);
	if (err)
		return err;
	/* The model may have a damaged file's error under its path. */
	vdns_batches_add(&batches, BATCH_ONE, FOLDER_ORIGIN, path, &objects);
	if (object)
		vector_push(&objects, vdns_decode(object->kind, json, id));
	vdns_batches_add(&batches, BATCH_ONE, FOLDER_ORIGIN, id, &objects);
	vdns_model_apply(model, &batches);
	return 0;
}

struct vdns_storage folder_storage_open(struct vdns_model *model, const struct state *state)
{
	struct vdns_origin *origin = vdns_origin(model, FOLDER_ORIGIN);

	if (state->path)
		load_folder(state, model, origin);
	return (struct vdns_storage){ origin, (void *)state, probe, .replace = replace };
}
