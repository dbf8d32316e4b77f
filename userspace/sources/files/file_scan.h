/* A look at every --records path for what has changed. It blocks. */
#pragma once

#include "sources/cluster/service_index.h"
#include "sources/files/skipped_files.h"
#include "sources/vdns/model/inbox.h"

struct file_status {
	char *path, *origin;
	const char *zone; /* as its --zone-file has it, or NULL */
	const char *state;
	struct problems problems;
};

typedef VECTOR(struct file_status) file_statuses;

void file_statuses_free(file_statuses *statuses);

struct file_scan {
	string_vector paths;
	string_vector folders; /* those of the paths that are */
	string_vector others;  /* what is in them, but is not named like a file of records */
	string_vector logged;  /* the lines for what was skipped in the last run, sorted */
	struct record_file_options reading;
	struct service_index *service_index;
	struct vdns_inbox *inbox; /* the caller sets it */
	vdns_batches batches;
	bool contrail_has_changed;
	bool lacks_listing; /* of a folder, in the last pass */
	bool has_pruned;
	int inotify;       /* watches all that was looked at; -1 if there is none */
	file_vector known; /* sorted by rank, and then by path */

	/* A run's results. The caller takes the first six, and leaves them empty. */
	struct update *update; /* all in one, so that a record may move from file to file */
	file_statuses status;
	struct skipped_files skipped;
	zone_rules unread; /* as transfers_await_files() takes them */
	sockaddr_vector dns_servers;
	struct dns_resource *dns;
	bool dns_has_changed;
	bool busy;      /* a file could not be read yet */
	bool waiting;   /* and it is surely ours, with no last good records to serve meanwhile */
	bool unsettled; /* a file needs another look soon */
};

/* Takes the service index. The rules of --zone-file must outlast it. */
void file_scan_init(struct file_scan *scan, const string_vector *paths,
		    const zone_rules *zone_files, const struct record_file_options *reading,
		    struct service_index *service_index);
void file_scan_free(struct file_scan *scan);

/* As a worker's jobs. Each `context` is the scan. */
void file_scan_run(void *context);
void file_scan_save_copies(void *context);
