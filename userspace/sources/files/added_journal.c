#include "sources/files/added_journal.h"

#include "lib/base/file.h"

#define JOURNAL_FORMAT 1

int added_file_write(const struct state *state, const struct added_change *change,
		     struct error *error)
{
	AUTO_FREE char *path = state_file_for(state, STATE_OBJECTS, change->name, ".json");

	return change->text ? file_replace(path, change->text, strlen(change->text), error)
			    : file_remove(path, error);
}

int added_journal_write(const struct state *state, const added_changes *changes,
			struct error *error)
{
	AUTO_FREE char *path = state_path(state->env, STATE_OBJECTS_JOURNAL);
	AUTO_PUT json_object *journal = json_object_new_object();
	json_object *names;
	const char *text;

	json_set_number(journal, "format", JOURNAL_FORMAT);
	names = json_set_object(journal, "names");
	vector_for_each (change, changes)
		json_set_text(names, change->name, change->text);
	text = json_format(journal, false);
	if (strlen(text) > STATE_FILE_MAX)
		return error_set(error, "one change is limited to %d bytes", STATE_FILE_MAX);
	return file_replace(path, text, strlen(text), error);
}

int added_journal_read(const struct state *state, added_changes *changes, struct error *error)
{
	AUTO_FREE char *path = state_path(state->env, STATE_OBJECTS_JOURNAL);
	int err;
	AUTO_PUT json_object *journal = file_read_json(path, STATE_FILE_MAX, &err, error);
	json_object *names = json_get(journal, "names");

	if (err)
		return err == -ENOENT ? 0 : err;
	if (json_object_get_int(json_get(journal, "format")) != JOURNAL_FORMAT ||
	    !json_object_is_type(names, json_type_object))
		return error_set(error, "%s is not a journal of format %d: remove it, and restart",
				 path, JOURNAL_FORMAT);
	json_object_object_foreach (names, name, text)
		vector_push(changes, (struct added_change){
					     xstrdup(name),
					     text ? xstrdup(json_object_get_string(text)) : NULL });
	return 0;
}

int added_journal_replay(const struct state *state, const added_changes *changes,
			 struct error *error)
{
	AUTO_FREE char *path = state_path(state->env, STATE_OBJECTS_JOURNAL);

	vector_for_each (change, changes) {
		if (added_file_write(state, change, error))
			return -EINVAL;
	}
	return file_remove(path, error);
}

int added_journal_finish(const struct state *state, struct error *error)
{
	added_changes changes = { 0 };
	int err = added_journal_read(state, &changes, error);

	if (!err && changes.count)
		err = added_journal_replay(state, &changes, error);
	added_changes_free(&changes);
	return err;
}
