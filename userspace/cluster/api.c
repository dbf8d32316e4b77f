#include "cluster/api.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/mailbox.h"
#include "base/thread.h"
#include "cluster/collections.h"

struct api_source {
	struct api_source_options options;
	struct mailbox *inbox;
	char *server;
	bool has_synced, knows_dns_servers;
	endpoint_vector dns_servers;

	/* One at a time, from the thread to the loop. Meanwhile changes gather in the catalog. */
	struct {
		struct update *update;
		endpoint_vector dns_servers;
		bool knows_dns_servers;
	} delivery;

	/* The thread's: */
	pthread_t thread;
	struct event_base *thread_loop;
	struct mailbox *thread_inbox;
	struct event *flush;
	struct kube_client *client;
	struct catalog *catalog;
	collection_vector collections;
	bool is_delivering, flush_is_due;
};

static void request_flush(void *context)
{
	struct api_source *source = context;

	source->flush_is_due = true;
	if (!source->is_delivering)
		event_active(source->flush, 0, 0);
}

static void on_object_changed(void *context, void *former, void *object)
{
	catalog_replace(((struct api_source *)context)->catalog, former, object);
	request_flush(context);
}

static void on_acknowledged(void *context)
{
	struct api_source *source = context;

	source->is_delivering = false;
	if (source->flush_is_due)
		request_flush(source);
}

static void acknowledge(struct api_source *source)
{
	mailbox_post(source->thread_inbox, on_acknowledged, source);
}

static void on_applied(void *context)
{
	struct api_source *source = context;

	acknowledge(source);
	if (source->has_synced)
		return;
	source->has_synced = true;
	log_info("synced with %s", source->server);
	source->options.changed.call(source->options.changed.context);
}

static void on_delivered(void *context)
{
	struct api_source *source = context;
	bool is_news = source->knows_dns_servers != source->delivery.knows_dns_servers ||
		       !endpoints_equal(&source->dns_servers, &source->delivery.dns_servers);

	vector_free(&source->dns_servers);
	source->dns_servers = source->delivery.dns_servers;
	source->knows_dns_servers = source->delivery.knows_dns_servers;
	if (is_news)
		source->options.changed.call(source->options.changed.context);
	if (source->delivery.update)
		updater_submit(source->options.updater, source->delivery.update, on_applied,
			       source);
	else
		acknowledge(source);
}

static void on_flush(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct api_source *source = context;
	bool has_synced = true, slices_are_current = true;

	vector_for_each (collection, &source->collections) {
		has_synced &= watch_has_synced(collection->watch);
		slices_are_current &=
			collection->kind != KIND_SLICE || watch_is_current(collection->watch);
	}
	memset(&source->delivery, 0, sizeof(source->delivery));
	if (has_synced)
		catalog_flush(source->catalog, slices_are_current, &source->delivery.update);
	catalog_dns_servers(source->catalog, &source->delivery.dns_servers);
	source->delivery.knows_dns_servers = has_synced || source->delivery.dns_servers.count;
	source->flush_is_due = false;
	source->is_delivering = true;
	mailbox_post(source->inbox, on_delivered, source);
}

static void *run(void *context)
{
	event_base_dispatch(((struct api_source *)context)->thread_loop);
	return NULL;
}

int api_source_open(struct api_source **out, struct event_base *loop,
		    const struct api_source_options *options, struct error *error)
{
	struct event_base *thread_loop = must(event_base_new());
	struct api_source *source;
	struct kube_client *client;
	struct update *update;

	if (kube_client_open(&client, thread_loop, options->origin, options->silence_ms, error)) {
		event_base_free(thread_loop);
		return -EINVAL;
	}
	*out = source = xzalloc(sizeof(*source));
	source->options = *options;
	source->inbox = mailbox_new(loop);
	source->server = xstrdup(kube_client_server(client));
	source->thread_loop = thread_loop;
	source->thread_inbox = mailbox_new(thread_loop);
	source->flush = must(event_new(thread_loop, -1, 0, on_flush, source));
	source->client = client;
	source->catalog = catalog_new(options->cluster, ZONE_KEPT_ALWAYS);
	collections_start(&source->collections, client, options->cluster,
			  &(struct watch_listener){ on_object_changed, request_flush, source });

	update = update_new();
	update_replace_object(update, CLUSTER_ZONE_ORIGIN,
			      cluster_unsynced_draft(options->cluster));
	updater_submit(options->updater, update, NULL, NULL);
	source->thread = thread_start(run, source, "kubernetes");
	return 0;
}

static void stop(void *thread_loop)
{
	event_base_loopbreak(thread_loop);
}

static void ignore(void *context UNUSED)
{
}

void api_source_close(struct api_source *source)
{
	if (!source)
		return;
	mailbox_post(source->thread_inbox, stop, source->thread_loop);
	pthread_join(source->thread, NULL);
	source->options.changed.call = ignore;
	mailbox_drain(source->inbox);
	updater_drain(source->options.updater);

	collections_free(&source->collections);
	catalog_free(source->catalog);
	kube_client_close(source->client);
	event_free(source->flush);
	mailbox_free(source->thread_inbox);
	event_base_free(source->thread_loop);
	mailbox_free(source->inbox);
	vector_free(&source->dns_servers);
	free(source->server);
	free(source);
}

bool api_source_has_synced(const struct api_source *source)
{
	return source->has_synced;
}

const endpoint_vector *api_source_dns_servers(const struct api_source *source)
{
	return source->knows_dns_servers ? &source->dns_servers : NULL;
}

uint64_t api_source_age_ms(const struct api_source *source)
{
	uint64_t age = 0;

	vector_for_each (collection, &source->collections) {
		uint64_t since = watch_report(collection->watch).stale_since_ms;
		uint64_t own = since ? clock_now_ms() - since + 1 : 0;

		age = own > age ? own : age;
	}
	return age;
}

bool api_source_failure(const struct api_source *source, struct error *error)
{
	vector_for_each (collection, &source->collections) {
		*error = watch_report(collection->watch).error;
		if (*error->text) {
			error_prepend(error, "%s", collection->name);
			return true;
		}
	}
	return false;
}

json_object *api_source_status(const struct api_source *source)
{
	json_object *out = json_object_new_object(), *watches;
	uint64_t age_ms = api_source_age_ms(source);

	json_set_text(out, "server", source->server);
	json_set_text(out, "state", !source->has_synced ? "syncing" : age_ms ? "stale" : "current");
	json_object_object_add(out, "age_seconds",
			       source->has_synced ? json_object_new_uint64(age_ms / 1000) : NULL);
	watches = json_set_array(out, "watches");
	vector_for_each (collection, &source->collections)
		json_object_array_add(watches, watch_describe(collection->watch));
	return out;
}
