#include "sources/files/skipped_files.h"

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/files/at_rest.h"
#include "sources/files/zone_name.h"

struct listing {
	struct skipped_files *skipped;
	const string_vector *logged;
	const file_vector *files;
	string_vector lines;
	string_vector used; /* the paths that --zone-file and $INCLUDE name, sorted */
};

enum telling {
	TELL_NOTHING, /* a problem has said it */
	TELL_REASON,
	TELL_IF_ZONE, /* and how to serve it, if it looks like a zone */
};

static bool is_unserved_zone(const struct listing *listing, const char *path)
{
	AUTO_VECTOR byte_vector start = file_peek(path);
	struct zone_naming naming;
	struct error ignored;
	struct stat status;

	if (text_normalize(&start, &ignored) || !strcasestr((char *)start.items, "SOA"))
		return false;
	naming = zone_name_find((char *)start.items, path, (struct includer){ 0 }, &ignored);
	if (!naming.has_soa || stat(path, &status))
		return false;
	vector_for_each (each, listing->files) {
		const struct record_file *file = *each;

		if (file->is_served && ((file->status.st_dev == status.st_dev &&
					 file->status.st_ino == status.st_ino) ||
					(file->has_zone && name_equal(file->zone, naming.name))))
			return false;
	}
	return true;
}

static void add(struct listing *listing, const char *path, const char *reason, enum telling telling)
{
	AUTO_FREE char *hinted = NULL;
	char *line;

	if (listing->skipped->count++ >= SKIPPED_LISTED_MAX)
		return;
	if (telling == TELL_IF_ZONE && is_unserved_zone(listing, path))
		reason = hinted =
			xformat("%s. It looks like a zone: give --zone-file ZONE=%s", reason, path);
	vector_push(&listing->skipped->listed,
		    (struct skipped_file){ xstrdup(path), xstrdup(reason) });
	line = xformat("%s is skipped: %s", path, reason);
	if (telling != TELL_NOTHING && !vector_find(listing->logged, &line, string_compare))
		log_write(hinted ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s", line);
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

	if (!reason && text_ends_with(path, ".jnl"))
		reason = "it is BIND's journal. Run `rndc sync -clean` to put its changes into the "
			 "zone's file";
	else if (!reason && file_is_leftover(path))
		reason = "it is named like a backup or a journal";
	add(listing, path, reason ? reason : "its name is not that of a records file",
	    reason ? TELL_REASON : TELL_IF_ZONE);
}

static bool is_used(const struct listing *listing, const char *path)
{
	return vector_find(&listing->used, &path, string_compare);
}

static void add_file(struct listing *listing, const struct record_file *file)
{
	const char *reason = file->skipped ? file->skipped : file->unfit;
	enum telling telling = TELL_REASON;

	if (!file->skipped && file->problems.count)
		telling = TELL_NOTHING;
	else if (!file->skipped && !file->is_gone && file->format == FORMAT_HOSTS)
		telling = TELL_IF_ZONE;
	if (file->is_gone)
		reason = why_no_file(file->path);
	if (reason && !is_used(listing, file->path))
		add(listing, file->path, reason, telling);
}

void skipped_files_list(struct skipped_files *skipped, const file_vector *files,
			const string_vector *others, string_vector *logged)
{
	struct listing listing = { .skipped = skipped, .logged = logged, .files = files };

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
