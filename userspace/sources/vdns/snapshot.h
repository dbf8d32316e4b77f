/* What the answering loop knows of the virtual DNS model. */
#pragma once

#include "sources/vdns/vm_links.h"

struct named_view {
	char *name;
	uint32_t view;
	bool is_server;
};

struct vdns_snapshot {
	vm_links links;
	VECTOR(uint32_t) bridges;
	VECTOR(struct named_view) views;
	json_object *leases; /* for `status`. NULL: those of the last snapshot still hold */
	size_t counts[VDNS_KIND_COUNT];
	bool is_complete;                  /* every source has synced */
	bool has_devs;                     /* so the host's links matter */
	bool has_new_links, has_new_views; /* else those of the last snapshot still hold */
};

/* Sets all but `leases`, `links`, `has_devs` and `has_new_links`. `host` may be NULL if there are
 * no links.
 */
void vdns_snapshot_fill(struct vdns_snapshot *snapshot, const struct vdns_model *model,
			const struct host *host);
/* Takes what is new in `next`, and frees it. */
void vdns_snapshot_update(struct vdns_snapshot *snapshot, struct vdns_snapshot *next);
void vdns_snapshot_free(struct vdns_snapshot *snapshot);

/* A server's view, by as much of its name as tells it apart. */
MUST_CHECK int vdns_snapshot_find_view(void *snapshot, const char *name, uint32_t *view,
				       struct error *error);
/* Its server's or IPAM's name, or NULL. */
const char *vdns_snapshot_view_name(const struct vdns_snapshot *snapshot, uint32_t view);
