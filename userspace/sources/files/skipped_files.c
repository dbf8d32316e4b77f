#include "sources/files/skipped_files.h"

#include "lib/base/log.h"

struct listing {
	struct skipped_files *skipped;
	const string_vector *logged;
	string_vector lines;
	string_vector used; /* the paths that --zone-file and $INCLUDE name, sorted */
};

static void add(struct listing *listing, const char *path, const char *reason, bool is_logged)
{
	char *line;

	if (listing->skipped->count++ >= SKIPPED_LISTED_MAX)
		return;
	vector_push(&listing->skipped->listed,
		    (struct skipped_file){ xstrdup(path), xstrdup(reason) });
	line = xformat("%s is skipped: %s", path, reason);
	if (!is_logged && !vector_find(listing->logged, &line, string_compare))
		log_info("%s", line);
	vector_push(&listing->lines, line);
}

/* Returns NULL for one that is a file, or has gone. */
static const char *why_no_file(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return lstat(path, &status) ? NULL : "it is a link that leads nowhere";
	if (S_ISDIR(status.st_mode))
		return "it is a folder, which needs a --records of its own";
	return S_ISREG(status.st_mode) ? NULL : "it is not a file";
}

static void add_other(struct listing *listing, const char *path)
{
	const char *reason =
		listing->skipped->count < SKIPPED_LISTED_MAX ? why_no_file(path) : NULL;

	if (!reason && file_is_leftover(path))
		reason = "it is named like a backup or a journal";
	add(listing, path, reason ? reason : "its name is not that of a records file", false);
}

static bool is_used(const struct listing *listing, const char *path)
{
	return vector_find(&listing->used, &path, string_compare);
}

static void add_file(struct listing *listing, const struct record_file *file)
{
	const char *reason = file->skipped ? file->skipped : file->unfit;

	if (file->is_gone)
		reason = why_no_file(file->path);
	if (reason && !is_used(listing, file->path))
		add(listing, file->path, reason, !file->skipped && file->problems.count);
}

void skipped_files_list(struct skipped_files *skipped, const file_vector *files,
			const string_vector *others, string_vector *logged)
{
	struct listing listing = { .skipped = skipped, .logged = logged };

	vector_for_each (file, files) {
		if ((*file)->rule)
			vector_push(&listing.used, xstrdup((*file)->path));
	}
	vector_sort(&listing.used, string_compare);
	vector_for_each (file, files)
		add_file(&listing, *file);
	vector_for_each (file, files) {
		vector_for_each (include, &(*file)->includes.files)
			vector_push(&listing.used, xstrdup(include->path));
	}
	vector_sort(&listing.used, string_compare);
	vector_for_each (path, others) {
		if (!is_used(&listing, *path))
			add_other(&listing, *path);
	}
	vector_sort(&listing.lines, string_compare);
	string_vector_free(&listing.used);
	string_vector_free(logged);
	*logged = listing.lines;
}

void skipped_files_free(struct skipped_files *skipped)
{
	vector_for_each (file, &skipped->listed) {
		free(file->path);
		free(file->reason);
	}
	vector_free(&skipped->listed);
	skipped->count = 0;
}
