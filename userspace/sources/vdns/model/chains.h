/* Next servers and delegations. Queries fail at a loop's newest server, and at its delegations. */
#pragma once

#include "sources/vdns/model/model.h"

/* Empty unless its `next` is all addresses. The caller frees the vector. */
sockaddr_vector vdns_next_addresses(const struct vdns_object *server);
/* Whether a tenant has pointed it at the host. */
bool vdns_next_is_refused(const struct vdns_model *model, const struct vdns_object *server);
void vdns_find_next(struct vdns_model *model, struct vdns_object *server);
/* For a record whose `parent` and `target` are set. */
void vdns_index_delegation(struct vdns_model *model, struct vdns_object *record,
			   const uint8_t *name);

/* These work on the queued objects, which are all that lead to a change. */
void vdns_cut_next_loops(struct vdns_model *model);
void vdns_cut_delegation_loops(struct vdns_model *model);
