/* The --records source: files and folders, followed as they change. */
#pragma once

#include "base/callback.h"
#include "cluster/catalog.h"
#include "sources/record_file.h"

struct files;

struct files_options {
	struct updater *updater;
	struct record_file_options reading;
	const struct cluster_options *cluster;
	enum zone_keeper zone_keeper;
	struct callback dns_servers_changed; /* only after files_watch() */
};

/* Returns with the first reading in the store. A path that does not exist is an error. */
MUST_CHECK int files_open(struct files **files, struct event_base *loop, const string_vector *paths,
			  const struct files_options *options, struct error *error);
void files_close(struct files *files);

/* Starts following changes. */
void files_watch(struct files *files);

/* An array with each file's path, state and problems. */
json_object *files_status(const struct files *files);
/* The ready endpoints of the cluster's DNS, as far as the files have them. */
const endpoint_vector *files_dns_servers(const struct files *files);
size_t files_refusal_count(const struct files *files);
