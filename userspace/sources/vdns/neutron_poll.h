/* Reads all of Neutron's networks and ports at intervals. */
#pragma once

#include "sources/vdns/model/model.h"
#include "sources/vdns/source.h"

MUST_CHECK int neutron_poll_open(struct vdns_source *source, const struct vdns_settings *settings,
				 struct vdns_inbox *inbox, const _Atomic bool *is_stopping,
				 struct error *error);
