/* Keeps Services' addresses on marked lines of a hosts file, for programs on the node itself. */
#pragma once

#include "core/env.h"

#define HOSTS_SERVICE_DEFAULT "image-registry.openshift-image-registry.svc"

struct hosts_file {
	char *path;
	string_vector services; /* each less the cluster domain */

	struct env *env;
	struct timer timer;
	uint64_t checked_ms;
	struct error failure; /* empty unless the last write failed */

	/* The worker's, during a job: */
	byte_vector lines; /* each wanted one, with no marker */
	byte_vector left;  /* the lines with OpenShift's marker, as we last left them */
	bool has_left, had_text;
	bool is_shared; /* OpenShift's node resolver writes it too */
	struct error error;
	int err;
};

void hosts_file_start(struct hosts_file *hosts, struct env *env);
void hosts_file_free(struct hosts_file *hosts);
