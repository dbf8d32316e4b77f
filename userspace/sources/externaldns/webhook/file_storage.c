#include "sources/externaldns/webhook/file_storage.h"

#include "lib/base/file.h"

#define FORMAT 1

struct file_storage {
	struct storage storage;
	char *path;
};

static int load(struct storage *storage, json_object *endpoints, diagnostic_vector *unserved UNUSED,
		struct error *error)
{
	const char *path = container_of(storage, struct file_storage, storage)->path;
	int err;
	AUTO_PUT json_object *stored = file_read_json(path, STATE_FILE_MAX, &err, error);

	if (!err && (json_object_get_int(json_get(stored, "format")) != FORMAT ||
		     !json_object_is_type(json_get(stored, "endpoints"), json_type_array)))
		err = error_set(error, "%s is damaged, or not of format %d: repair or remove it",
				path, FORMAT);
	json_for_each (endpoint, err ? NULL : json_get(stored, "endpoints"))
		json_append_shared(endpoints, endpoint);
	return err == -ENOENT ? 0 : err;
}

static int save(struct storage *storage, json_object *endpoints, diagnostic_vector *unserved UNUSED,
		struct error *error)
{
	AUTO_PUT json_object *stored = json_object_new_object();
	const char *text;

	json_set_number(stored, "format", FORMAT);
	json_share(stored, "endpoints", endpoints);
	text = json_format(stored, false);
	return strlen(text) > STATE_FILE_MAX
		       ? error_set(error, "the records are limited to %d bytes", STATE_FILE_MAX)
		       : file_replace(container_of(storage, struct file_storage, storage)->path,
				      text, strlen(text), error);
}

static void close_storage(struct storage *storage)
{
	struct file_storage *own = container_of(storage, struct file_storage, storage);

	free(own->path);
	free(own);
}

struct storage *file_storage_new(const struct state *state)
{
	struct file_storage *own = xzalloc(sizeof(*own));

	own->storage = (struct storage){ .load = load, .save = save, .close = close_storage };
	own->path = xformat("%s/" STATE_WEBHOOK, state->path);
	return &own->storage;
}
