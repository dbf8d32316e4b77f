/* What Nova knows of Contrail's VMs, which Contrail itself names only by their UUIDs. */
#pragma once

#include "lib/openstack/client.h"

/*
 * Replaces `*servers`, which is as contrail_decode() takes it, with one for the keys of `vms`.
 * A VM that Nova does not list keeps what it had, since Nova leaves out the cells that are down.
 * That holds after a failure too.
 */
MUST_CHECK int nova_read_servers(struct openstack *client, json_object *vms, json_object **servers,
				 struct error *error);
