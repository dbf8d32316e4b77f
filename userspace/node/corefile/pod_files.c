#include "node/corefile/pod_files.h"

#include <fnmatch.h>

#include "lib/base/text.h"

static json_object *summarize_container(json_object *container)
{
	json_object *summary = json_object_new_object(), *words = json_set_array(summary, "words");

	json_for_each (word, json_get(container, "command"))
		json_append_shared(words, word);
	json_for_each (word, json_get(container, "args"))
		json_append_shared(words, word);
	for (const char *const *key = TEXTS("env", "envFrom", "workingDir", "volumeMounts"); *key;
	     key++)
		json_share(summary, *key, json_get(container, *key));
	return summary;
}

static bool has_config_map(json_object *volumes)
{
	json_for_each (volume, volumes) {
		if (json_get(volume, "configMap") || json_get(volume, "projected"))
			return true;
	}
	return false;
}

json_object *pod_summarize(json_object *pod)
{
	json_object *spec = json_get(pod, "spec"), *chosen = NULL;

	if (!has_config_map(json_get(spec, "volumes")))
		return NULL;
	json_for_each (container, json_get(spec, "containers")) {
		AUTO_PUT json_object *summary = summarize_container(container);

		if (!chosen || (!pod_flag(chosen, "conf") && pod_flag(summary, "conf"))) {
			json_object_put(chosen);
			chosen = json_object_get(summary);
		}
	}
	if (chosen) {
		json_share(chosen, "volumes", json_get(spec, "volumes"));
		json_share(chosen, "hostAliases", json_get(spec, "hostAliases"));
		json_share(chosen, "created", json_at(pod, "metadata", "creationTimestamp"));
	}
	return chosen;
}

const char *pod_flag(json_object *summary, const char *flag)
{
	size_t length = strlen(flag);
	bool is_next = false;

	json_for_each (item, json_get(summary, "words")) {
		const char *word = json_text(item) ? json_text(item) : "";
		const char *name = word + strspn(word, "-");

		if (is_next)
			return word;
		if (name == word || strncmp(name, flag, length) != 0)
			continue;
		if (name[length] == '=')
			return name + length + 1;
		is_next = !name[length];
	}
	return NULL;
}

char *pod_path(const struct pod_files *files, const char *folder, const char *path)
{
	const char *working = json_get_text(files->pod, "workingDir");
	AUTO_FREE char *whole = *path == '/' ? xstrdup(path)
					     : xformat("%s/%s",
						       folder    ? folder
						       : working ? working
								 : "",
						       path);
	char *clean = xzalloc(strlen(whole) + 2), *end = clean, *rest = whole;

	for (const char *name; (name = strsep(&rest, "/"));) {
		if (!strcmp(name, "..") && end > clean)
			*(end = strrchr(clean, '/')) = '\0';
		else if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			end = stpcpy(stpcpy(end, "/"), name);
	}
	*clean = '/';
	return clean;
}

/* Returns NULL if it cannot be told. */
static const char *variable(json_object *pod, const char *name, size_t length)
{
	json_for_each (each, json_get(pod, "env")) {
		const char *stated = json_get_text(each, "name"),
			   *value = json_get_text(each, "value");

		if (stated && strlen(stated) == length && !strncmp(stated, name, length))
			return json_get(each, "valueFrom") ? NULL : value ? value : "";
	}
	return pod && !json_get(pod, "envFrom") ? "" : NULL;
}

char *pod_expand(const struct pod_files *files, const char *word)
{
	byte_vector text = { 0 };

	for (const char *start, *end; (start = strstr(word, "{$")) && (end = strchr(start, '}'));
	     word = end + 1) {
		const char *value = variable(files->pod, start + 2, (size_t)(end - start - 2));

		vector_append(&text, word, (size_t)((value ? start : end + 1) - word));
		if (value)
			vector_append(&text, value, strlen(value));
	}
	vector_append(&text, word, strlen(word) + 1);
	return (char *)text.items;
}

/* One mount, and what is looked for in it. */
struct search {
	const struct pod_files *files;
	const char *glob;
	const char *mount_path, *sub_path;
	pod_file_vector *found;
};

/* Returns NULL unless the volume's file is mounted at a path that matches. */
static char *matching_path(const struct search *search, const char *file)
{
	size_t length = strlen(search->sub_path);
	AUTO_FREE char *path = NULL;

	if (strncmp(file, search->sub_path, length) != 0 ||
	    (length && file[length] && file[length] != '/'))
		return NULL;
	path = xformat("%s%s%s", search->mount_path, length ? "" : "/", file + length);
	return fnmatch(search->glob, path, FNM_PATHNAME) ? NULL : xstrdup(path);
}

static void add_file(const struct search *search, const char *config_map, const char *key,
		     const char *file, json_object *data)
{
	const char *text = key ? json_get_text(data, key) : NULL;
	char *path = text && file ? matching_path(search, file) : NULL;

	if (path)
		vector_push(search->found,
			    (struct pod_file){ path, xformat("%s/%s", config_map, key), text });
}

/* So that a ConfigMap is asked for only if it matters. */
static bool may_have_match(const struct search *search, json_object *items)
{
	json_for_each (item, items) {
		const char *file = json_get_text(item, "path");
		AUTO_FREE char *path = file ? matching_path(search, file) : NULL;

		if (path)
			return true;
	}
	return !json_length(items) &&
	       (*search->sub_path ||
		strrchr(search->glob, '/') == search->glob + strlen(search->mount_path));
}

static int search_config_map(const struct search *search, json_object *source, struct error *error)
{
	const char *name = json_get_text(source, "name");
	json_object *items = json_get(source, "items"), *data = NULL;

	if (!name || !may_have_match(search, items))
		return 0;
	if (search->files->get(search->files->context, name, &data, error))
		return -EINVAL;
	json_for_each (item, items)
		add_file(search, name, json_get_text(item, "key"), json_get_text(item, "path"),
			 data);
	if (!json_length(items) && json_object_is_type(data, json_type_object)) {
		json_object_object_foreach (data, key, text) {
			(void)text;
			add_file(search, name, key, key, data);
		}
	}
	return 0;
}

/* `source` is a volume, or one of a projected volume's sources. */
static int search_source(const struct search *search, json_object *source, struct error *error)
{
	if (json_get(source, "configMap"))
		return search_config_map(search, json_get(source, "configMap"), error);
	if (!json_get(source, "projected"))
		return error_set(error, "%s does not come from a ConfigMap", search->mount_path);
	json_for_each (each, json_at(source, "projected", "sources")) {
		if (!json_get(each, "projected") && search_source(search, each, error))
			return -EINVAL;
	}
	return 0;
}

static int search_mount(const struct pod_files *files, json_object *mount, const char *glob,
			pod_file_vector *found, struct error *error)
{
	AUTO_FREE char *path = pod_path(files, "/", json_get_text(mount, "mountPath"));
	const char *sub_path = json_get_text(mount, "subPath");
	struct search search = { files, glob, path, sub_path ? sub_path : "", found };

	json_for_each (volume, json_get(files->pod, "volumes")) {
		if (text_equal(json_get_text(volume, "name"), json_get_text(mount, "name")))
			return search_source(&search, volume, error);
	}
	return 0;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct pod_file *)a)->path, ((const struct pod_file *)b)->path);
}

int pod_files_find(const struct pod_files *files, const char *glob, pod_file_vector *found,
		   struct error *error)
{
	json_object *deepest = NULL;
	size_t deepest_length = 0;

	if (!files->pod)
		return error_set(
			error, "%s is a file in the DNS pods, and cannot be read from here", glob);
	json_for_each (mount, json_get(files->pod, "volumeMounts")) {
		const char *stated = json_get_text(mount, "mountPath");
		AUTO_FREE char *path = pod_path(files, "/", stated ? stated : "/");
		size_t length = strlen(path);

		if (stated && json_get(mount, "subPath") && !fnmatch(glob, path, FNM_PATHNAME)) {
			if (search_mount(files, mount, glob, found, error))
				return -EINVAL;
			/* It hides what a folder around it has there. */
			if (!strcmp(glob, path))
				return 0;
		} else if (stated && length > deepest_length && !strncmp(glob, path, length) &&
			   glob[length] == '/') {
			deepest = mount;
			deepest_length = length;
		}
	}
	if (deepest && search_mount(files, deepest, glob, found, error))
		return -EINVAL;
	vector_sort(found, by_path);
	return 0;
}

void pod_file_vector_free(pod_file_vector *found)
{
	vector_for_each (file, found) {
		free(file->path);
		free(file->label);
	}
	vector_free(found);
}
