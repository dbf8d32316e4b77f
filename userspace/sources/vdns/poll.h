/* A source that is read whole at intervals, in a thread of its own. Only a whole poll counts. */
#pragma once

#include "sources/vdns/model/inbox.h"
#include "sources/vdns/source.h"

#define POLL_REQUEST_SECONDS 60

struct vdns_poller {
	const char *origin;
	unsigned seconds;
	/* Sets `*digest`, and adds the objects unless that leaves it the same. It starts as 0. */
	int (*read)(void *context, uint64_t *digest, vdns_objects *objects, struct error *error);
	void (*close)(void *context);
	void *context;
};

struct vdns_source vdns_poll_open(const struct vdns_poller *poller, struct vdns_inbox *inbox,
				  const _Atomic bool *is_stopping);
