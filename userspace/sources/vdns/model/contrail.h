/* The replies of Contrail's config API. */
#pragma once

#include "sources/vdns/model/object.h"

#define CONTRAIL_ORIGIN "contrail"
#define CONTRAIL_FILES_ORIGIN "contrail's saved replies"
#define CONTRAIL_MEMORY_MAX (1 << 30)

/* Those that are read. It ends with NULL. */
extern const char *const contrail_types[];

/* Whether a reply has its list under this key. That list may be packed. */
bool contrail_is_list(const char *key);

/*
 * Adds what is read of a reply's objects to `found`, by type and UUID, and their bytes to
 * `*memory`. It stops short once that is past CONTRAIL_MEMORY_MAX. Returns false if it is no such
 * reply.
 */
bool contrail_collect(json_object *reply, json_object *found, size_t *memory);
void contrail_merge(json_object *found, json_object *more);

/* By UUID. */
NEVER_NULL json_object *contrail_vms(json_object *found);

/*
 * Joins them, since a VM is spread over three types. `servers` may be NULL, or give VMs a
 * "hostname" and "running", by UUID. `restored` is the like by interface, for those that it lacks.
 */
void contrail_decode(json_object *found, json_object *servers, json_object *restored,
		     vdns_objects *objects);
