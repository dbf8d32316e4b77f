#include "sources/files/added_folder.h"

#include "core/state.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/worker.h"
#include "sources/files/added_journal.h"

struct added_folder {
	struct added_storage storage;
	struct env *env;
	struct worker *worker;
	const struct state *state;
	string_vector damaged; /* paths that an edit must not overwrite */
	json_object *refused;  /* by name, the texts that have a refused record */
};

static struct added_folder *folder_of(struct added_storage *storage)
{
	return container_of(storage, struct added_folder, storage);
}

/* The store has only what is served, so an edit finds the rest here. */
static void note_refused(struct added_folder *folder, const struct changeset *changeset,
			 const char *text)
{
	if (changeset->diagnostics.count)
		json_set_text(folder->refused, changeset->object, text);
	else
		json_object_object_del(folder->refused, changeset->object);
}

static char *get(struct added_storage *storage, const char *name)
{
	const char *text = json_get_text(folder_of(storage)->refused, name);

	return text ? xstrdup(text) : NULL;
}

static void load_file(struct added_folder *folder, const char *path, changeset_vector *changesets)
{
	struct problems *problems = &folder->storage.problems;
	size_t refusals = problems->refusals;
	struct changeset *changeset = NULL;
	AUTO_FREE char *text = NULL;
	struct error error;

	problems->origin = path;
	if (file_read_text(path, STATE_FILE_MAX, &text, &error))
		problems_add(problems, true, error.text);
	else
		changeset = added_decode(text, folder->env->default_ttl, problems);
	if (changeset) {
		note_refused(folder, changeset, text);
		vector_push(changesets, changeset);
	}
	if (problems->refusals > refusals)
		vector_push(&folder->damaged, xstrdup(path));
}

/* What is served is what the stored text decodes to, so a restart cannot change it. */
static struct update *decode_changes(struct added_folder *folder, const added_changes *changes)
{
	struct problems ignored = { .origin = ADDED_ORIGIN };
	struct update *update = update_new();

	vector_for_each (change, changes) {
		struct changeset *changeset =
			added_change_decode(change, folder->env->default_ttl, &ignored);

		if (!changeset)
			continue;
		note_refused(folder, changeset, change->text);
		update_replace_object(update, ADDED_ORIGIN, changeset);
	}
	problems_clear(&ignored);
	return update;
}

/* The journal has the changes, so they hold even if their own files cannot be written yet. */
static void replay_journal(const struct state *state, const added_changes *changes)
{
	struct error error;

	if (added_journal_replay(state, changes, &error))
		log_warning("no added record can be changed until this is mended: %s", error.text);
}

static void load(struct added_folder *folder)
{
	AUTO_FREE char *objects = xformat("%s/" STATE_OBJECTS, folder->state->path);
	struct problems *problems = &folder->storage.problems;
	struct update *update = update_new();
	AUTO_STRINGS string_vector paths = { 0 };
	changeset_vector changesets = { 0 };
	added_changes unfinished = { 0 };
	struct error error;
	int err = folder_list(objects, &paths, &error);

	if (err && err != -ENOENT)
		problems_add(problems, true, error.text);
	vector_for_each (path, &paths)
		load_file(folder, *path, &changesets);
	if (added_journal_read(folder->state, &unfinished, &error))
		problems_add(problems, true, error.text);
	else if (unfinished.count && !folder->env->report)
		replay_journal(folder->state, &unfinished);
	problems->origin = ADDED_ORIGIN;
	problems_log(problems);
	update_replace_origin(update, ADDED_ORIGIN, &changesets);
	updater_submit(folder->env->updater, update, NULL, NULL);
	updater_submit(folder->env->updater, decode_changes(folder, &unfinished), NULL, NULL);
	updater_drain(folder->env->updater);
	added_changes_free(&unfinished);
}

int added_folder_read(struct added_storage *storage, added_changes *all, struct error *error)
{
	AUTO_FREE char *objects = state_path(folder_of(storage)->env, STATE_OBJECTS);
	AUTO_STRINGS string_vector paths = { 0 };
	int err = objects ? added_journal_finish(folder_of(storage)->state, error) : 0;

	if (objects && !err)
		err = folder_list(objects, &paths, error);
	for (size_t i = 0; i < paths.count && !err; i++) {
		struct problems problems = { .origin = paths.items[i] };
		struct changeset *changeset = NULL;
		AUTO_FREE char *text = NULL;

		err = file_read_text(paths.items[i], STATE_FILE_MAX, &text, error);
		if (!err)
			changeset =
				added_decode(text, folder_of(storage)->env->default_ttl, &problems);
		if (problems.refusals)
			err = error_set(error, "%s; remove the file, or repair it",
					problems.messages.items[0]);
		else if (changeset)
			vector_push(all, (struct added_change){ xstrdup(changeset->object),
								xstrdup(text) });
		changeset_free(changeset);
		problems_clear(&problems);
	}
	return err;
}

static int check_name(const struct added_folder *folder, const char *name, struct error *error)
{
	AUTO_FREE char *path = NULL;

	if (!folder->state->path)
		return error_set(
			error, "there is no state folder to store the record in: see --state-dir");
	path = state_file_for(folder->state, STATE_OBJECTS, name, ".json");
	vector_for_each (damaged, &folder->damaged) {
		if (!strcmp(*damaged, path) && file_exists(path))
			return error_set(error,
					 "%s, which stores this name, is damaged: remove it, "
					 "or repair it and restart",
					 path);
	}
	return 0;
}

static void begin(struct added_write *write)
{
	write->err = 0;
	for (size_t i = 0; i < write->changes.count && !write->err; i++)
		write->err = check_name(folder_of(write->storage), write->changes.items[i].name,
					&write->error);
	write->done(write);
}

static int store_changes(const struct state *state, const added_changes *changes,
			 struct error *error)
{
	/* Or the next start would undo these with an earlier journal. */
	if (added_journal_finish(state, error))
		return -EINVAL;
	if (changes->count == 1)
		return added_file_write(state, changes->items, error);
	if (added_journal_write(state, changes, error))
		return -EINVAL;
	replay_journal(state, changes);
	return 0;
}

static void write_files(void *context)
{
	struct added_write *write = context;
	struct added_folder *folder = folder_of(write->storage);

	write->err = write->changes.count
			     ? store_changes(folder->state, &write->changes, &write->error)
			     : 0;
	write->update = write->err ? update_new() : decode_changes(folder, &write->changes);
}

static void on_applied(void *write)
{
	((struct added_write *)write)->done(write);
}

static void on_written(void *context)
{
	struct added_write *write = context;

	updater_submit(folder_of(write->storage)->env->updater, write->update, on_applied, write);
}

static void commit(struct added_write *write)
{
	worker_submit(folder_of(write->storage)->worker, write_files, on_written, write);
}

static void close_folder(struct added_storage *storage)
{
	struct added_folder *folder = folder_of(storage);

	worker_free(folder->worker);
	updater_drain(folder->env->updater);
	problems_clear(&storage->problems);
	string_vector_free(&folder->damaged);
	json_object_put(folder->refused);
	free(folder);
}

struct added_storage *added_folder_open(struct env *env)
{
	struct added_folder *folder = xzalloc(sizeof(*folder));

	*folder =
		(struct added_folder){ { ADDED_ORIGIN, begin, commit, get, .close = close_folder },
				       env,
				       worker_new(env->loop, "state"),
				       state_of(env),
				       .refused = json_object_new_object() };
	if (folder->state->path)
		load(folder);
	return &folder->storage;
}
