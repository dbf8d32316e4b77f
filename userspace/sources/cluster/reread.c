#include "sources/cluster/reread.h"

#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/paths.h"
#include "lib/kube/stream_decoder.h"

#define PAUSE_MS 50
#define TIMEOUT_MS 30000
/* A namespace also waits for as long as its reply would have taken at 1 MiB a second. */
#define BYTES_PER_MS 1024

struct rereader {
	struct kube_client *client;
	reread_fn *found;
	struct list waiting; /* queues */
	struct event *timer;

	struct kube_request *request;
	struct reread_queue *queue; /* whose it is; NULL once that is cleared */
	struct hashmap asked;
	struct stream_decoder decoder;
	size_t bytes;
};

static void read_soon(struct rereader *rereader)
{
	if (!rereader->request)
		evtimer_add(rereader->timer, AFTER_MS(jittered(PAUSE_MS)));
}

void reread_want(struct reread *reread)
{
	struct reread_queue *queue = reread->queue;

	if (!reread->of_wanted.next)
		list_append(&queue->wanted, &reread->of_wanted);
	if (queue->of_waiting.next)
		return;
	list_append(&queue->rereader->waiting, &queue->of_waiting);
	read_soon(queue->rereader);
}

void reread_cancel(struct reread *reread)
{
	list_remove(&reread->of_wanted);
	if (reread->is_asked)
		hashmap_remove(&reread->queue->rereader->asked, &reread->member);
	reread->is_asked = false;
}

static struct reread *find_asked(const struct rereader *rereader, json_object *object)
{
	const char *name = json_text_at(object, "metadata", "name");
	const char *version = json_text_at(object, "metadata", "resourceVersion");

	hashmap_for_each_match (struct reread, reread, &rereader->asked, hash_text(name, 0)) {
		if (text_equal(reread->name, name) && text_equal(reread->version, version))
			return reread;
	}
	return NULL;
}

static void on_item(void *context, json_object *object, const char *fault)
{
	struct rereader *rereader = context;
	struct reread *reread;

	/* Two watches may both have it. */
	while (!fault && (reread = find_asked(rereader, object))) {
		reread_cancel(reread);
		rereader->found(reread, object);
	}
}

static void on_received(void *context, const char *bytes, size_t size)
{
	struct rereader *rereader = context;

	rereader->bytes += size;
	stream_decoder_feed(&rereader->decoder, bytes, size);
}

static void on_done(void *context, const struct kube_outcome *outcome)
{
	struct rereader *rereader = context;
	struct reread_queue *queue = rereader->queue;
	AUTO_PUT json_object *envelope =
		outcome->succeeded ? stream_decoder_envelope(&rereader->decoder) : NULL;
	bool is_whole = json_get(envelope, "metadata");

	rereader->request = NULL;
	rereader->queue = NULL;
	stream_decoder_reset(&rereader->decoder);
	read_soon(rereader);
	if (!queue)
		return;
	if (!is_whole)
		log_warning("cannot read again the objects that did not fit in the memory of "
			    "namespace %s: %s",
			    queue->namespace,
			    outcome->succeeded ? "the reply is not a whole list"
					       : outcome->error.text);
	hashmap_for_each (struct reread, reread, &rereader->asked) {
		reread_cancel(reread);
		if (!is_whole)
			reread_want(reread);
	}
	backoff_next_ms(&queue->backoff, clock_now_ms(),
			outcome->retry_after_seconds * 1000 +
				(uint32_t)(rereader->bytes / BYTES_PER_MS));
}

/* The versions of one kind are decimal numbers. */
static bool is_newer(const char *version, const char *other)
{
	size_t length = strlen(version), other_length = strlen(other);

	return length != other_length ? length > other_length : strcmp(version, other) > 0;
}

/* As a list, which needs no other right than the watch, and comes from the server's cache. */
static void ask(struct rereader *rereader, struct reread_queue *queue)
{
	static const struct kube_handlers handlers = { NULL, on_received, on_done };
	const struct reread *first = container_of(queue->wanted.next, struct reread, of_wanted);
	AUTO_FREE char *namespace = NULL, *path = NULL, *selector = NULL;
	AUTO_FREE char *whole = path_without_namespace(*first->path, &namespace);
	const char *plural = strrchr(whole, '/'), *newest = first->version;

	list_for_each (member, &queue->wanted) {
		struct reread *reread = container_of(member, struct reread, of_wanted);

		if (strcmp(*reread->path, *first->path) != 0)
			continue;
		reread->is_asked = true;
		hashmap_insert(&rereader->asked, &reread->member, hash_text(reread->name, 0));
		if (is_newer(reread->version, newest))
			newest = reread->version;
	}
	if (rereader->asked.count == 1)
		selector = xformat("metadata.name=%s", first->name);
	path = xformat("%.*s/namespaces/%s%s?resourceVersionMatch=NotOlderThan",
		       (int)(plural - whole), whole, queue->namespace, plural);
	path_add_parameter(&path, "resourceVersion", newest);
	path_add_parameter(&path, "fieldSelector", selector);
	rereader->queue = queue;
	rereader->bytes = 0;
	rereader->request =
		kube_send(rereader->client, "GET", path, NULL, TIMEOUT_MS, &handlers, rereader);
}

static void read_next(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct rereader *rereader = context;
	uint64_t now_ms = clock_now_ms(), next_ms = UINT64_MAX;

	list_for_each (member, &rereader->waiting) {
		struct reread_queue *queue = container_of(member, struct reread_queue, of_waiting);

		if (queue->backoff.retried_ms > now_ms) {
			next_ms = MIN(next_ms, queue->backoff.retried_ms);
			continue;
		}
		list_remove(member);
		if (!list_is_empty(&queue->wanted)) {
			list_append(&rereader->waiting, member);
			ask(rereader, queue);
			return;
		}
	}
	if (next_ms != UINT64_MAX)
		evtimer_add(rereader->timer, AFTER_MS(next_ms - now_ms));
}

void reread_queue_init(struct reread_queue *queue, struct rereader *rereader, const char *namespace)
{
	*queue = (struct reread_queue){ .rereader = rereader, .namespace = namespace };
	list_init(&queue->wanted);
}

void reread_queue_clear(struct reread_queue *queue)
{
	list_remove(&queue->of_waiting);
	if (queue->rereader->queue == queue)
		queue->rereader->queue = NULL;
}

struct rereader *rereader_new(struct kube_client *client, reread_fn *found)
{
	static const char *const unused_keys[] = { "managedFields", NULL };
	struct rereader *rereader = xzalloc(sizeof(*rereader));

	rereader->client = client;
	rereader->found = found;
	rereader->timer = must(evtimer_new(kube_client_loop(client), read_next, rereader));
	rereader->decoder = (struct stream_decoder){
		.is_list = true, .unused_keys = unused_keys, .visit = on_item, .context = rereader
	};
	list_init(&rereader->waiting);
	return rereader;
}

void rereader_free(struct rereader *rereader)
{
	kube_cancel(rereader->request);
	stream_decoder_reset(&rereader->decoder);
	event_free(rereader->timer);
	hashmap_free(&rereader->asked);
	free(rereader);
}
