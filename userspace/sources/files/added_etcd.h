/* A key in etcd for each added name, records/NAME, which every host watches. */
#pragma once

#include "lib/config/setting.h"
#include "sources/etcd/component.h"
#include "sources/files/added_storage.h"

/*
 * Returns with its last copy in the store. While it is not up to date, no name in `zones` is
 * denied. The client must be stopped before it is closed.
 */
NEVER_NULL struct added_storage *added_etcd_open(struct env *env, struct etcd_client *client,
						 const zone_names *zones);
