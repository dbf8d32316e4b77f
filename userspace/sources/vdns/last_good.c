/*
 * A file has a line with its format, and then a line for each object. A journal may follow, in
 * which each line replaces the objects of one ID. When that gets as long as the rest, all is
 * written anew. The journal comes after an empty line, where a reader that does not know it stops.
 */
#include "sources/vdns/last_good.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "sources/vdns/model/decode.h"

#define HEADER "{\"format\": 1}"
#define JOURNAL_HEADER "\n{\"journal\": 1}\n"
#define FILE_BYTES_MAX (1 << 30)

static char *path_of(const struct state *state, const struct vdns_origin *origin)
{
	return xformat("%s/" STATE_LAST_GOOD "/" LAST_GOOD_VDNS "%s", state->path, origin->name);
}

static bool read_object(json_object *json, vdns_objects *objects)
{
	const char *kind = json_get_text(json, "kind"), *id = json_get_text(json, "id");
	struct vdns_object *object;

	if (!kind || !id || vdns_kind_named(kind) == VDNS_KIND_COUNT)
		return false;
	object = vdns_decode(vdns_kind_named(kind), json, id);
	object->is_restored = true;
	object->is_from_kubevirt = json_get(json, "fromGuest");
	object->has_unique_dev = json_get(json, "lastingDev");
	object->created = json_get_number(json, "created");
	object->rank = json_get_number(json, "rank");
	vector_push(objects, object);
	return true;
}

static bool read_change(json_object *json, const char *origin, vdns_batches *journal)
{
	const char *id = json_get_text(json, "replaces");
	vdns_objects newer = { 0 };
	bool is_valid = true;

	if (!id)
		return false;
	json_for_each (object, json_get(json, "objects"))
		is_valid &= read_object(object, &newer);
	vdns_batches_add(journal, BATCH_ONE, origin, id, &newer);
	return is_valid;
}

void vdns_last_good_load(const struct state *state, struct vdns_model *model,
			 struct vdns_origin *origin)
{
	AUTO_FREE char *path = path_of(state, origin), *text = NULL;
	AUTO_VECTOR vdns_objects objects = { 0 };
	vdns_batches journal = { 0 };
	struct error error;
	int err = file_read_text(path, FILE_BYTES_MAX, &text, &error);
	char *rest = text, *changes = err ? NULL : strstr(text, "\n" JOURNAL_HEADER), *line;
	bool is_valid = !err && !strcmp(strsep(&rest, "\n"), HEADER);

	while (is_valid && (line = strsep(&rest, "\n")) && *line) {
		AUTO_PUT json_object *json = json_parse(line, NULL, NULL);

		is_valid = read_object(json, &objects);
	}
	if (changes)
		changes += strlen("\n" JOURNAL_HEADER);
	/* A last line with no end is one that a crash cut short. */
	while (is_valid && (line = strsep(&changes, "\n")) && changes) {
		AUTO_PUT json_object *json = json_parse(line, NULL, NULL);

		is_valid = read_change(json, origin->name, &journal);
	}
	if (!is_valid && err != -ENOENT)
		log_warning("the saved copy %s cannot be read, so its objects are not served until "
			    "%s has been read",
			    path, origin->name);
	if (!is_valid) {
		vdns_objects_free(&objects);
		vdns_batches_free(&journal);
	}
	vector_for_each (object, &objects)
		vdns_model_add(model, origin, *object);
	vdns_model_apply(model, &journal);
}

static json_object *encode(const struct vdns_object *object)
{
	json_object *json = vdns_encode(object, NULL);

	json_set_text(json_get(json, "metadata"), "uid", vdns_text(object, FIELD_UID));
	json_set_text(json, "id", vdns_text(object, FIELD_ID));
	json_set_number(json, "created", object->created);
	json_set_number(json, "rank", object->rank);
	if (object->is_from_kubevirt)
		json_set_bool(json, "fromGuest", true);
	if (object->has_unique_dev)
		json_set_bool(json, "lastingDev", true);
	return json;
}

/* Takes the JSON. */
static void write_line(byte_vector *text, json_object *json)
{
	const char *line = json_format_exact(json, false);

	vector_append(text, line, strlen(line));
	vector_push(text, '\n');
	json_object_put(json);
}

static json_object *encode_change(const struct vdns_model *model, const struct vdns_origin *origin,
				  const char *id)
{
	json_object *json = json_object_new_object(), *objects = json_set_array(json, "objects");
	AUTO_VECTOR vdns_objects found = { 0 };

	json_set_text(json, "replaces", id);
	vdns_collect_id(model, origin, id, &found);
	vector_for_each (object, &found) {
		if (!(*object)->is_refused)
			json_object_array_add(objects, encode(*object));
	}
	return json;
}

/* A failure leaves no room, so it is reported when the file is written whole. */
static void append(const struct state *state, const struct vdns_model *model,
		   struct vdns_origin *origin)
{
	AUTO_FREE char *path = path_of(state, origin);
	string_vector *ids = &origin->changed_ids;
	AUTO_VECTOR byte_vector text = { 0 };
	struct error ignored;

	if (!origin->has_journal)
		vector_append(&text, JOURNAL_HEADER, strlen(JOURNAL_HEADER));
	vector_sort(ids, string_compare);
	for (size_t i = 0; i < ids->count; i++) {
		if (!i || strcmp(ids->items[i], ids->items[i - 1]) != 0)
			write_line(&text, encode_change(model, origin, ids->items[i]));
	}
	origin->has_journal = true;
	origin->has_changed = file_append(path, text.items, text.count, &ignored) != 0;
	origin->journal_room = origin->has_changed ? 0 : origin->journal_room - ids->count;
	string_vector_free(ids);
}

static void save(const struct state *state, struct vdns_origin *origin)
{
	AUTO_FREE char *path = path_of(state, origin);
	AUTO_FREE char *of = xformat("%s's objects", origin->name);
	AUTO_VECTOR byte_vector text = { 0 };
	size_t count = 0;

	vector_append(&text, HEADER "\n", strlen(HEADER) + 1);
	vdns_for_each_in (object, &origin->objects, of_origin) {
		count++;
		if (!object->is_refused)
			write_line(&text, encode(object));
	}
	origin->has_changed = last_good_save(&origin->copy, of, path, &text) != 0;
	origin->journal_room = origin->has_changed ? 0 : count;
	origin->has_journal = false;
	string_vector_free(&origin->changed_ids);
}

bool vdns_last_good_save(const struct state *state, struct vdns_model *model, bool at_once)
{
	bool must_wait = false;

	vector_for_each (each, &model->origins) {
		struct vdns_origin *origin = *each;

		if (!origin->is_kept || origin->is_syncing || !state->path)
			continue;
		if (origin->has_changed && origin->journal_room && !at_once)
			append(state, model, origin);
		if (at_once ? origin->has_changed || origin->has_journal
			    : origin->has_changed && clock_now_ms() >= origin->copy.due_ms)
			save(state, origin);
		must_wait |= origin->has_changed;
	}
	return must_wait;
}

void vdns_last_good_prune(const struct state *state, const struct vdns_model *model)
{
	AUTO_STRINGS string_vector kept = { 0 };

	vector_for_each (origin, &model->origins) {
		if ((*origin)->is_kept)
			vector_push(&kept, path_of(state, *origin));
	}
	last_good_prune(state, true, &kept);
}
