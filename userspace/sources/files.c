#include "sources/files.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/worker.h"

/* Lets the steps of one save, or of one ConfigMap swap, arrive together. */
#define SETTLE_MS 5
#define RETRY_MS 30
/* For what inotify misses: network file systems, bind mounts, a lack of watches. */
#define POLL_MS 2000
/* Some editors remove a file and then write it anew. */
#define MISSING_GRACE_MS 300
#define FIRST_READING_TRIES 400
#define PASSES_MAX 4

#define WATCHED_EVENTS \
	(IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVED_FROM | IN_CREATE | IN_DELETE | IN_ATTRIB | \
	 IN_DELETE_SELF | IN_MOVE_SELF)

typedef VECTOR(struct record_file *) file_vector;

struct files {
	struct event_base *loop;
	struct files_options options;
	struct worker *worker;
	struct event *timer, *changes;
	bool scanning, scan_again;
	json_object *status;
	size_t refusals;
	endpoint_vector dns_servers;

	/* The worker's, while `scanning`: */
	string_vector paths;
	struct catalog *catalog;
	endpoint_vector new_dns_servers;
	int inotify;
	file_vector known; /* sorted by path */
	struct update *update;
	json_object *new_status;
	size_t new_refusals;
	bool busy;      /* a file could not be read yet */
	bool unsettled; /* that, or something else needs another look soon */
};

static bool has_records_suffix(const char *path)
{
	return text_ends_with(path, ".yaml") || text_ends_with(path, ".yml") ||
	       text_ends_with(path, ".json") || text_ends_with(path, ZONE_SUFFIX);
}

static void watch(const struct files *files, const char *path)
{
	if (files->inotify >= 0)
		inotify_add_watch(files->inotify, path, WATCHED_EVENTS);
}

static void watch_parent(const struct files *files, const char *path)
{
	char *parent = path_parent(path);

	watch(files, parent);
	free(parent);
}

/* If the folder cannot be listed, the files that we know there are still looked at. */
static void list_folder(struct files *files, const char *path, string_vector *found)
{
	string_vector entries = { 0 };
	struct error ignored;

	watch(files, path);
	if (folder_list(path, &entries, &ignored))
		return;
	vector_for_each (entry, &entries) {
		if (has_records_suffix(*entry))
			vector_push(found, xstrdup(*entry));
	}
	string_vector_free(&entries);
}

/* Brings `known` up to every path that is, or lately was, a file of records. */
static void discover(struct files *files)
{
	string_vector found = { 0 };
	file_vector merged = { 0 };
	size_t at = 0;

	vector_for_each (path, &files->paths) {
		struct stat status;

		watch_parent(files, *path);
		if (stat(*path, &status))
			continue;
		if (S_ISDIR(status.st_mode))
			list_folder(files, *path, &found);
		else
			vector_push(&found, xstrdup(*path));
	}
	vector_sort(&found, string_compare);
	vector_for_each (path, &found) {
		while (at < files->known.count && strcmp(files->known.items[at]->path, *path) <= 0)
			vector_push(&merged, files->known.items[at++]);
		if (!merged.count || strcmp(merged.items[merged.count - 1]->path, *path) != 0)
			vector_push(&merged, record_file_new(*path));
	}
	while (at < files->known.count)
		vector_push(&merged, files->known.items[at++]);
	vector_free(&files->known);
	files->known = merged;
	string_vector_free(&found);
}

static void set_contents(struct record_file *file, struct contents contents)
{
	contents_free(&file->unserved);
	file->unserved = contents;
	file->has_unserved = true;
}

static void note_missing(struct files *files, struct record_file *file)
{
	if (!file->missing_since_ms)
		file->missing_since_ms = clock_now_ms();
	files->unsettled |= file->is_served;
}

/* Returns whether it has new records. */
static bool refresh(struct files *files, struct record_file *file)
{
	struct stat status = { .st_mode = S_IFREG };
	struct contents contents = { 0 };
	enum record_file_result result;

	if ((stat(file->path, &status) && (errno == ENOENT || errno == ENOTDIR)) ||
	    !S_ISREG(status.st_mode)) {
		note_missing(files, file);
		return false;
	}
	file->missing_since_ms = 0;
	watch(files, file->path); /* through a link or a bind mount, to wherever it really is */

	result = record_file_refresh(file, &status, &files->options.reading, &contents);
	files->busy |= result == FILE_BUSY;
	files->unsettled |= result == FILE_BUSY || (!file->seen_is_sure && !file->is_broken);
	if (result == FILE_NEW_CONTENTS || result == FILE_NEW_PROBLEMS)
		problems_log(&file->problems);
	if (result != FILE_NEW_CONTENTS)
		return false;
	log_debug("read %s", file->path);
	set_contents(file, contents);
	return true;
}

/* Puts what is new of the file into the update. Returns false once it is to be forgotten. */
static bool collect(struct files *files, struct record_file *file)
{
	bool is_gone =
		file->missing_since_ms &&
		(!file->is_served || clock_now_ms() - file->missing_since_ms >= MISSING_GRACE_MS);

	if (is_gone && file->is_served) {
		log_info("%s is gone, and so are its records", file->path);
		set_contents(file, (struct contents){ 0 });
		if (files->options.reading.state)
			record_file_remove_copy(file, files->options.reading.state);
	}
	if (file->has_unserved) {
		if (!files->update)
			files->update = update_new();
		update_replace_origin(files->update, file->path, &file->unserved.drafts);
		catalog_replace_all(files->catalog, &file->cluster, &file->unserved.cluster);
		file->has_unserved = false;
	}
	return !is_gone;
}

static void describe(struct files *files, const struct record_file *file)
{
	json_object *entry = json_append_object(files->new_status), *messages;

	json_set_text(entry, "path", file->path);
	json_set_text(entry, "state",
		      file->is_broken   ? (file->is_served ? "last-good" : "broken")
		      : file->is_served ? "current"
					: "waiting");
	json_set_number(entry, "problem_count", file->problems.count);
	messages = json_set_array(entry, "problems");
	vector_for_each (message, &file->problems.messages)
		json_append_text(messages, *message);
	files->new_refusals += file->problems.refusals;
}

/* A ConfigMap may be swapped between two files, so a pass that read anything is repeated. */
static void refresh_all(struct files *files)
{
	bool has_read = true;

	for (int pass = 0; pass < PASSES_MAX && has_read; pass++) {
		has_read = files->busy = files->unsettled = false;
		discover(files);
		vector_for_each (file, &files->known)
			has_read |= refresh(files, *file) && files->known.count > 1;
	}
}

/* All that changed goes into one update, so that a record may move from file to file. */
static void scan(void *context)
{
	struct files *files = context;
	size_t kept = 0;

	refresh_all(files);
	files->new_status = json_object_new_array();
	files->new_refusals = 0;
	vector_for_each (file, &files->known) {
		if (collect(files, *file)) {
			describe(files, *file);
			files->known.items[kept++] = *file;
		} else {
			record_file_free(*file);
		}
	}
	files->known.count = kept;
	catalog_flush(files->catalog, true, &files->update);
	catalog_dns_servers(files->catalog, &files->new_dns_servers);
}

static void save_copies(void *context)
{
	struct files *files = context;

	vector_for_each (file, &files->known)
		record_file_save_copy(*file, files->options.reading.state);
}

static void schedule(struct files *files)
{
	unsigned delay = files->scan_again ? SETTLE_MS : files->unsettled ? RETRY_MS : POLL_MS;

	if (files->timer)
		evtimer_add(files->timer, AFTER_MS(delay));
}

static void on_applied(void *context)
{
	struct files *files = context;

	files->scanning = false;
	schedule(files);
}

static void take_dns_servers(struct files *files)
{
	bool is_news = !endpoints_equal(&files->dns_servers, &files->new_dns_servers);

	vector_free(&files->dns_servers);
	files->dns_servers = files->new_dns_servers;
	files->new_dns_servers = (endpoint_vector){ 0 };
	if (is_news && files->timer)
		files->options.dns_servers_changed.call(files->options.dns_servers_changed.context);
}

static void on_scanned(void *context)
{
	struct files *files = context;
	struct update *update = files->update;

	json_object_put(files->status);
	files->status = files->new_status;
	files->refusals = files->new_refusals;
	files->update = NULL;
	take_dns_servers(files);
	if (!update) {
		on_applied(files);
		return;
	}
	updater_submit(files->options.updater, update, on_applied, files);
	worker_submit(files->worker, save_copies, NULL, files);
}

static void start_scan(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct files *files = context;

	files->scanning = true;
	files->scan_again = false;
	worker_submit(files->worker, scan, on_scanned, files);
}

/* Which file an event is about does not matter: a scan finds what changed. */
static void on_changes(evutil_socket_t fd, short events UNUSED, void *context)
{
	struct files *files = context;
	bool already_due = files->scan_again;
	char discarded[8192];

	if (read(fd, discarded, sizeof(discarded)) <= 0)
		return;
	files->scan_again = true;
	if (!files->scanning && !already_due)
		schedule(files);
}

void files_watch(struct files *files)
{
	if (!files->paths.count)
		return;
	files->timer = must(evtimer_new(files->loop, start_scan, files));
	schedule(files);
	if (files->inotify < 0) {
		log_warning("inotify is not available, so edits take up to %d ms to show", POLL_MS);
		return;
	}
	files->changes = must(
		event_new(files->loop, files->inotify, EV_READ | EV_PERSIST, on_changes, files));
	event_add(files->changes, NULL);
}

static int check_path(const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		return error_system(error, errno, "--records %s", path);
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return error_set(error, "--records %s: this is neither a file nor a folder", path);
	return 0;
}

static void read_first(struct files *files)
{
	for (int try = 0; try < FIRST_READING_TRIES && (!try || files->busy); try++) {
		if (try)
			usleep(RETRY_MS * 1000);
		start_scan(-1, 0, files);
		worker_drain(files->worker);
		updater_drain(files->options.updater);
	}
}

int files_open(struct files **out, struct event_base *loop, const string_vector *paths,
	       const struct files_options *options, struct error *error)
{
	struct files *files;

	vector_for_each (path, paths) {
		if (check_path(*path, error))
			return -EINVAL;
	}
	*out = files = xzalloc(sizeof(*files));
	files->loop = loop;
	files->options = *options;
	files->catalog = catalog_new(options->cluster, options->zone_keeper);
	files->worker = worker_new(loop, "files");
	files->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	vector_for_each (path, paths) {
		size_t length = strlen(*path);

		while (length > 1 && (*path)[length - 1] == '/')
			length--;
		vector_push(&files->paths, must(strndup(*path, length)));
	}
	read_first(files);
	return 0;
}

json_object *files_status(const struct files *files)
{
	return json_object_get(files->status);
}

const endpoint_vector *files_dns_servers(const struct files *files)
{
	return &files->dns_servers;
}

size_t files_refusal_count(const struct files *files)
{
	return files->refusals;
}

void files_close(struct files *files)
{
	if (!files)
		return;
	worker_free(files->worker);
	updater_drain(files->options.updater);
	if (files->timer)
		event_free(files->timer);
	if (files->changes)
		event_free(files->changes);
	if (files->inotify >= 0)
		close(files->inotify);
	vector_for_each (file, &files->known)
		record_file_free(*file);
	vector_free(&files->known);
	catalog_free(files->catalog);
	vector_free(&files->dns_servers);
	string_vector_free(&files->paths);
	json_object_put(files->status);
	free(files);
}
