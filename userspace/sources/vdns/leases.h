/* Follows the files and folders of --leases. */
#pragma once

#include "sources/vdns/model/lease_file.h"
#include "sources/vdns/model/model.h"

/* A file, or a folder in which none was found. */
struct lease_source {
	char *path;
	dhcp_leases leases; /* the last that could be read */
	char *error;        /* NULL if they are what it has now */
	bool is_failing;    /* twice in a row, so it was not just being written */
};

typedef VECTOR(struct lease_source) lease_sources;

struct leases {
	lease_sources sources;               /* by path */
	uint64_t digest, unconfirmed_digest; /* 0 until they are read */
};

/* Gives them to the model if they have changed, and returns whether they have. */
bool leases_read(struct leases *leases, const string_vector *paths, struct vdns_model *model);
/* A row for each source. */
NEVER_NULL json_object *leases_describe(const struct leases *leases);
void leases_free(struct leases *leases);
