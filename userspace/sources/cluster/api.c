#include "sources/cluster/api.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "sources/cluster/dns_service.h"
#include "sources/cluster/weight.h"

#define API_ORIGIN "kubernetes"

/* A flush is followed by a pause this many times as long, so a busy Service cannot take a core. */
#define PAUSE_FACTOR 3
#define PAUSE_MS_MAX 50

#define HEADLESS "service.kubernetes.io/headless"
#define MANAGER "endpointslice.kubernetes.io/managed-by"
#define CONTROLLER "endpointslice-controller.k8s.io"
#define ORDINARY "!" HEADLESS "," MANAGER "=" CONTROLLER

static const char *const paths[KIND_COUNT] = {
	[KIND_NAMESPACE] = "/api/v1/namespaces",
	[KIND_SERVICE] = "/api/v1/services",
	[KIND_SLICE] = "/apis/discovery.k8s.io/v1/endpointslices",
};

/* Most of an object's bytes. */
static const char *const unused_keys[] = { "terminating", "targetRef",       "nodeName",
					   "zone",        "hints",           "managedFields",
					   "annotations", "ownerReferences", "selector",
					   NULL };

static int decode(const struct reflector_reader *reader, json_object *json, void **value,
		  struct error *error)
{
	enum cluster_kind kind = reader->kind;
	json_object *metadata = json_get(json, "metadata");
	const char *namespace = json_get_text(metadata, "namespace");
	AUTO_FREE char *label =
		xformat("%s %s%s%s", cluster_kinds[kind].kind, namespace ? namespace : "",
			namespace ? "/" : "", json_get_text(metadata, "name"));
	struct cluster_problem problem;
	struct cluster_object *object = cluster_object_decode(kind, json, label, &problem);

	if (*problem.error.text)
		*error = problem.error;
	if (object && object->is_refused) {
		cluster_object_free(object);
		return -EINVAL;
	}
	if (object)
		object->origin = API_ORIGIN;
	*value = object;
	return 0;
}

static void release(void *object)
{
	cluster_object_free(object);
}

void api_source_request_flush(void *context)
{
	struct api_source *source = context;
	uint64_t now = clock_now_ms();

	source->flush_is_due = true;
	if (source->is_delivering)
		return;
	if (now < source->pause_until_ms)
		evtimer_add(source->flush, AFTER_MS(source->pause_until_ms - now));
	else
		event_active(source->flush, 0, 0);
}

static void on_object_changed(void *context, void *former, void *object)
{
	service_index_replace(((struct api_source *)context)->service_index, former, object);
	api_source_request_flush(context);
}

static void on_acknowledged(void *context)
{
	struct api_source *source = context;

	source->is_delivering = false;
	if (source->flush_is_due)
		api_source_request_flush(source);
}

static void acknowledge(struct api_source *source)
{
	mailbox_post(source->thread->inbox, on_acknowledged, source);
}

static void on_applied(void *context)
{
	struct api_source *source = context;

	if (source->extension.applied)
		source->extension.applied(source->extension.context);
	acknowledge(source);
	if (source->has_synced)
		return;
	source->has_synced = true;
	log_info("synced with the API server at %s", source->thread->server);
	source->changed.call(source->changed.context);
}

static void on_delivered(void *context)
{
	struct api_source *source = context;
	bool has_changed = (source->dns_endpoints != NULL) != source->delivery.knows_dns_servers ||
			   !sockaddrs_equal(&source->dns_servers, &source->delivery.dns_servers);

	vector_free(&source->dns_servers);
	source->dns_servers = source->delivery.dns_servers;
	source->dns_endpoints = source->delivery.knows_dns_servers ? &source->dns_servers : NULL;
	if (has_changed)
		source->changed.call(source->changed.context);
	if (source->delivery.update)
		updater_submit(source->updater, source->delivery.update, on_applied, source);
	else
		acknowledge(source);
}

static void on_flush(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct api_source *source = context;
	const struct api_extension *extension = &source->extension;
	uint64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), pause_ms;
	bool has_synced, slices_are_current = true;

	evtimer_del(source->flush);
	source->flush_is_due = false;
	source->is_delivering = true;
	has_synced = !extension->prepare || extension->prepare(extension->context) ||
		     source->has_flushed;
	has_synced &= !source->is_held;

	vector_for_each (collection, &source->collections) {
		has_synced &= watch_has_synced(collection->watch);
		slices_are_current &=
			collection->kind != KIND_SLICE || watch_is_current(collection->watch);
	}
	memset(&source->delivery, 0, sizeof(source->delivery));
	if (has_synced)
		service_index_flush(source->service_index, slices_are_current,
				    &source->delivery.update);
	if (has_synced && extension->flush)
		extension->flush(extension->context, service_index_domain(source->service_index),
				 &source->delivery.update);
	source->has_flushed |= has_synced;
	service_index_dns_servers(source->service_index, &source->delivery.dns_servers);
	source->delivery.knows_dns_servers = has_synced || source->delivery.dns_servers.count;
	pause_ms = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns) / NS_PER_MS * PAUSE_FACTOR;
	source->pause_until_ms =
		clock_now_ms() + (pause_ms < PAUSE_MS_MAX ? pause_ms : PAUSE_MS_MAX);
	mailbox_post(source->thread->outbox, on_delivered, source);
}

static void submit_unsynced(const struct api_source *source, const uint8_t *domain)
{
	struct update *update = update_new();

	update_replace_object(update, CLUSTER_ZONE_ORIGIN, cluster_unsynced_changeset(domain));
	updater_submit(source->updater, update, NULL, NULL);
}

static void watch_kind(struct api_source *source, const char *name, enum cluster_kind kind,
		       const char *label_selector)
{
	struct watch_options options = { .name = name,
					 .path = paths[kind],
					 .label_selector = label_selector,
					 .unused_keys = unused_keys,
					 .reader = { decode, release, kind, NULL },
					 .listener = { on_object_changed, api_source_request_flush,
						       source } };
	struct collection collection = { .name = name, .kind = kind };

	if (kind != KIND_NAMESPACE)
		collection.quota =
			quota_apply(source->quota,
				    kind == KIND_SLICE ? &slice_quota : &service_quota, &options);
	collection.watch = watch_start(source->thread->client, &options);
	vector_push(&source->collections, collection);
}

static void watch_dns_slices(struct api_source *source, const struct cluster_options *options)
{
	AUTO_FREE char *names = xstrdup(""), *named = NULL, *labelled = NULL;

	vector_for_each (service, &options->dns_services) {
		AUTO_FREE char *former = names;

		names = xformat("%s%s%s", former, *former ? "," : "", service->name);
	}
	named = xformat(ORDINARY "," SERVICE_NAME_LABEL " in (%s)", names);
	/* The controller gives a slice its Service's labels. */
	labelled = xformat(ORDINARY "," DNS_SERVICE_SELECTOR "," SERVICE_NAME_LABEL " notin (%s)",
			   names);
	watch_kind(source, "DNS endpointslices", KIND_SLICE, named);
	if (options->finds_dns_by_label)
		watch_kind(source, "DNS endpointslices by label", KIND_SLICE, labelled);
}

/* Every node watches these, so they are as few as will do. */
static void start_watches(struct api_source *source, const struct cluster_options *options)
{
	watch_kind(source, "namespaces", KIND_NAMESPACE, NULL);
	watch_kind(source, "services", KIND_SERVICE, NULL);
	if (options->all_endpoints) {
		watch_kind(source, "endpointslices", KIND_SLICE, NULL);
		return;
	}
	/* No slice matches two. Only the controller reliably labels headless ones. */
	watch_kind(source, "headless endpointslices", KIND_SLICE, HEADLESS);
	watch_kind(source, "custom endpointslices", KIND_SLICE,
		   "!" HEADLESS "," MANAGER "!=" CONTROLLER);
	if (!options->dns_is_stated || options->needs_dns_endpoints)
		watch_dns_slices(source, options);
}

struct api_source *api_source_new(const struct cluster_options *options, struct kube_thread *thread,
				  struct updater *updater, struct callback changed)
{
	struct api_source *source = xzalloc(sizeof(*source));

	source->thread = thread;
	source->updater = updater;
	source->changed = changed;
	source->flush = must(event_new(thread->loop, -1, 0, on_flush, source));
	source->service_index = service_index_new(options, ZONE_KEPT_ALWAYS);
	source->quota = quota_new(thread->client, &options->memory);
	start_watches(source, options);
	submit_unsynced(source, options->domain);
	return source;
}

void api_source_extend(struct api_source *source, const struct api_extension *extension)
{
	source->extension = *extension;
}

struct new_domain {
	struct api_source *source;
	uint8_t name[DNS_NAME_MAX];
};

static void on_new_domain(void *context)
{
	struct new_domain *domain = context;

	service_index_set_domain(domain->source->service_index, domain->name);
	api_source_request_flush(domain->source);
	free(domain);
}

void api_source_set_domain(struct api_source *source, const uint8_t *name)
{
	struct new_domain *domain = xzalloc(sizeof(*domain));

	domain->source = source;
	name_copy(domain->name, name);
	submit_unsynced(source, name);
	mailbox_post(source->thread->inbox, on_new_domain, domain);
}

void api_source_free(struct api_source *source)
{
	if (!source)
		return;
	vector_for_each (collection, &source->collections) {
		watch_free(collection->watch);
		free(collection->quota);
	}
	quota_free(source->quota);
	vector_free(&source->collections);
	service_index_free(source->service_index);
	event_free(source->flush);
	vector_free(&source->dns_servers);
	free(source);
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
