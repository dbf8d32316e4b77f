/* Reads all of Contrail's config API at intervals. Only a whole poll counts. */
#pragma once

#include "sources/vdns/model/model.h"
#include "sources/vdns/source.h"

/* `origin` has the last-good copy. It gives up soon after `*is_stopping` turns true. */
MUST_CHECK int contrail_poll_open(struct vdns_source *source, const struct vdns_settings *settings,
				  const struct vdns_origin *origin, struct vdns_inbox *inbox,
				  const _Atomic bool *is_stopping, struct error *error);
