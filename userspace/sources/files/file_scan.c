#include "sources/files/file_scan.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "sources/files/skipping.h"
#include "sources/files/zone_files.h"
#include "sources/vdns/model/contrail.h"

/* Some editors remove a file and then write it anew. */
#define MISSING_GRACE_MS 300
#define PASSES_MAX 4

#define WATCHED_EVENTS \
	(IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVED_FROM | IN_CREATE | IN_DELETE | IN_ATTRIB | \
	 IN_DELETE_SELF | IN_MOVE_SELF)

static void watch(const struct file_scan *scan, const char *path)
{
	if (scan->inotify >= 0)
		inotify_add_watch(scan->inotify, path, WATCHED_EVENTS);
}

static void watch_parent(const struct file_scan *scan, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);

	watch(scan, parent);
}

struct found {
	char *path;
	enum file_rank rank;
};

typedef VECTOR(struct found) found_vector;

static int by_rank_and_path(const void *a, const void *b)
{
	const struct found *left = a, *right = b;

	return left->rank != right->rank ? (int)left->rank - (int)right->rank
					 : strcmp(left->path, right->path);
}

static int compare_with_found(const struct record_file *file, const struct found *found)
{
	return by_rank_and_path(&(struct found){ file->path, file->rank }, found);
}

/* If the folder cannot be listed, the files that we know there are still looked at. */
static void list_folder(struct file_scan *scan, const char *path, found_vector *found)
{
	AUTO_STRINGS string_vector entries = { 0 };
	struct error ignored;

	watch(scan, path);
	vector_push(&scan->folders, xstrdup(path));
	scan->lacks_listing |= folder_list(path, &entries, &ignored) != 0;
	vector_for_each (entry, &entries) {
		enum file_format format = file_format_of(*entry);

		if (vector_find(&scan->paths, entry, string_compare))
			continue;
		if (format == FORMAT_NONE)
			vector_push(&scan->others, xstrdup(*entry));
		else
			vector_push(found,
				    (struct found){ xstrdup(*entry), format_is_tentative(format)
									     ? RANK_TENTATIVE
									     : RANK_ORDINARY });
	}
}

/* Brings `known` up to every path that is, or lately was, a file of records. */
static void discover(struct file_scan *scan)
{
	AUTO_VECTOR found_vector found = { 0 };
	file_vector merged = { 0 };
	size_t at = 0;

	string_vector_free(&scan->folders);
	string_vector_free(&scan->others);
	vector_for_each (path, &scan->paths) {
		struct stat status;

		watch_parent(scan, *path);
		if (stat(*path, &status))
			continue;
		if (S_ISDIR(status.st_mode))
			list_folder(scan, *path, &found);
		else
			vector_push(&found, (struct found){ xstrdup(*path), RANK_ORDINARY });
	}
	vector_sort(&found, by_rank_and_path);
	vector_for_each (each, &found) {
		while (at < scan->known.count &&
		       compare_with_found(scan->known.items[at], each) <= 0)
			vector_push(&merged, scan->known.items[at++]);
		if (!merged.count || compare_with_found(merged.items[merged.count - 1], each))
			vector_push(&merged, record_file_new(each->path, each->rank, NULL));
		free(each->path);
	}
	while (at < scan->known.count)
		vector_push(&merged, scan->known.items[at++]);
	vector_free(&scan->known);
	scan->known = merged;
}

static void look_at(struct file_scan *scan, struct record_file *file)
{
	struct stat status = { .st_mode = S_IFREG };

	if (file->rule)
		watch_parent(scan, file->path);
	if ((stat(file->path, &status) && (errno == ENOENT || errno == ENOTDIR)) ||
	    !S_ISREG(status.st_mode)) {
		if (!file->missing_since_ms)
			file->missing_since_ms = clock_now_ms();
		file->is_gone = !file->is_served ||
				clock_now_ms() - file->missing_since_ms >= MISSING_GRACE_MS;
		scan->unsettled |= file->is_served;
		return;
	}
	file->missing_since_ms = 0;
	file->is_gone = false;
	file->status = status;
	watch(scan, file->path); /* through a symlink or a bind mount, to wherever it really is */
}

static void watch_includes(const struct file_scan *scan, const struct record_file *file)
{
	vector_for_each (include, &file->includes.files) {
		watch_parent(scan, include->path);
		watch(scan, include->path);
	}
}

struct reading {
	struct record_file *file;
	const struct record_file_options *options;
	bool has_contents;
};

typedef VECTOR(struct reading) reading_vector;

static void read_one(size_t index, void *readings)
{
	struct reading *reading = (struct reading *)readings + index;

	reading->has_contents = record_file_refresh(reading->file, reading->options);
}

/* Returns whether the file has new records that may be of one version with another file's. */
static bool take_reading(struct file_scan *scan, const struct reading *reading)
{
	const struct record_file *file = reading->file;

	scan->busy |= file->is_busy;
	scan->waiting |= file->is_busy && !file->is_served && file->rank != RANK_TENTATIVE;
	scan->unsettled |= file->is_busy || (!file->seen_is_sure && !file->is_broken);
	if (reading->has_contents)
		log_debug("read %s", file->origin);
	return (reading->has_contents && scan->known.count > 1) || file->includes.files.count;
}

static void take_dns_settings(struct file_scan *scan, struct contents *served,
			      struct contents *next)
{
	struct contents former = { .dns = served->dns, .bundles = served->bundles };
	bool had_any = former.dns || former.bundles.count;

	if (!next->dns_is_refused || !had_any) {
		scan->dns_has_changed |= had_any || next->dns || next->bundles.count;
		served->dns = next->dns;
		served->bundles = next->bundles;
		*next = former;
	}
	contents_free(next);
}

static void take_vdns_objects(struct file_scan *scan, struct record_file *file)
{
	bool had_any = file->has_vdns_objects;

	file->has_vdns_objects = file->unserved.vdns.count;
	if (had_any || file->has_vdns_objects)
		vdns_batches_add(&scan->batches, BATCH_ALL, file->origin, NULL,
				 &file->unserved.vdns);
	scan->contrail_has_changed |= file->served.contrail || file->unserved.contrail;
	json_object_put(file->served.contrail);
	file->served.contrail = file->unserved.contrail;
	file->unserved.contrail = NULL;
}

/* Contrail's replies are joined across files, since each has one type. */
static void post_vdns_objects(struct file_scan *scan)
{
	if (scan->contrail_has_changed) {
		AUTO_PUT json_object *found = json_object_new_object();
		vdns_objects objects = { 0 };

		vector_for_each (file, &scan->known) {
			if ((*file)->served.contrail)
				contrail_merge(found, (*file)->served.contrail);
		}
		contrail_decode(found, NULL, NULL, &objects);
		vdns_batches_add(&scan->batches, BATCH_ALL, CONTRAIL_FILES_ORIGIN, NULL, &objects);
	}
	scan->contrail_has_changed = false;
	vdns_inbox_post(scan->inbox, &scan->batches);
}

/* The first file's resource, with any file's bundles. */
static struct dns_resource *complete_dns_resource(const struct file_scan *scan)
{
	const struct dns_resource *resource = NULL;
	AUTO_VECTOR ca_bundles bundles = { 0 };

	vector_for_each (file, &scan->known) {
		resource = resource ? resource : (*file)->served.dns;
		vector_for_each (bundle, &(*file)->served.bundles)
			vector_push(&bundles, *bundle);
	}
	return dns_resource_complete(resource, &bundles);
}

/* A file that was not asked for by name changes no answer without a word. */
static void log_contents(const struct record_file *file)
{
	if (file->rank == RANK_TENTATIVE && file->has_zone)
		log_info("%s is read as the zone %s", file->path, name_text(file->zone).text);
	else if (file->rank == RANK_TENTATIVE)
		log_info("%s is read as a hosts file", file->path);
}

static void warn_of_main_file(struct problems *problems, const struct record_file *file)
{
	problems_warn(problems, 0,
		      "the zone %s is in %s too, and both files are served. If one is a backup, "
		      "move it out of the folder",
		      name_text(file->zone).text, file->main_file->path);
}

static void log_main_file(struct record_file *file)
{
	uint64_t hash = file->main_file ? hash_text(file->main_file->path, 0) : 0;
	struct problems problems = { .origin = file->origin };

	if (file->main_file && hash != file->logged_main_file)
		warn_of_main_file(&problems, file);
	file->logged_main_file = hash;
	problems_log(&problems);
	problems_clear(&problems);
}

/* Puts what is new of the file into the update. */
static void collect(struct file_scan *scan, struct record_file *file)
{
	if (file->is_gone && file->is_served)
		log_info("%s is gone, and so are its records", file->path);
	if (file->is_gone) {
		record_file_withdraw(file, scan->reading.state);
		record_file_forget(file);
	}
	if (file->has_unlogged_contents && file->is_served)
		log_contents(file);
	if (file->has_unlogged_problems && !file->skipped)
		problems_log(&file->problems);
	file->has_unlogged_contents = file->has_unlogged_problems = false;
	if (file->has_unserved) {
		if (!scan->update)
			scan->update = update_new();
		update_replace_origin(scan->update, file->origin, &file->unserved.changesets);
		service_index_replace_all(scan->service_index, &file->served.cluster,
					  &file->unserved.cluster);
		take_vdns_objects(scan, file);
		take_dns_settings(scan, &file->served, &file->unserved);
		file->has_unserved = false;
	}
}

static void describe(struct file_scan *scan, const struct record_file *file)
{
	struct file_status status = { xstrdup(file->path), xstrdup(file->origin),
				      file->rule ? file->rule->zone : NULL,
				      file->is_served ? "current" : "waiting", file->problems };

	/* With no hash it has never been read, so what is served is its copy. */
	if (file->is_broken || (file->is_served && !file->content_hash))
		status.state = file->is_served ? "last-good" : "broken";
	else if (file->unfit || file->is_gone)
		status.state = file->unfit ? "skipped" : "missing";
	status.problems.origin = status.origin;
	status.problems.messages = (string_vector){ 0 };
	vector_for_each (message, &file->problems.messages)
		vector_push(&status.problems.messages, xstrdup(*message));
	if (file->is_gone)
		problems_refuse(&status.problems, 0, "the file is gone, and so are its records");
	if (file->main_file)
		warn_of_main_file(&status.problems, file);
	if (file->copy.failure) {
		struct error error;

		error_format(&error, -file->copy.failure, "its last-good copy cannot be written");
		problems_warn(&status.problems, 0, "%s", error.text);
	}
	vector_push(&scan->status, status);
}

void file_statuses_free(file_statuses *statuses)
{
	vector_for_each (status, statuses) {
		problems_clear(&status->problems);
		free(status->path);
		free(status->origin);
	}
	vector_free(statuses);
}

/* A ConfigMap may be swapped between two files, so a pass that read anything is repeated. */
static void refresh_all(struct file_scan *scan)
{
	bool is_due = true;

	for (int pass = 0; pass < PASSES_MAX && is_due; pass++) {
		AUTO_VECTOR reading_vector readings = { 0 };

		is_due = scan->busy = scan->waiting = scan->unsettled = scan->lacks_listing = false;
		discover(scan);
		vector_for_each (file, &scan->known)
			look_at(scan, *file);
		skipping_decide(&scan->known, scan->reading.state);
		vector_for_each (file, &scan->known) {
			watch_includes(scan, *file);
			if (!(*file)->missing_since_ms && !(*file)->is_unread &&
			    record_file_may_have_changed(*file))
				vector_push(&readings,
					    (struct reading){ *file, &scan->reading, false });
		}
		thread_run_each(readings.count, read_one, readings.items);
		vector_for_each (reading, &readings)
			is_due |= take_reading(scan, reading);
		if (readings.count && skipping_decide(&scan->known, scan->reading.state))
			is_due = scan->unsettled = true;
	}
}

/* Files that --zone-file names stay known, so that their absence is a problem. */
static void collect_all(struct file_scan *scan)
{
	size_t kept = 0;

	zone_files_compare(&scan->known, &scan->unread);
	vector_for_each (file, &scan->known) {
		/* The first claim keeps a name. */
		if ((*file)->main_file)
			collect(scan, (*file)->main_file);
		collect(scan, *file);
		log_main_file(*file);
	}
	skipped_files_list(&scan->skipped, &scan->known, &scan->others, &scan->logged);
	vector_for_each (each, &scan->known) {
		struct record_file *file = *each;

		if (file->is_gone && !file->rule) {
			record_file_free(file);
			continue;
		}
		if (!file->skipped && (!file->unfit || file->problems.count))
			describe(scan, file);
		scan->known.items[kept++] = file;
	}
	scan->known.count = kept;
}

void file_scan_run(void *context)
{
	struct file_scan *scan = context;

	refresh_all(scan);
	scan->dns_has_changed = false;
	collect_all(scan);
	post_vdns_objects(scan);
	service_index_flush(scan->service_index, true, &scan->update);
	service_index_dns_servers(scan->service_index, &scan->dns_servers);
	if (scan->dns_has_changed)
		scan->dns = complete_dns_resource(scan);
}

/* The copy of a file that went while no daemon ran would come back with the next of its name. */
static void prune_copies(const struct file_scan *scan)
{
	AUTO_STRINGS string_vector kept = { 0 };

	vector_for_each (file, &scan->known)
		vector_push(&kept, record_file_copy_path(*file, scan->reading.state));
	last_good_prune(scan->reading.state, false, &kept);
}

void file_scan_save_copies(void *context)
{
	struct file_scan *scan = context;

	if (!scan->reading.state)
		return;
	if (!scan->has_pruned && !scan->lacks_listing) {
		prune_copies(scan);
		scan->has_pruned = true;
	}
	vector_for_each (file, &scan->known)
		record_file_save_copy(*file, scan->reading.state);
}

void file_scan_init(struct file_scan *scan, const string_vector *paths,
		    const zone_rules *zone_files, const struct record_file_options *reading,
		    struct service_index *service_index)
{
	*scan = (struct file_scan){ .reading = *reading,
				    .service_index = service_index,
				    .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	vector_for_each (path, paths) {
		size_t length = strlen(*path);

		while (length > 1 && (*path)[length - 1] == '/')
			length--;
		vector_push(&scan->paths, must(strndup(*path, length)));
	}
	vector_sort(&scan->paths, string_compare);
	scan->reading.folders = &scan->folders;
	vector_for_each (rule, zone_files)
		vector_push(&scan->known, record_file_new(rule->value, RANK_ZONE_FLAG, rule));
}

void file_scan_free(struct file_scan *scan)
{
	if (scan->inotify >= 0)
		close(scan->inotify);
	vector_for_each (file, &scan->known) {
		(*file)->copy.due_ms = 0; /* this is the last chance */
		record_file_save_copy(*file, scan->reading.state);
		record_file_free(*file);
	}
	vector_free(&scan->known);
	service_index_free(scan->service_index);
	string_vector_free(&scan->paths);
	string_vector_free(&scan->folders);
	string_vector_free(&scan->others);
	string_vector_free(&scan->logged);
}
