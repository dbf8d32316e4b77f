/* Elects one process at a time, by a coordination.k8s.io Lease. */
#pragma once

#include "kube/call.h"

struct lease;

NEVER_NULL struct lease *lease_start(struct kube_client *client, const char *namespace,
				     const char *name, unsigned seconds);
void lease_free(struct lease *lease);

/* From any thread. It turns false well before anyone else may take over. */
bool lease_is_held(const struct lease *lease);
