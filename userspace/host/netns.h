/* Finding other network namespaces, and looking into them. All of it blocks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "host/host.h"

struct netns_identity {
	uint64_t cookie; /* unique until the next boot */
	uint64_t inode;  /* finds it again, but is reused */
};

struct netns_identity netns_identify(void);

/* Moves the calling thread into the namespace. Returns -ENOENT if it cannot be found. */
MUST_CHECK int netns_enter(const struct netns_identity *identity);

/* A veth drops the frames that native XDP sends back, unless its peer has GRO or XDP on. */
MUST_CHECK int veth_check_peer(const struct host_link *veth, struct error *error);
