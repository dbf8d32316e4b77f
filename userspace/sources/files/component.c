/* The --records source: files and folders, followed as they change. */
#include <fcntl.h>
#include <unistd.h>

#include "core/state.h"
#include "core/transfer/component.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/cluster/component.h"
#include "sources/files/file_scan.h"
#include "sources/openshift/component.h"
#include "sources/vdns/component.h"

/* Lets the steps of one save, or of one ConfigMap swap, arrive together. */
#define SETTLE_MS 5
#define RETRY_MS 30
/* For what inotify misses: network file systems, bind mounts, a lack of watches. */
#define POLL_MS 2000
/* For a file that is being written at the start: with nothing else to serve, and with its copy. */
#define FIRST_READING_TRIES 400
#define FIRST_READING_TRIES_WITH_COPY 10

struct files {
	struct env *env;
	string_vector paths;
	zone_rules zone_files, unread;
	struct worker *worker; /* NULL unless it is open */
	struct event *timer, *changes;
	bool scanning, scan_again;
	struct file_scan scan; /* the worker's, while `scanning` */
	file_statuses status;
	struct skipped_files skipped;
	sockaddr_vector dns_servers;
	struct dns_resource *dns;
	uint8_t domain[DNS_NAME_MAX]; /* the root: as the options have it */
};

static void schedule(struct files *files)
{
	unsigned delay = files->scan_again ? SETTLE_MS : files->scan.unsettled ? RETRY_MS : POLL_MS;

	if (files->timer)
		evtimer_add(files->timer, AFTER_MS(delay));
}

static void on_applied(void *context)
{
	struct files *files = context;

	zone_rules_free(&files->unread);
	files->unread = files->scan.unread;
	files->scan.unread = (zone_rules){ 0 };
	files->scanning = false;
	schedule(files);
}

/* Files may hold what the API does: the DNS resource, and the DNS Service. */
static void apply_dns_settings(const struct files *files)
{
	openshift_set_file_resource(files->env, files->dns);
	if (!files->env->report)
		cluster_choose_dns(cluster_of(files->env));
}

static void take_dns_settings(struct files *files)
{
	bool has_changed = files->scan.dns_has_changed ||
			   !sockaddrs_equal(&files->dns_servers, &files->scan.dns_servers);

	vector_free(&files->dns_servers);
	files->dns_servers = files->scan.dns_servers;
	files->scan.dns_servers = (sockaddr_vector){ 0 };
	if (files->scan.dns_has_changed) {
		dns_resource_free(files->dns);
		files->dns = files->scan.dns;
		files->scan.dns = NULL;
	}
	if (has_changed && files->timer)
		apply_dns_settings(files);
}

static void on_scanned(void *context)
{
	struct files *files = context;
	struct update *update = files->scan.update;

	file_statuses_free(&files->status);
	files->status = files->scan.status;
	skipped_files_free(&files->skipped);
	files->skipped = files->scan.skipped;
	files->scan.skipped = (struct skipped_files){ 0 };
	files->scan.update = NULL;
	files->scan.status = (file_statuses){ 0 };
	take_dns_settings(files);
	if (update)
		updater_submit(files->env->updater, update, on_applied, files);
	else
		on_applied(files);
	worker_submit(files->worker, file_scan_save_copies, NULL, &files->scan);
}

static void run_scan(void *files)
{
	file_scan_run(&((struct files *)files)->scan);
}

static void start_scan(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct files *files = context;

	files->scanning = true;
	files->scan_again = false;
	if (*files->domain)
		service_index_set_domain(files->scan.service_index, files->domain);
	worker_submit(files->worker, run_scan, on_scanned, files);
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

static bool has_paths(const struct files *files)
{
	return files->paths.count || files->zone_files.count;
}

static void start_watching(struct files *files)
{
	if (!has_paths(files))
		return;
	files->timer = must(evtimer_new(files->env->loop, start_scan, files));
	schedule(files);
	if (files->scan.inotify < 0) {
		log_warning("inotify is not available, so edits take up to %d ms to show", POLL_MS);
		return;
	}
	files->changes = must(event_new(files->env->loop, files->scan.inotify, EV_READ | EV_PERSIST,
					on_changes, files));
	event_add(files->changes, NULL);
}

static int check_path(const char *flag, const char *path, bool may_be_folder, struct error *error)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		return error_system(error, errno, "%s %s", flag, path);
	if (!(may_be_folder && S_ISDIR(status.st_mode)) && !S_ISREG(status.st_mode))
		return error_set(error, "%s %s: this is %s", flag, path,
				 may_be_folder ? "neither a file nor a folder" : "not a file");
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return error_system(error, errno, "%s %s", flag, path);
	close(fd);
	return 0;
}

static int check_paths(const struct files *files, struct error *error)
{
	vector_for_each (path, &files->paths) {
		if (check_path("--records", *path, true, error))
			return -EINVAL;
	}
	vector_for_each (rule, &files->zone_files) {
		if (check_path("--zone-file", rule->value, false, error))
			return -EINVAL;
		for (const struct zone_rule *other = files->zone_files.items; other < rule;
		     other++) {
			if (name_equal(other->apex, rule->apex) &&
			    text_equal(other->server, rule->server))
				return error_set(error, "--zone-file: %s is given twice",
						 rule->zone);
		}
	}
	return 0;
}

static bool must_read_again(const struct file_scan *scan, int tries)
{
	return scan->busy &&
	       tries < (scan->waiting ? FIRST_READING_TRIES : FIRST_READING_TRIES_WITH_COPY);
}

static void read_first(struct files *files)
{
	for (int try = 0; !try || must_read_again(&files->scan, try); try++) {
		if (try)
			usleep(RETRY_MS * 1000);
		start_scan(-1, 0, files);
		worker_drain(files->worker);
		updater_drain(files->env->updater);
	}
}

/* Returns with the first reading in the store. */
static int open_files(void *self, struct error *error)
{
	struct files *files = self;
	struct env *env = files->env;
	struct cluster *cluster = cluster_of(env);
	struct record_file_options reading = { .default_ttl = env->default_ttl,
					       .state = state_of(env)->path && !env->report
								? state_of(env)
								: NULL };
	enum zone_keeper keeper =
		cluster->is_watched ? ZONE_KEPT_ELSEWHERE : ZONE_KEPT_WITH_OBJECTS;

	if (check_paths(files, error))
		return -EINVAL;
	files->worker = worker_new(env->loop, "files");
	file_scan_init(&files->scan, &files->paths, &files->zone_files, &reading,
		       service_index_new(&cluster->options, keeper));
	files->scan.inbox = vdns_inbox_of(env);
	transfers_await_files(env, &files->unread);
	read_first(files);
	cluster->files_dns = &files->dns_servers;
	apply_dns_settings(files);
	updater_drain(env->updater);
	return 0;
}

/* Before the files are watched, it returns with that in the store. */
static void set_domain(struct files *files, const uint8_t *domain)
{
	name_copy(files->domain, domain);
	files->scan_again = true;
	if (!files->timer && !files->scanning && has_paths(files)) {
		read_first(files);
		apply_dns_settings(files);
	} else if (!files->scanning) {
		schedule(files);
	}
}

static void notify(void *self, enum env_event event)
{
	struct files *files = self;

	if (event == EVENT_SERVING)
		start_watching(files);
	else if (event == EVENT_DOMAIN_CHANGED)
		set_domain(files, files->env->cluster_domain);
}

static void stop(void *self)
{
	struct files *files = self;

	if (files->worker)
		worker_drain(files->worker);
}

static void close_files(void *self)
{
	struct files *files = self;

	if (!files->worker)
		return;
	worker_free(files->worker);
	updater_drain(files->env->updater);
	if (files->timer)
		event_free(files->timer);
	if (files->changes)
		event_free(files->changes);
	file_scan_free(&files->scan);
	zone_rules_free(&files->unread);
	vector_free(&files->dns_servers);
	dns_resource_free(files->dns);
	file_statuses_free(&files->status);
	skipped_files_free(&files->skipped);
}

static void describe(void *self, json_object *status)
{
	const struct files *files = self;
	json_object *rows = json_set_array(status, "files");

	vector_for_each (file, &files->status) {
		json_object *row = json_append_object(rows);

		json_set_text(row, "path", file->path);
		if (file->zone)
			json_set_text(row, "zone", file->zone);
		json_set_text(row, "state", file->state);
		json_set_number(row, "problem_count", file->problems.count);
		json_set_texts(row, "problems", &file->problems.messages);
	}
	if (!files->skipped.count)
		return;
	json_set_number(status, "skipped_file_count", files->skipped.count);
	rows = json_set_array(status, "skipped_files");
	vector_for_each (file, &files->skipped.listed) {
		json_object *row = json_append_object(rows);

		json_set_text(row, "skipped", file->path);
		json_set_text(row, "because", file->reason);
	}
}

static void add_problems(void *self, problem_lists *lists)
{
	vector_for_each (file, &((struct files *)self)->status)
		vector_push(lists, &file->problems);
}

static void count_troubled(void *self, struct samples *samples)
{
	uint64_t count = 0;

	vector_for_each (file, &((struct files *)self)->status)
		count += file->problems.count > 0;
	sample(samples, NULL, count);
}

#define SETTINGS struct files
static const struct setting settings[] = {
	{ "records", "PATH", "A file or folder of objects, zone files, hosts files and blocklists",
	  ADD_TEXT(paths, UINT32_MAX) },
	{ "zone-file", "ZONE=PATH",
	  "Serve this zone from this zone file; with ZONE@SERVER, in a tenant's virtual DNS server",
	  ADD_ZONE_RULE(zone_files) },
	{ 0 },
};

static const struct metric metrics[] = {
	{ "files_with_problems", "Records files that have a problem.", .collect = count_troubled },
	{ 0 },
};

const struct component files_component = {
	.size = sizeof(struct files),
	.is_source = true,
	.settings = settings,
	.metrics = metrics,
	.open = open_files,
	.stop = stop,
	.close = close_files,
	.notify = notify,
	.status = describe,
	.problems = add_problems,
};
