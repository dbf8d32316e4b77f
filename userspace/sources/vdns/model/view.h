/* The records of one view: a server's, or an IPAM's in default mode. */
#pragma once

#include "core/store/changeset.h"
#include "sources/vdns/model/model.h"

#define SERVER_LABEL "wiredns-ns"

struct view_job {
	const struct vdns_model *model;
	const struct vdns_object *owner;
	const vdns_objects *link_local; /* the services, by age */
	char *label;
	bool is_for_outside;
	bool is_complete; /* so it may give negative answers */

	struct changeset *records;
	struct changeset *zones; /* their SOA and NS records, which yield to any other */
};

/* Makes the two changesets. Several jobs may run at once. */
void view_build(struct view_job *job);

/* For one that is in a server's view. It is relative to the domain. */
NEVER_NULL char *floating_ip_name(const struct vdns_object *floating);
/* Whether the name is in one of its reverse zones. */
bool network_has_reverse_name(const struct vdns_object *network, const uint8_t *name);
