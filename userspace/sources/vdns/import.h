/* `etcd import`, for virtual DNS. */
#pragma once

#include "sources/vdns/storage.h"

/*
 * Moves the objects of one storage to another, which has transactions and has caught up. One that
 * is there already is only removed. After a failure, or -EAGAIN, it can be run again.
 */
MUST_CHECK int vdns_import(struct vdns_model *model, const struct vdns_storage *from,
			   const struct vdns_storage *to, uint64_t *moved, string_vector *warnings,
			   struct error *error);
