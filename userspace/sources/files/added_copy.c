/* The file has a line with its format, and then a line for each name. */
#include "sources/files/added_copy.h"

#include <pthread.h>

#include "core/last_good.h"
#include "core/state.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

#define HEADER "{\"format\": 1}"
#define FILE_BYTES_MAX (1 << 30)

struct entry {
	struct hash_member member;
	char *text;
	bool is_marked;
	char name[];
};

struct added_copy {
	char *path; /* NULL: there is no state folder */
	struct worker *worker;
	struct event *timer;
	bool is_saving, is_due;
	struct last_good file; /* the worker's, while `is_saving` */

	pthread_mutex_t lock;
	struct hashmap entries;
	bool has_changed; /* since it was saved */
};

static struct entry *find(const struct added_copy *copy, const char *name)
{
	hashmap_for_each_match (struct entry, entry, &copy->entries, hash_text(name, 0)) {
		if (!strcmp(entry->name, name))
			return entry;
	}
	return NULL;
}

static void remove_entry(struct added_copy *copy, struct entry *entry)
{
	hashmap_remove(&copy->entries, &entry->member);
	free(entry->text);
	free(entry);
	copy->has_changed = true;
}

void added_copy_set(struct added_copy *copy, const struct added_change *change, bool is_unreadable)
{
	struct entry *entry;

	pthread_mutex_lock(&copy->lock);
	entry = find(copy, change->name);
	if (entry && is_unreadable)
		entry->is_marked = false;
	else if (entry)
		remove_entry(copy, entry);
	if (change->text && !is_unreadable) {
		entry = xzalloc(sizeof(*entry) + strlen(change->name) + 1);
		memcpy(entry->name, change->name, strlen(change->name) + 1);
		entry->text = xstrdup(change->text);
		hashmap_insert(&copy->entries, &entry->member, hash_text(entry->name, 0));
		copy->has_changed = true;
	}
	pthread_mutex_unlock(&copy->lock);
}

void added_copy_mark_all(struct added_copy *copy)
{
	pthread_mutex_lock(&copy->lock);
	hashmap_for_each (struct entry, entry, &copy->entries)
		entry->is_marked = true;
	pthread_mutex_unlock(&copy->lock);
}

void added_copy_sweep(struct added_copy *copy)
{
	pthread_mutex_lock(&copy->lock);
	hashmap_for_each (struct entry, entry, &copy->entries) {
		if (entry->is_marked)
			remove_entry(copy, entry);
	}
	pthread_mutex_unlock(&copy->lock);
}

char *added_copy_get(struct added_copy *copy, const char *name)
{
	const struct entry *entry;
	char *text;

	pthread_mutex_lock(&copy->lock);
	entry = find(copy, name);
	text = entry ? xstrdup(entry->text) : NULL;
	pthread_mutex_unlock(&copy->lock);
	return text;
}

/* Returns false if nothing has changed. */
static bool take_changed(struct added_copy *copy, added_changes *all)
{
	bool has_changed;

	pthread_mutex_lock(&copy->lock);
	has_changed = copy->has_changed || copy->file.failure;
	copy->has_changed = false;
	if (has_changed) {
		hashmap_for_each (struct entry, entry, &copy->entries)
			vector_push(all, (struct added_change){ xstrdup(entry->name),
								xstrdup(entry->text) });
	}
	pthread_mutex_unlock(&copy->lock);
	return has_changed;
}

static void save(void *context)
{
	struct added_copy *copy = context;
	AUTO_VECTOR byte_vector text = { 0 };
	added_changes all = { 0 };

	if (!copy->path || !take_changed(copy, &all))
		return;
	vector_sort(&all, string_compare);
	vector_append(&text, HEADER "\n", strlen(HEADER) + 1);
	vector_for_each (change, &all) {
		AUTO_PUT json_object *json = json_object_new_object();
		const char *line;

		json_set_text(json, "name", change->name);
		json_set_text(json, "value", change->text);
		line = json_format_exact(json, false);
		vector_append(&text, line, strlen(line));
		vector_push(&text, '\n');
	}
	added_changes_free(&all);
	(void)!last_good_save(&copy->file, "etcd's records", copy->path, &text);
}

static void on_saved(void *context)
{
	struct added_copy *copy = context;

	copy->is_saving = false;
	if (copy->is_due || copy->file.failure)
		added_copy_save_soon(copy);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct added_copy *copy = context;

	copy->is_due = false;
	copy->is_saving = true;
	worker_submit(copy->worker, save, on_saved, copy);
}

void added_copy_save_soon(struct added_copy *copy)
{
	uint64_t now_ms = clock_now_ms();

	copy->is_due = true;
	if (!copy->is_saving && !evtimer_pending(copy->timer, NULL))
		evtimer_add(copy->timer,
			    AFTER_MS(copy->file.due_ms > now_ms ? copy->file.due_ms - now_ms : 0));
}

static void load(const char *path, added_changes *restored)
{
	AUTO_FREE char *text = NULL;
	struct error error;
	int err = file_read_text(path, FILE_BYTES_MAX, &text, &error);
	char *rest = text, *line;
	bool is_valid = !err && !strcmp(strsep(&rest, "\n"), HEADER);

	while (is_valid && (line = strsep(&rest, "\n")) && *line) {
		AUTO_PUT json_object *json = json_parse(line, NULL, NULL);
		const char *name = json_get_text(json, "name"),
			   *value = json_get_text(json, "value");

		if ((is_valid = name && value))
			vector_push(restored,
				    (struct added_change){ xstrdup(name), xstrdup(value) });
	}
	if (is_valid || err == -ENOENT)
		return;
	log_warning("the saved copy %s cannot be read, so its records are not served until etcd "
		    "has been read",
		    path);
	added_changes_free(restored);
}

struct added_copy *added_copy_open(struct env *env, added_changes *restored)
{
	struct added_copy *copy = xzalloc(sizeof(*copy));

	copy->path = state_path(env, STATE_ETCD_RECORDS);
	copy->worker = worker_new(env->loop, "etcd-copy");
	copy->timer = must(evtimer_new(env->loop, on_timer, copy));
	pthread_mutex_init(&copy->lock, NULL);
	if (copy->path)
		load(copy->path, restored);
	return copy;
}

void added_copy_close(struct added_copy *copy)
{
	worker_free(copy->worker);
	event_free(copy->timer);
	save(copy);
	hashmap_for_each (struct entry, entry, &copy->entries)
		remove_entry(copy, entry);
	hashmap_free(&copy->entries);
	free(copy->path);
	free(copy);
}

void added_copy_remove(const struct env *env)
{
	AUTO_FREE char *path = state_path(env, STATE_ETCD_RECORDS);
	struct error error;

	if (path && file_exists(path) && file_remove(path, &error))
		log_warning("%s", error.text);
}
