/* --etcd: the one client, to which added records and virtual DNS listen. */
#pragma once

#include "core/env.h"
#include "lib/etcd/client.h"

#define ETCD_ORIGIN "etcd"
/* Where a write may be split, it stays well below the 1.5 MiB that etcd takes by default. */
#define ETCD_BATCH_BYTES (512 << 10)

extern const struct component etcd_component;

/* NULL without --etcd, and for a report. */
struct etcd_client *etcd_of(const struct env *env);

/* The rest of a key that is in that folder, or NULL. */
static inline const char *key_within(const char *key, const char *folder)
{
	return strncmp(key, folder, strlen(folder)) != 0 ? NULL : key + strlen(folder);
}
