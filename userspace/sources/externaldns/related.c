#include "sources/externaldns/related.h"

#include "core/store/footprint.h"
#include "lib/base/text.h"
#include "lib/kube/paths.h"
#include "sources/externaldns/text_tree.h"

#define TEXT_FOOTPRINT 48

const char *related_keep(struct related_object *object, const char *text)
{
	char *copy = text ? xstrdup(text) : NULL;

	vector_push(&object->texts, copy);
	return copy;
}

bool related_keep_flag(struct related_object *object, bool flag)
{
	return related_keep(object, flag ? "" : NULL);
}

void *related_new(json_object *json, size_t size)
{
	struct related_object *object = xzalloc(size);

	object->name = related_keep(object, json_text_at(json, "metadata", "name"));
	return object;
}

void related_free(void *object)
{
	json_object_put(((struct related_object *)object)->json);
	string_vector_free(&((struct related_object *)object)->texts);
	free(object);
}

static bool are_equal(const struct related_object *a, const struct related_object *b)
{
	bool is_same = a->texts.count == b->texts.count && json_object_equal(a->json, b->json);

	for (size_t i = 0; is_same && i < a->texts.count; i++)
		is_same = text_equal(a->texts.items[i], b->texts.items[i]);
	return is_same;
}

void related_replace(struct related_cache *cache, struct related_object *former,
		     struct related_object *object)
{
	if (object)
		list_append(former ? &former->member : &cache->objects, &object->member);
	if (former) {
		list_remove(&former->member);
		text_tree_remove(&cache->by_name, former);
	}
	if (object)
		text_tree_add(&cache->by_name, object);
}

const struct related_cache *related_cache(struct source_object *object,
					  const struct related_kind *kind)
{
	size_t i = 0;

	while (object->kind->related[i] != kind)
		i++;
	object->needs |= 1U << i;
	return object->related[i];
}

const void *related_find(struct source_object *object, const struct related_kind *kind,
			 const char *name)
{
	const struct related_cache *cache = related_cache(object, kind);

	return cache && name ? text_tree_find(&cache->by_name, name) : NULL;
}

static void mark_stale(struct related_watcher *watcher, struct subscriber *subscriber)
{
	list_remove(&subscriber->of_stale);
	list_append(&watcher->stale, &subscriber->of_stale);
	watcher->changed.call(watcher->changed.context);
}

static int decode(const struct reflector_reader *reader, json_object *json, void **value,
		  struct error *error UNUSED)
{
	const struct related_cache *cache = reader->context;

	*value = cache->kind->decode(cache->watcher->options, json);
	return 0;
}

static bool concerns(const struct related_cache *cache, const struct related_object *object,
		     const struct source_object *subscriber)
{
	for (size_t i = 0; object && i < RELATED_MAX; i++) {
		if (subscriber->related[i] == cache)
			return !cache->kind->concerns || !subscriber->json ||
			       cache->kind->concerns(object, subscriber->json);
	}
	return false;
}

static void on_changed(void *context, void *former, void *object)
{
	struct related_cache *cache = context;

	related_replace(cache, former, object);
	/* During the first list, all its subscribers are stale already. */
	if (!watch_has_synced(cache->watch) || (former && object && are_equal(former, object)))
		return;
	list_for_each (member, &cache->watcher->all) {
		struct subscriber *subscriber = container_of(member, struct subscriber, member);

		if (concerns(cache, former, &subscriber->object) ||
		    concerns(cache, object, &subscriber->object))
			mark_stale(cache->watcher, subscriber);
	}
}

static void on_state_changed(void *context)
{
	const struct related_cache *cache = context;
	const struct callback *changed = &cache->watcher->changed;

	quota_follow_path(cache->quota, watch_path(cache->watch));
	changed->call(changed->context);
}

static struct weight weigh(void *value, struct quota_ticket *ticket UNUSED)
{
	const struct related_object *object = value;
	struct weight weight = { .kept = OBJECT_FOOTPRINT + json_footprint(object->json) };

	vector_for_each (text, &object->texts)
		weight.kept += TEXT_FOOTPRINT + (*text ? strlen(*text) : 0);
	return weight;
}

static struct watch *start_watch(struct related_cache *cache)
{
	static const struct quota_kind quota_kind = { .rank = QUOTA_RELATED, .weigh = weigh };
	static const char *const unused_keys[] = {
		"managedFields", "containers", "initContainers", "containerStatuses", "volumes",
		"images",        NULL
	};
	const struct related_kind *kind = cache->kind;
	const char *namespace = *cache->namespace ? cache->namespace : NULL;
	AUTO_FREE char *path = NULL, *name = NULL;
	struct watch_options options = { .may_be_absent = kind->older_versions,
					 .is_expected = true,
					 .older_versions = kind->older_versions,
					 .unused_keys = unused_keys,
					 .reader = { decode, related_free, .context = cache },
					 .listener = { on_changed, on_state_changed, cache } };

	if (kind->narrow)
		kind->narrow(cache->watcher->options, &namespace, &options.label_selector);
	path = collection_path(kind->api_version, namespace, kind->plural);
	name = xformat("targets' %s%s%s", kind->plural, namespace ? " in " : "",
		       namespace ? namespace : "");
	options.path = path;
	options.name = name;
	cache->quota = quota_apply(cache->watcher->quota, &quota_kind, &options);
	return watch_set_add(cache->watcher->watches, &options);
}

static struct related_cache *get_cache(struct related_watcher *watcher,
				       const struct related_kind *kind, const char *namespace)
{
	struct related_cache *cache;

	list_for_each (member, &watcher->caches) {
		cache = container_of(member, struct related_cache, member);
		if (cache->kind == kind && !strcmp(cache->namespace, namespace))
			return cache;
	}
	cache = xzalloc(sizeof(*cache));
	*cache = (struct related_cache){ .kind = kind,
					 .namespace = xstrdup(namespace),
					 .watcher = watcher };
	list_init(&cache->objects);
	list_append(&watcher->caches, &cache->member);
	cache->watch = start_watch(cache);
	return cache;
}

void related_watcher_add(struct related_watcher *watcher, struct subscriber *subscriber)
{
	struct source_object *object = &subscriber->object;
	const char *namespace = json_text_at(object->json, "metadata", "namespace");

	for (size_t i = 0; i < RELATED_MAX; i++) {
		const struct related_kind *kind = object->kind->related[i];

		if (!(object->needs & (1U << i)))
			continue;
		object->related[i] =
			get_cache(watcher, kind, namespace && kind->is_namespaced ? namespace : "");
		object->related[i]->subscribers++;
	}
	list_append(&watcher->all, &subscriber->member);
	mark_stale(watcher, subscriber);
}

void related_watcher_add_stand_in(struct related_watcher *watcher, struct subscriber *stand_in,
				  const struct subscriber *refused)
{
	if (!refused->member.next)
		return;
	stand_in->ticket = refused->ticket;
	for (size_t i = 0; i < RELATED_MAX; i++) {
		stand_in->object.related[i] = refused->object.related[i];
		if (stand_in->object.related[i])
			stand_in->object.related[i]->subscribers++;
	}
	list_append(&watcher->all, &stand_in->member);
	if (refused->of_stale.next)
		mark_stale(watcher, stand_in);
}

void subscriber_clear(struct subscriber *subscriber)
{
	for (size_t i = 0; i < RELATED_MAX; i++) {
		if (subscriber->object.related[i])
			subscriber->object.related[i]->subscribers--;
	}
	list_remove(&subscriber->member);
	list_remove(&subscriber->of_stale);
	json_object_put(subscriber->object.json);
}

static bool has_related(const struct subscriber *subscriber)
{
	for (size_t i = 0; i < RELATED_MAX; i++) {
		const struct related_cache *cache = subscriber->object.related[i];

		if (cache && !watch_has_synced(cache->watch))
			return false;
	}
	return true;
}

/* This may end any subscriber, for lack of room. */
static void decode_again(struct registry *registry, struct subscriber *subscriber)
{
	struct resource *resource = subscriber->object.kind->decode(&subscriber->object);
	struct weight weight = resource_weigh(resource);

	weight.kept += json_footprint(subscriber->object.json);
	if (quota_reweigh(subscriber->ticket, weight))
		registry_put(registry, resource);
	else
		resource_free(resource);
}

static void cache_free(struct related_cache *cache)
{
	list_for_each (member, &cache->objects)
		related_replace(cache, container_of(member, struct related_object, member), NULL);
	watch_set_remove(cache->watcher->watches, cache->watch);
	free(cache->quota);
	list_remove(&cache->member);
	free(cache->namespace);
	free(cache);
}

void related_watcher_review(struct related_watcher *watcher)
{
	struct list due;

	list_init(&due);
	list_move_all(&due, &watcher->stale);
	for (struct list *member; (member = list_shift(&due));) {
		struct subscriber *subscriber = container_of(member, struct subscriber, of_stale);

		if (!has_related(subscriber))
			list_append(&watcher->stale, member);
		else if (subscriber->object.json)
			decode_again(watcher->registry, subscriber);
		else
			quota_note_outdated(subscriber->ticket);
	}
	list_for_each (member, &watcher->caches) {
		if (!container_of(member, struct related_cache, member)->subscribers)
			cache_free(container_of(member, struct related_cache, member));
	}
}
