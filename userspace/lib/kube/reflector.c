#include "lib/kube/reflector.h"

#include <stdio.h>

#include "lib/base/log.h"

#define PROBLEMS_LISTED_MAX 100
#define KEY_MAX 1024

struct entry {
	struct hash_member member;
	struct list problem_member;
	void *value;
	char *problem;
	uint64_t version; /* a hash; 0 until its first takes effect */
	uint32_t listing; /* the last that had it */
	uint32_t uid;     /* a hash of the one that `value` came from, or 0 */
	bool was_missed;  /* by the last list, which was not whole */
	char key[];
};

struct change {
	struct list member;
	struct entry *entry;
	uint64_t version;
	uint32_t uid;
	void *value;
	char *problem;
	bool keeps_value;
};

void reflector_init(struct reflector *reflector, const char *name,
		    const struct reflector_reader *reader, reflector_changed_fn *changed,
		    void *context)
{
	*reflector = (struct reflector){
		.name = name, .reader = *reader, .changed = changed, .context = context
	};
	list_init(&reflector->staged);
	list_init(&reflector->with_problems);
	pthread_mutex_init(&reflector->lock, NULL);
}

static void release(const struct reflector *reflector, void *value)
{
	if (value)
		reflector->reader.release(value);
}

static void set_problem(struct reflector *reflector, struct entry *entry, char *problem)
{
	if (!problem && !entry->problem)
		return;
	if (problem && (!entry->problem || strcmp(problem, entry->problem) != 0))
		log_warning("%s", problem);
	pthread_mutex_lock(&reflector->lock);
	list_remove(&entry->problem_member);
	free(entry->problem);
	entry->problem = problem;
	if (problem)
		list_append(&reflector->with_problems, &entry->problem_member);
	pthread_mutex_unlock(&reflector->lock);
}

static void set_value(struct reflector *reflector, struct entry *entry, void *value)
{
	if (entry->value || value)
		reflector->changed(reflector->context, entry->value, value);
	release(reflector, entry->value);
	entry->value = value;
}

static void remove_entry(struct reflector *reflector, struct entry *entry)
{
	set_value(reflector, entry, NULL);
	set_problem(reflector, entry, NULL);
	hashmap_remove(&reflector->entries, &entry->member);
	free(entry);
}

static void apply(struct reflector *reflector, struct change *change)
{
	change->entry->version = change->version;
	set_problem(reflector, change->entry, change->problem);
	if (!change->keeps_value) {
		change->entry->uid = change->uid;
		set_value(reflector, change->entry, change->value);
	}
	free(change);
}

static int read_key(json_object *object, char key[KEY_MAX], struct error *error)
{
	json_object *metadata = json_get(object, "metadata");
	const char *namespace = json_get_text(metadata, "namespace");
	const char *name = json_get_text(metadata, "name");

	if (!name || !*name)
		return error_set(error, "it has no metadata.name");
	if (snprintf(key, KEY_MAX, "%s%s%s", namespace ? namespace : "", namespace ? "/" : "",
		     name) >= KEY_MAX)
		return error_set(error, "its metadata.name is too long");
	return 0;
}

static struct entry *find(const struct reflector *reflector, const char *key)
{
	hashmap_for_each_match (struct entry, entry, &reflector->entries, hash_text(key, 0)) {
		if (!strcmp(entry->key, key))
			return entry;
	}
	return NULL;
}

static struct change *decode(struct reflector *reflector, struct entry *entry, json_object *object,
			     const char *fault)
{
	const char *uid = json_text_at(object, "metadata", "uid");
	struct change *change = xzalloc(sizeof(*change));
	struct error problem = { .text = "" };

	change->entry = entry;
	change->uid = uid ? (uint32_t)hash_text(uid, 0) | 1 : 0;
	/* With another uid, the object that the last good version came from has been deleted. */
	if (fault || reflector->reader.decode(&reflector->reader, object, &change->value, &problem))
		change->keeps_value = !uid || !entry->uid || entry->uid == change->uid;
	if (fault || *problem.text)
		change->problem = xformat(
			"%s %s: %s%s", reflector->name, entry->key, fault ? fault : problem.text,
			change->keeps_value && entry->value ? " (its last good version is kept)"
							    : "");
	return change;
}

int reflector_put(struct reflector *reflector, json_object *object, const char *fault,
		  struct error *error)
{
	json_object *metadata = json_get(object, "metadata");
	const char *written = json_get_text(metadata, "resourceVersion");
	uint64_t version = hash_text(written, hash_text(json_get_text(metadata, "uid"), 0)) | 1;
	struct change *change;
	struct entry *entry;
	char key[KEY_MAX];

	if (read_key(object, key, error))
		return fault ? error_set(error, "%s", fault) : -EINVAL;
	entry = find(reflector, key);
	if (!object_filter_admits(&reflector->filter, object)) {
		if (entry && !reflector->is_listing)
			remove_entry(reflector, entry);
		return 0;
	}
	if (!entry && reflector->entries.count == REFLECTOR_OBJECTS_MAX)
		return error_set(error, "there are more than %d objects", REFLECTOR_OBJECTS_MAX);
	if (!entry) {
		entry = xzalloc(sizeof(*entry) + strlen(key) + 1);
		memcpy(entry->key, key, strlen(key) + 1);
		hashmap_insert(&reflector->entries, &entry->member, hash_text(key, 0));
	} else if (reflector->is_listing && entry->listing == reflector->listing) {
		return error_set(error, "%.200s is listed twice", key);
	}
	entry->listing = reflector->listing;
	entry->was_missed = false;
	if (reflector->is_listing && written && entry->version == version)
		return 0;

	change = decode(reflector, entry, object, fault);
	change->version = version;
	if (reflector->is_listing)
		list_append(&reflector->staged, &change->member);
	else
		apply(reflector, change);
	return 0;
}

int reflector_delete(struct reflector *reflector, json_object *object, struct error *error)
{
	struct entry *entry;
	char key[KEY_MAX];

	if (read_key(object, key, error))
		return -EINVAL;
	entry = find(reflector, key);
	if (entry)
		remove_entry(reflector, entry);
	return 0;
}

void reflector_begin_list(struct reflector *reflector)
{
	reflector->listing++;
	reflector->is_listing = true;
}

bool reflector_end_list(struct reflector *reflector, bool is_whole)
{
	bool keeps_any = false;
	struct list *member;

	while ((member = list_shift(&reflector->staged)))
		apply(reflector, container_of(member, struct change, member));
	hashmap_for_each (struct entry, entry, &reflector->entries) {
		if (entry->listing == reflector->listing)
			continue;
		if (is_whole || entry->was_missed)
			remove_entry(reflector, entry);
		else
			keeps_any = entry->was_missed = true;
	}
	reflector->is_listing = false;
	return !keeps_any;
}

void reflector_abandon_list(struct reflector *reflector)
{
	struct list *member;

	while ((member = list_shift(&reflector->staged))) {
		struct change *change = container_of(member, struct change, member);

		release(reflector, change->value);
		if (!change->entry->version)
			remove_entry(reflector, change->entry);
		free(change->problem);
		free(change);
	}
	reflector->is_listing = false;
}

size_t reflector_problems(struct reflector *reflector, string_vector *texts)
{
	size_t count = 0;

	pthread_mutex_lock(&reflector->lock);
	list_for_each (member, &reflector->with_problems) {
		if (count++ < PROBLEMS_LISTED_MAX)
			vector_push(texts,
				    xstrdup(container_of(member, struct entry, problem_member)
						    ->problem));
	}
	pthread_mutex_unlock(&reflector->lock);
	return count;
}

void reflector_free(struct reflector *reflector)
{
	reflector_abandon_list(reflector);
	hashmap_for_each (struct entry, entry, &reflector->entries) {
		release(reflector, entry->value);
		free(entry->problem);
		free(entry);
	}
	hashmap_free(&reflector->entries);
	object_filter_free(&reflector->filter);
}
