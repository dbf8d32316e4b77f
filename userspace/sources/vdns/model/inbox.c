#include "sources/vdns/model/inbox.h"

#include "lib/base/clock.h"

void vdns_batches_add(vdns_batches *batches, int type, const char *origin, const char *id,
		      vdns_objects *objects)
{
	vector_push(batches, (struct vdns_batch){ type, xstrdup(origin), id ? xstrdup(id) : NULL,
						  *objects });
	*objects = (vdns_objects){ 0 };
}

void vdns_batches_free(vdns_batches *batches)
{
	vector_for_each (batch, batches) {
		free(batch->origin);
		free(batch->id);
		vdns_objects_free(&batch->objects);
	}
	vector_free(batches);
}

void vdns_inbox_init(struct vdns_inbox *inbox, struct event_base *loop, struct callback arrived)
{
	*inbox = (struct vdns_inbox){ .mailbox = mailbox_new(loop), .arrived = arrived };
	pthread_mutex_init(&inbox->lock, NULL);
	pthread_cond_init(&inbox->filled, NULL);
}

void vdns_inbox_free(struct vdns_inbox *inbox)
{
	vdns_batches_free(&inbox->batches);
	mailbox_free(inbox->mailbox);
}

void vdns_inbox_post(struct vdns_inbox *inbox, vdns_batches *batches)
{
	pthread_mutex_lock(&inbox->lock);
	if (batches->count && !inbox->batches.count)
		mailbox_post(inbox->mailbox, inbox->arrived.call, inbox->arrived.context);
	vector_for_each (batch, batches)
		vector_push(&inbox->batches, *batch);
	pthread_cond_signal(&inbox->filled);
	pthread_mutex_unlock(&inbox->lock);
	vector_free(batches);
}

vdns_batches vdns_inbox_take(struct vdns_inbox *inbox, unsigned ms)
{
	uint64_t until = clock_now_ns() + ms * NS_PER_MS;
	struct timespec deadline = { (time_t)(until / NS_PER_MS / 1000),
				     (long)(until % (1000 * NS_PER_MS)) };
	vdns_batches batches;

	pthread_mutex_lock(&inbox->lock);
	while (ms && !inbox->batches.count &&
	       !pthread_cond_clockwait(&inbox->filled, &inbox->lock, CLOCK_MONOTONIC, &deadline))
		continue;
	batches = inbox->batches;
	inbox->batches = (vdns_batches){ 0 };
	pthread_mutex_unlock(&inbox->lock);
	return batches;
}

bool vdns_inbox_is_empty(struct vdns_inbox *inbox)
{
	bool is_empty;

	pthread_mutex_lock(&inbox->lock);
	is_empty = !inbox->batches.count;
	pthread_mutex_unlock(&inbox->lock);
	return is_empty;
}
