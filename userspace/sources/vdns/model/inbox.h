/* Objects on their way to the model, from any thread. */
#pragma once

#include <pthread.h>

#include "lib/base/mailbox.h"
#include "sources/vdns/model/object.h"

struct vdns_batch {
	enum {
		BATCH_ALL,    /* all that the origin has */
		BATCH_ONE,    /* all that it has of one ID */
		BATCH_SYNCED, /* it has listed all, so its restored objects can go */
		BATCH_STALE,  /* its source is cut off, so it is syncing again */
	} type;
	char *origin, *id;
	vdns_objects objects;
};

typedef VECTOR(struct vdns_batch) vdns_batches;

/* Takes the objects. `id` is only for BATCH_ONE. */
void vdns_batches_add(vdns_batches *batches, int type, const char *origin, const char *id,
		      vdns_objects *objects);
void vdns_batches_free(vdns_batches *batches);

struct vdns_inbox {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	vdns_batches batches;
	struct mailbox *mailbox;
	struct callback arrived;
};

/* `arrived` is called in the loop when the inbox is no longer empty. */
void vdns_inbox_init(struct vdns_inbox *inbox, struct event_base *loop, struct callback arrived);
void vdns_inbox_free(struct vdns_inbox *inbox);

/* Takes the batches, which take effect together. */
void vdns_inbox_post(struct vdns_inbox *inbox, vdns_batches *batches);
/* Waits up to `ms` for any. */
vdns_batches vdns_inbox_take(struct vdns_inbox *inbox, unsigned ms);
bool vdns_inbox_is_empty(struct vdns_inbox *inbox);
