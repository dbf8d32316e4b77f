#include "sources/files/includes.h"

#include <limits.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* In a copy, this and then each name and each text have a NUL before them. */
#define COPY_HEADER "includes 1"

static struct include *add(struct includes *includes, const char *name)
{
	AUTO_FREE char *folder = path_parent(includes->zone_path);

	vector_push(&includes->files,
		    (struct include){ .name = xstrdup(name),
				      .path = *name == '/' ? xstrdup(name)
							   : xformat("%s/%s", folder, name) });
	return &includes->files.items[includes->files.count - 1];
}

static bool is_in_folder(const char *real_path, const char *folder)
{
	AUTO_FREE char *real_folder = path_absolute(folder);
	size_t length = real_folder[1] ? strlen(real_folder) : 0;

	return !strncmp(real_path, real_folder, length) && real_path[length] == '/';
}

/* An error quotes the line that it is in, so a zone could otherwise show any of the host's files.
 */
static bool is_allowed(const struct includes *includes, const char *real_path)
{
	AUTO_FREE char *own = path_parent(includes->zone_path);

	vector_for_each (folder, includes->folders) {
		if (is_in_folder(real_path, *folder))
			return true;
	}
	return is_in_folder(real_path, own);
}

static int read_text(struct includes *includes, struct include *include, byte_vector *text,
		     struct error *error)
{
	AUTO_FREE char *real_path = path_absolute(include->path);
	int err = stat(include->path, &include->seen) ? errno : 0;
	struct stat opened;

	if (!is_allowed(includes, real_path))
		return error_set(error, "it is outside the zone's folder and every --records "
					"folder, so it may not be included");
	if (err)
		return error_system(error, err, "cannot open it");
	if (!S_ISREG(include->seen.st_mode))
		return error_set(error, "it is not a file");
	err = may_change_unseen(&include->seen)
		      ? -EAGAIN
		      : read_at_rest(real_path, &opened, text, &include->has_writer, error);
	if (err == -EAGAIN || (!err && !same_version(&opened, &include->seen))) {
		includes->is_busy = true;
		return error_set(error, "it is being written");
	}
	includes->has_writer |= include->has_writer;
	return err ? err : text_normalize(text, error);
}

static struct include *find(const struct includes *includes, const char *name)
{
	vector_for_each (include, &includes->files) {
		if (!strcmp(include->name, name))
			return include;
	}
	return NULL;
}

static int get_text(void *context, const char *name, const char **text, struct error *error)
{
	struct includes *includes = context;
	struct include *include = find(includes, name);

	if (!include && includes->is_copy)
		return error_set(error, "it is not in the zone's last-good copy");
	if (!include && strlen(name) >= PATH_MAX)
		return error_set(error, "the name is too long");
	if (!include)
		include = add(includes, name);
	if (!include->text.items && read_text(includes, include, &include->text, error)) {
		vector_free(&include->text);
		return -EINVAL;
	}
	*text = (char *)include->text.items;
	return 0;
}

struct includer includes_reader(struct includes *includes)
{
	return (struct includer){ get_text, includes };
}

void includes_free(struct includes *includes)
{
	vector_for_each (include, &includes->files) {
		free(include->name);
		free(include->path);
		vector_free(&include->text);
	}
	vector_free(&includes->files);
}

static bool is_at_rest(const char *path, bool *has_writer)
{
	struct error ignored;
	struct stat status;

	/* A later reading says what is wrong with any other. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return true;
	return !may_change_unseen(&status) &&
	       read_at_rest(path, &status, NULL, has_writer, &ignored) != -EAGAIN;
}

static bool has_changed(const struct include *include)
{
	struct stat status = { 0 };
	bool has_writer = false;

	if (stat(include->path, &status))
		return include->seen.st_mode;
	return !same_version(&status, &include->seen) ||
	       (include->has_writer && is_at_rest(include->path, &has_writer) && !has_writer);
}

bool includes_have_changed(const struct includes *includes)
{
	vector_for_each (include, &includes->files) {
		if (has_changed(include))
			return true;
	}
	return false;
}

bool includes_are_at_rest(const struct includes *includes)
{
	bool has_writer;

	vector_for_each (include, &includes->files) {
		if (!is_at_rest(include->path, &has_writer))
			return false;
	}
	return true;
}

static void pack(byte_vector *copy, const char *text)
{
	vector_push(copy, 0);
	vector_append(copy, text, strlen(text));
}

void includes_pack(struct includes *includes, byte_vector *text)
{
	if (includes->files.count)
		pack(text, COPY_HEADER);
	vector_for_each (include, &includes->files) {
		pack(text, include->name);
		pack(text, include->text.items ? (char *)include->text.items : "");
		vector_free(&include->text);
	}
}

static const char *next_part(const char *part)
{
	return part + strlen(part) + 1;
}

void includes_unpack(struct includes *includes, byte_vector *text)
{
	const char *at, *end;

	includes->is_copy = true;
	vector_push(text, 0);
	end = (char *)text->items + text->count--;
	at = next_part((char *)text->items);
	if (at == end || strcmp(at, COPY_HEADER) != 0)
		return;
	for (at = next_part(at); at < end && next_part(at) < end; at = next_part(next_part(at))) {
		struct include *include = add(includes, at);

		vector_append(&include->text, next_part(at), strlen(next_part(at)) + 1);
	}
	text->count = strlen((char *)text->items);
}
