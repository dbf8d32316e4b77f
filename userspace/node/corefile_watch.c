#include "node/corefile_watch.h"

#include "lib/base/text.h"

struct config_map {
	struct corefile_watch *owner;
	struct watch *watch;
	char *title;       /* "the ConfigMap NAMESPACE/NAME" */
	json_object *data; /* the watch's; NULL if there is no such object */
	bool is_wanted, was_settled;
};

/* One pod's files are all in its namespace. */
struct reading {
	struct corefile_watch *watch;
	const char *namespace;
};

struct delivery {
	const struct corefile_watch *from;
	struct corefile *corefile;
	bool keeps_former;
};

static int decode(const struct reflector_reader *reader UNUSED, json_object *object, void **value,
		  struct error *error UNUSED)
{
	*value = json_object_get(json_get(object, "data"));
	return 0;
}

static void on_changed(void *context, void *former UNUSED, void *data)
{
	struct config_map *map = context;

	map->data = data;
	map->owner->is_dirty = true;
	node_watch_request_refresh(map->owner->node);
}

static bool is_forbidden(const struct config_map *map)
{
	return !watch_has_synced(map->watch) &&
	       watch_report(map->watch).failed_status == HTTP_STATUS_FORBIDDEN;
}

static void on_state_changed(void *context)
{
	struct config_map *map = context;

	map->owner->is_dirty |= !map->was_settled;
	map->was_settled = watch_has_synced(map->watch);
	node_watch_request_refresh(map->owner->node);
}

static struct config_map *start_watch(const struct reading *reading, const char *name, char *title)
{
	struct config_map *map = xzalloc(sizeof(*map));
	AUTO_FREE char *path = xformat("/api/v1/namespaces/%s/configmaps", reading->namespace);
	AUTO_FREE char *by_name = xformat("metadata.name=%s", name);

	map->owner = reading->watch;
	map->title = xstrdup(title);
	map->watch = watch_set_add(
		&reading->watch->watches,
		&(struct watch_options){ .name = title,
					 .path = path,
					 .field_selector = by_name,
					 .reader = { decode, json_release, 0, NULL },
					 .listener = { on_changed, on_state_changed, map } });
	vector_push(&reading->watch->config_maps, map);
	return map;
}

static int get_config_map(void *context, const char *name, json_object **data, struct error *error)
{
	const struct reading *reading = context;
	AUTO_FREE char *title = xformat("the ConfigMap %s/%s", reading->namespace, name);
	struct config_map *map = NULL;

	vector_for_each (known, &reading->watch->config_maps) {
		if (!strcmp((*known)->title, title))
			map = *known;
	}
	if (!map && reading->watch->config_maps.count == CONFIG_MAPS_MAX)
		return error_set(error, "the DNS pods mount more than %d ConfigMaps",
				 CONFIG_MAPS_MAX);
	map = map ? map : start_watch(reading, name, title);
	map->is_wanted = true;
	*data = map->data;
	if (watch_has_synced(map->watch))
		return 0;
	reading->watch->is_waiting |= !is_forbidden(map);
	return error_set(
		error,
		"wiredns may not list and watch %s: add it to the chart's corefileConfigMaps",
		title);
}

static void free_config_map(struct config_map *map)
{
	free(map->title);
	free(map);
}

static void drop_unwanted(struct corefile_watch *watch)
{
	size_t kept = 0;

	vector_for_each (map, &watch->config_maps) {
		if ((*map)->is_wanted || watch->is_waiting) {
			(*map)->is_wanted = false;
			watch->config_maps.items[kept++] = *map;
		} else {
			watch_set_remove(&watch->watches, (*map)->watch);
			free_config_map(*map);
		}
	}
	watch->config_maps.count = kept;
}

/* During a rollout the newest tells what all will soon be. */
static const struct item *newest_server(const struct hashmap *node_cache, enum item_kind kind)
{
	const struct item *newest = NULL;

	node_cache_for_each (item, node_cache, kind, "") {
		const char *created = json_get_text(item->pod->dns_server, "created");
		int order = !created  ? -1
			    : !newest ? 1
				      : strcmp(created,
					       json_get_text(newest->pod->dns_server, "created"));

		if (order > 0 || (!order && strcmp(item->name, newest->name) > 0))
			newest = item;
	}
	return newest;
}

static void choose_dns_pod(struct corefile_watch *watch)
{
	const struct hashmap *node_cache = &watch->node->node_cache;
	const struct item *newest = newest_server(node_cache, ITEM_DNS_POD);

	if (!node_cache_first(node_cache, ITEM_DNS_POD, ""))
		return;
	json_object_put(watch->coredns);
	watch->coredns = newest ? json_object_get(newest->pod->dns_server) : NULL;
	if (newest)
		setting_replace(&watch->namespace, newest->pod->namespace);
}

static void deliver(void *context)
{
	AUTO_FREE struct delivery *delivery = context;

	delivery->from->changed(delivery->from->context, delivery->corefile,
				delivery->keeps_former);
}

static void take_settings(const struct cluster *cluster, const struct corefile *corefile)
{
	bool takes_ttl = !cluster->ttl_is_stated && corefile->ttl != NOT_STATED;
	bool takes_pods = !cluster->pods_is_stated && corefile->pod_names != NOT_STATED;

	service_index_set_names(cluster->api->service_index,
				takes_ttl ? (uint32_t)corefile->ttl : cluster->options.ttl,
				takes_pods ? corefile->pod_names : cluster->options.pod_names);
	api_source_request_flush(cluster->api);
}

static void read_again(struct corefile_watch *watch, json_object *node_local, const uint8_t *domain)
{
	struct reading coredns = { watch, watch->namespace },
		       local = { watch, NODE_LOCAL_NAMESPACE };
	struct corefile_options options = watch->options;
	struct delivery delivery = { .from = watch };
	bool is_bad;

	options.domain = domain;
	options.coredns = (struct pod_files){ watch->coredns, get_config_map, &coredns };
	options.node_local = (struct pod_files){ node_local, get_config_map, &local };
	watch->is_dirty = watch->is_waiting = false;
	delivery.corefile = corefile_read(&options);
	vector_for_each (map, &watch->config_maps)
		delivery.corefile->digest +=
			(*map)->is_wanted && (*map)->data ? json_hash((*map)->data, 0) : 0;
	drop_unwanted(watch);
	if (watch->is_waiting) {
		corefile_free(delivery.corefile);
		return;
	}
	/* CoreDNS too goes on with the last Corefile that it could read. */
	is_bad = delivery.corefile->is_invalid ||
		 (delivery.corefile->error && !delivery.corefile->label && watch->coredns);
	delivery.keeps_former = is_bad && watch->has_good;
	if (!delivery.keeps_former) {
		watch->has_good = !is_bad && delivery.corefile->label;
		take_settings(watch->cluster, delivery.corefile);
	}
	watch->has_delivered = true;
	mailbox_post(watch->cluster->kube->outbox, deliver, xmemdup(&delivery, sizeof(delivery)));
}

static void read_if_changed(struct corefile_watch *watch)
{
	const uint8_t *domain = service_index_domain(watch->cluster->api->service_index);
	const struct item *local = newest_server(&watch->node->node_cache, ITEM_LOCAL_POD);
	json_object *node_local = local ? local->pod->dns_server : NULL;
	uint64_t hash;

	choose_dns_pod(watch);
	hash = json_hash(watch->coredns, json_hash(node_local, name_hash(domain, 0)));
	if (watch->is_dirty || hash != watch->pods_hash)
		read_again(watch, node_local, domain);
	watch->pods_hash = hash;
}

/* A watch that fails must not keep the cluster's names from clients that need no pod to be known.
 */
static bool refresh(void *context, bool has_synced)
{
	struct corefile_watch *watch = context;
	struct api_source *api = watch->cluster->api;
	struct error ignored;

	if (has_synced || watch->has_delivered)
		read_if_changed(watch);
	if (api->is_held && (watch->has_delivered || watch_set_failure(&watch->watches, &ignored) ||
			     watch_set_failure(&watch->node->watches, &ignored))) {
		api->is_held = false;
		api_source_request_flush(api);
	}
	return watch->has_delivered;
}

void corefile_watch_start(struct corefile_watch *watch)
{
	watch_set_init(&watch->watches, watch->cluster->kube->client);
	watch->is_dirty = watch->cluster->api->is_held = true;
	watch->node->extend = refresh;
	watch->node->extension = watch;
}

void corefile_watch_free(struct corefile_watch *watch)
{
	if (!watch->node)
		return;
	watch_set_free(&watch->watches);
	vector_for_each (map, &watch->config_maps)
		free_config_map(*map);
	vector_free(&watch->config_maps);
	json_object_put(watch->coredns);
	free(watch->namespace);
}
