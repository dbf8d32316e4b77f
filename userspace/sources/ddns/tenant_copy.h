/* Fills a draft from the virtual DNS model, in the model's thread. */
#pragma once

#include "sources/ddns/draft.h"
#include "sources/vdns/edit.h"

struct tenant_copy {
	const struct edit *edit;
	struct draft *draft;
	const struct vdns_object *server;
	const struct vdns_object *vm; /* that registers a name; NULL if the update is signed */

	vdns_objects leftovers; /* stored records that are not served, and may go with any change */
	size_t registered;      /* the VM's other records */
};

/* The caller frees `leftovers` either way. */
MUST_CHECK int tenant_copy_fill(struct tenant_copy *copy);
