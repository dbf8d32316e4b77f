/* Follows libvirt's domains, networks and leases, in a thread of its own. */
#pragma once

#include "sources/vdns/model/model.h"
#include "sources/vdns/source.h"

/* It fails only if libvirt's library cannot be loaded. It connects once it is started. */
MUST_CHECK int libvirt_source_open(struct vdns_source *source, const char *uri,
				   struct vdns_inbox *inbox, struct error *error);
/* For a caller that has seen the host's links change. */
void libvirt_source_refresh(const struct vdns_source *source);
MUST_CHECK int libvirt_check_uri(const char *uri, struct error *error);
