/*
 * A VM is bound to the first link that has its `dev` for a name, and never to another: the next tap
 * of that name is likely another tenant's. A link is known by the boot, its index and its MAC.
 */
#pragma once

#include "sources/vdns/vm_links.h"

typedef VECTOR(struct binding) binding_vector;

struct bindings {
	binding_vector entries; /* sorted by key */
	char *path, *boot;      /* with no path they are not saved */
	uint64_t saved_digest;
	bool are_lost, have_generations;
	uint32_t overruns; /* the host's, when the generations were taken */
};

/* With a NULL `folder` there are none to load, and none are saved. */
void bindings_load(struct bindings *bindings, const char *folder);
/* A VM that is bound stays this host's when the host's name changes. Before any VM is added. */
void bindings_note_former_names(const struct bindings *bindings, struct vdns_model *model);
/*
 * Finds the link of each of this host's VMs, in a resolved model, and leaves it resolved. Returns
 * whether any VM needs a link.
 */
bool bindings_update(struct bindings *bindings, struct vdns_model *model, const struct host *host,
		     vm_links *links);
void bindings_free(struct bindings *bindings);
