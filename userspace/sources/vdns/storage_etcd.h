/* A key in etcd for each object, vdns/KIND/NAME, which every host watches. */
#pragma once

#include "sources/etcd/component.h"
#include "sources/vdns/storage.h"

/* The client must be stopped before it is closed. */
struct vdns_storage etcd_storage_open(struct vdns_origin *origin, struct vdns_inbox *inbox,
				      struct etcd_client *client);
