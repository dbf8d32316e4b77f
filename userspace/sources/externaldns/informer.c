#include "sources/externaldns/informer.h"

#include "lib/base/log.h"
#include "lib/kube/call.h"
#include "lib/kube/paths.h"
#include "lib/kube/selector.h"

struct informer {
	struct informers *informers;
	struct source_kind kind;
	struct watch *watch;
	struct quota_watch *quota;
	bool was_missing; /* its CRD, and the log has said so */

	/* The usual plural is tried first. Only the server can tell another. */
	struct kube_call discovery;
	char *plural; /* the kind points at it */
	bool is_plural_stated, plural_is_new, plural_is_sure;
};

/* What is kept of an object. */
struct item {
	char *label;
	struct resource *resource;    /* until the registry has it */
	struct subscriber subscriber; /* in its place, if the targets need related objects */
};

static int decode(const struct reflector_reader *reader, json_object *json, void **value,
		  struct error *error UNUSED)
{
	const struct informer *informer = reader->context;
	struct source_object object = { informer->informers->options, &informer->kind,
					.json = json };
	struct item item = { 0 };

	if (!selector_matches(object.options->annotation_selector,
			      json_at(json, "metadata", "annotations")) ||
	    json_at(json, "metadata", "labels", STAGED_LABEL))
		return 0;
	item.resource = object.kind->decode(&object);
	if (!object.needs && !object.kind->has_status && !item.resource->candidates.count &&
	    !item.resource->diagnostics.count) {
		resource_free(item.resource);
		return 0;
	}
	item.label = xstrdup(item.resource->label);
	if (object.needs) {
		resource_free(item.resource);
		item.resource = NULL;
		item.subscriber.object = object;
		json_object_get(json);
	}
	*value = xmemdup(&item, sizeof(item));
	return 0;
}

static void release(void *value)
{
	struct item *item = value;

	subscriber_clear(&item->subscriber);
	resource_free(item->resource);
	free(item->label);
	free(item);
}

/* A subscriber's records are weighed when they are made. Until then the former ones stay. */
static struct weight weigh(void *value, struct quota_ticket *ticket)
{
	struct item *item = value;

	if (item->resource)
		return resource_weigh(item->resource);
	item->subscriber.ticket = ticket;
	return (struct weight){ .kept = json_footprint(item->subscriber.object.json),
				.keeps_former = true };
}

static void *stand_in(const struct reflector_reader *reader, const void *value, const char *why)
{
	const struct informer *informer = reader->context;
	const struct item *refused = value;
	struct resource *bare =
		refused->subscriber.object.needs ? resource_new(&refused->subscriber.object) : NULL;
	const struct resource *resource = bare ? bare : refused->resource;
	struct item *item = xzalloc(sizeof(*item));

	item->label = xstrdup(refused->label);
	item->resource = resource_stand_in(
		resource ? resource : registry_find(informer->informers->registry, item->label),
		why);
	resource_free(bare);
	related_watcher_add_stand_in(&informer->informers->related, &item->subscriber,
				     &refused->subscriber);
	return item;
}

static void on_changed(void *context, void *former, void *value)
{
	const struct informer *informer = context;
	struct informers *informers = informer->informers;
	struct item *item = value;

	if (!item) {
		registry_remove(informers->registry, ((struct item *)former)->label);
	} else if (item->subscriber.object.needs) {
		related_watcher_add(&informers->related, &item->subscriber);
	} else {
		registry_put(informers->registry, item->resource);
		item->resource = NULL;
	}
	/* A list does not tell which came first. */
	if (informers->is_live && watch_report(informer->watch).state == WATCH_WATCHING)
		registry_reconcile(informers->registry);
	informers->changed.call(informers->changed.context);
}

static bool is_absent(const struct informer *informer)
{
	return informer->watch && watch_report(informer->watch).state == WATCH_ABSENT;
}

static void on_discovered(void *context, json_object *list, const struct kube_outcome *outcome)
{
	struct informer *informer = context;
	const struct informers *informers = informer->informers;
	const char *plural = discovered_plural(list, informer->kind.kind);

	if (plural && strcmp(plural, informer->plural) != 0) {
		free(informer->plural);
		informer->kind.plural = informer->plural = xstrdup(plural);
		informer->plural_is_new = true;
	}
	informer->plural_is_sure |= list || outcome->status == HTTP_STATUS_NOT_FOUND ||
				    outcome->status == HTTP_STATUS_FORBIDDEN;
	informers->changed.call(informers->changed.context);
}

static void on_state_changed(void *context)
{
	struct informer *informer = context;
	const struct informers *informers = informer->informers;

	quota_follow_path(informer->quota, watch_path(informer->watch));
	if (is_absent(informer) && !informer->is_plural_stated && !informer->discovery.request) {
		AUTO_FREE char *path = version_path(informer->kind.api_version);

		kube_call(&informer->discovery, informers->watches.client, "GET", path, NULL,
			  on_discovered, informer);
	}
	informers->changed.call(informers->changed.context);
}

static void start_watch(struct informer *informer)
{
	static const char *const unused_keys[] = { "managedFields", NULL };
	static const struct quota_kind quota_kind = { QUOTA_SOURCE, weigh, stand_in };
	struct informers *informers = informer->informers;
	AUTO_FREE char *path = collection_path(informer->kind.api_version,
					       informers->options->namespace, informer->plural);
	AUTO_FREE char *name = xformat("source %s", informer->kind.name);
	struct watch_options options = { .name = name,
					 .path = path,
					 .label_selector = informers->options->label_filter,
					 .may_be_absent = informer->kind.is_custom,
					 .is_expected = true,
					 .older_versions = informer->kind.older_versions,
					 .unused_keys = unused_keys,
					 .reader = { decode, release, .context = informer },
					 .listener = { on_changed, on_state_changed, informer } };

	informer->quota = quota_apply(informers->quota, &quota_kind, &options);
	informer->watch = watch_set_add(&informers->watches, &options);
}

static void stop_watch(struct informer *informer)
{
	watch_set_remove(&informer->informers->watches, informer->watch);
	free(informer->quota);
}

void informers_start(struct informers *informers, struct kube_client *client)
{
	watch_set_init(&informers->watches, client);
	informers->related = (struct related_watcher){ informers->options, informers->registry,
						       &informers->watches, informers->quota,
						       .changed = informers->changed };
	list_init(&informers->related.all);
	list_init(&informers->related.stale);
	list_init(&informers->related.caches);
	for (size_t i = 0; source_kinds[i].name; i++) {
		struct source_kind kind =
			source_kind_configure(&source_kinds[i], informers->options);
		bool is_stated = kind.plural;
		char *plural;

		if (!(informers->options->sources & (1U << i)))
			continue;
		kind.plural = plural = kind.plural ? xstrdup(kind.plural) : usual_plural(kind.kind);
		vector_push(&informers->all, (struct informer){ informers, kind, .plural = plural,
								.is_plural_stated = is_stated,
								.plural_is_sure = is_stated });
	}
	vector_for_each (informer, &informers->all)
		start_watch(informer);
}

void informers_free(struct informers *informers)
{
	vector_for_each (informer, &informers->all) {
		kube_call_cancel(&informer->discovery);
		stop_watch(informer);
		free(informer->plural);
	}
	vector_free(&informers->all);
	related_watcher_review(&informers->related);
	watch_set_free(&informers->watches);
}

static void log_missing_crd(struct informer *informer)
{
	bool is_missing = is_absent(informer) && informer->plural_is_sure;

	if (is_missing && !informer->was_missing)
		log_warning("--source %s gives no names: the cluster has no CRD for %s. It is read "
			    "once that is installed",
			    informer->kind.name, informer->kind.kind);
	informer->was_missing = is_missing;
}

bool informers_review(struct informers *informers)
{
	bool plurals_are_sure = true;

	vector_for_each (informer, &informers->all) {
		if (informer->plural_is_new && is_absent(informer)) {
			stop_watch(informer);
			start_watch(informer);
		}
		informer->plural_is_new = false;
		log_missing_crd(informer);
		plurals_are_sure &= informer->plural_is_sure || !is_absent(informer);
	}
	related_watcher_review(&informers->related);
	return watch_set_has_synced(&informers->watches) && plurals_are_sure;
}
