#include "sources/externaldns/webhook/api_storage.h"

#include <curl/curl.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/paths.h"
#include "lib/kube/selector.h"
#include "sources/externaldns/informer.h"
#include "sources/externaldns/webhook/shards.h"

#define SHARD_LABEL "wiredns.io/webhook"
#define STAGED_SUFFIX ".staged"
/* So that a page is within the limit of one reply. */
#define OBJECTS_PER_PAGE 4
#define RECOVERY_MS 2000

struct api_storage {
	struct storage storage;
	const struct externaldns_options *options;
	const struct lease *lease;
	struct kube_session *session;
	struct event *recovery;
	const char *namespace;
	char *collection; /* NULL until it is discovered */
	json_object *objects, *staged;
	json_object *refusals; /* as shards_plan() takes them */
	bool is_recovered;
	bool has_saved; /* until then, former refusals are tried again: the CRD may be new */
};

static const char *name_of(json_object *object)
{
	return json_text_at(object, "metadata", "name");
}

static int discover(struct api_storage *own, struct error *error)
{
	const struct externaldns_options *options = own->options;
	AUTO_FREE char *path = version_path(options->crd_api_version);
	AUTO_PUT json_object *list = NULL;
	int err = kube_session_call(own->session, "GET", path, NULL, &list, error);
	const char *plural = discovered_plural(list, options->crd_kind);

	if (plural)
		own->collection = collection_path(options->crd_api_version, own->namespace, plural);
	else if (!err || err == -ENOENT)
		err = error_set(error, "the cluster has no CRD for %s", options->crd_kind);
	return err;
}

/* Replaces `*token` with that of the next page, or NULL. */
static int list_page(struct api_storage *own, char **token, struct error *error)
{
	AUTO_FREE char *path =
		xformat("%s?labelSelector=" SHARD_LABEL "=%s&limit=%d&continue=%s", own->collection,
			own->options->lease.name, OBJECTS_PER_PAGE, *token ? *token : "");
	AUTO_PUT json_object *page = NULL;
	int err = kube_session_call(own->session, "GET", path, NULL, &page, error);
	const char *next = json_text_at(page, "metadata", "continue");

	json_for_each (object, json_get(page, "items"))
		json_append_shared(json_at(object, "metadata", "labels", STAGED_LABEL)
					   ? own->staged
					   : own->objects,
				   object);
	curl_free(*token);
	*token = next && *next ? must(curl_easy_escape(NULL, next, 0)) : NULL;
	return err;
}

static int list(struct api_storage *own, struct error *error)
{
	int err = own->collection ? 0 : discover(own, error);
	char *token = NULL;

	json_object_put(own->objects);
	json_object_put(own->staged);
	own->objects = json_object_new_array();
	own->staged = json_object_new_array();
	while (!err && !(err = list_page(own, &token, error)) && token)
		continue;
	return err;
}

static json_object *find_object(const struct api_storage *own, const char *name)
{
	json_for_each (object, own->objects) {
		if (text_equal(name_of(object), name))
			return object;
	}
	return NULL;
}

/* It passes the nodes' filters, which are taken to be ours. */
static json_object *make_object(const struct api_storage *own, const char *name,
				const struct shard *shard)
{
	json_object *object = json_object_new_object(),
		    *metadata = json_set_object(object, "metadata");
	json_object *labels = json_set_object(metadata, "labels");

	json_set_text(object, "apiVersion", own->options->crd_api_version);
	json_set_text(object, "kind", own->options->crd_kind);
	json_set_text(metadata, "name", name);
	json_set_text(labels, SHARD_LABEL, own->options->lease.name);
	selector_satisfy(own->options->label_selector, labels);
	selector_satisfy(own->options->annotation_selector,
			 json_set_object(metadata, "annotations"));
	shard_write(shard, object);
	return object;
}

/* Takes the body. With no `name` it is for the collection. */
static int send_object(struct api_storage *own, const char *method, const char *name,
		       const char *query, json_object *body, struct error *error)
{
	AUTO_FREE char *path =
		xformat("%s%s%s%s", own->collection, name ? "/" : "", name ? name : "", query);
	int err =
		lease_is_held(own->lease)
			? kube_session_call(own->session, method, path, body, NULL, error)
			: error_set(
				  error,
				  "this controller is not the leader: it does not hold the lease");

	json_object_put(body);
	return err;
}

static int write_object(struct api_storage *own, const char *name, const struct shard *shard,
			bool is_dry_run, struct error *error)
{
	json_object *present = find_object(own, name), *object = make_object(own, name, shard);

	json_share(json_get(object, "metadata"), "resourceVersion",
		   json_at(present, "metadata", "resourceVersion"));
	return send_object(own, present ? "PUT" : "POST", present ? name : NULL,
			   is_dry_run ? "?dryRun=All" : "", object, error);
}

static int stage_object(struct api_storage *own, const struct shard *shard, size_t count,
			struct error *error)
{
	AUTO_FREE char *staged_name = xformat("%s" STAGED_SUFFIX, shard->name),
		       *total = xformat("%zu", count);
	json_object *object = make_object(own, staged_name, shard);

	json_set_text(json_at(object, "metadata", "labels"), STAGED_LABEL, total);
	return send_object(own, "POST", NULL, "", object, error);
}

static int complete_object(struct api_storage *own, json_object *copy, struct error *error)
{
	AUTO_FREE char *name = must(strndup(name_of(copy), strcspn(name_of(copy), ".")));
	struct shard shard;
	int err = shard_read(copy, &shard, error);

	if (!err)
		err = write_object(own, name, &shard, false, error);
	shard_free(&shard);
	return err;
}

/* Lists, and completes or discards what is staged. Once one copy is gone, the rest do not count. */
static int complete(struct api_storage *own, struct error *error)
{
	int err = list(own, error);

	json_for_each (copy, own->staged) {
		json_object *total = json_at(copy, "metadata", "labels", STAGED_LABEL);

		if (!err && json_object_get_uint64(total) == json_length(own->staged))
			err = complete_object(own, copy, error);
	}
	json_for_each (copy, own->staged) {
		if (!err)
			err = send_object(own, "DELETE", name_of(copy), "",
					  json_object_new_object(), error);
	}
	if (!err && json_length(own->staged))
		err = list(own, error);
	own->is_recovered = !err && lease_is_held(own->lease);
	return err;
}

static int load(struct storage *storage, json_object *endpoints, diagnostic_vector *unserved,
		struct error *error)
{
	struct api_storage *own = container_of(storage, struct api_storage, storage);
	int err = complete(own, error);

	json_object_put(own->refusals);
	own->refusals = json_object_new_object();
	json_for_each (object, err ? NULL : own->objects) {
		struct shard shard;

		err = shard_read(object, &shard, error);
		shard_list(&shard, endpoints, own->has_saved ? own->refusals : NULL, unserved);
		shard_free(&shard);
		if (err)
			break;
	}
	return err;
}

/* Names the shards that differ from what is there, and returns how many those are. */
static size_t name_changed(const struct api_storage *own, shard_vector *shards)
{
	size_t number = 0, count = 0;

	vector_for_each (shard, shards) {
		if (!shard_has_changed(shard))
			continue;
		shard->name = shard->present ? xstrdup(name_of(shard->present)) : NULL;
		while (!shard->name || (!shard->present && find_object(own, shard->name))) {
			free(shard->name);
			shard->name = xformat("%s-webhook-%zu", own->options->lease.name, number++);
		}
		count++;
	}
	return count;
}

/* The dry runs show that what is staged can be completed. */
static int write_changed(struct api_storage *own, shard_vector *shards, struct error *error)
{
	size_t count = name_changed(own, shards);
	struct error ignored;
	int err = 0;

	vector_for_each (shard, shards) {
		if (!err && shard->name)
			err = write_object(own, shard->name, shard, count > 1, error);
	}
	if (err || count <= 1)
		return err;
	vector_for_each (shard, shards) {
		if (!err && shard->name)
			err = stage_object(own, shard, count, error);
	}
	if (!err)
		return complete(own, error);
	complete(own, &ignored);
	return -EIO;
}

/* A dry run with `count` of the shard's endpoints. */
static int try_part(struct api_storage *own, const struct shard *shard, size_t first, size_t count,
		    struct error *error)
{
	AUTO_PUT json_object *part = json_object_new_array();

	for (size_t i = first; i < first + count; i++)
		json_append_shared(part, json_object_array_get_idx(shard->endpoints, i));
	return write_object(own, shard->name, &(struct shard){ .endpoints = part }, true, error);
}

/*
 * Only the API server knows its CRD's rules and its admission policies. So a part that it refuses
 * is halved until it is one endpoint, and the next is twice as long as one that it takes.
 */
static int find_refusals(struct api_storage *own, const struct shard *shard, struct error *error)
{
	size_t total = json_length(shard->endpoints), first = 0, count = total;
	int err = try_part(own, shard, 0, 0, error);

	while (!err && first < total) {
		count = MIN(count, total - first);
		err = try_part(own, shard, first, count, error);
		if (!err) {
			first += count;
			count *= 2;
		} else if (err == -EPERM && count > 1) {
			count /= 2;
		} else if (err == -EPERM) {
			json_object *endpoint =
				json_object_array_get_idx(shard->endpoints, first++);
			AUTO_FREE char *reason =
				xformat("the API server refuses it%s", strchrnul(error->text, ':'));

			json_set_text(own->refusals, json_format(endpoint, false), reason);
		}
		err = err == -EPERM ? 0 : err;
	}
	return err;
}

static int save(struct storage *storage, json_object *endpoints, diagnostic_vector *unserved,
		struct error *error)
{
	struct api_storage *own = container_of(storage, struct api_storage, storage);
	shard_vector shards = { 0 };
	int err;

	shards_plan(own->objects, endpoints, own->refusals, &shards, unserved);
	err = write_changed(own, &shards, error);
	if (err == -EPERM) {
		err = 0;
		vector_for_each (shard, &shards) {
			if (!err && shard->name)
				err = find_refusals(own, shard, error);
		}
		shards_free(&shards);
		diagnostics_free(unserved);
		shards_plan(own->objects, endpoints, own->refusals, &shards, unserved);
		err = err ? err : write_changed(own, &shards, error);
	}
	shards_free(&shards);
	own->has_saved |= !err;
	return err;
}

static void recover(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct api_storage *own = context;
	struct error error;

	if (!lease_is_held(own->lease))
		own->is_recovered = false;
	else if (!own->is_recovered && complete(own, &error))
		log_debug("the webhook's objects: %s", error.text);
}

static void close_storage(struct storage *storage)
{
	struct api_storage *own = container_of(storage, struct api_storage, storage);

	event_free(own->recovery);
	kube_session_close(own->session);
	json_object_put(own->objects);
	json_object_put(own->staged);
	json_object_put(own->refusals);
	free(own->collection);
	free(own);
}

struct storage *api_storage_new(struct event_base *loop, struct kube_session *session,
				const struct externaldns_options *options,
				const struct lease *lease, const char *namespace)
{
	struct api_storage *own = xzalloc(sizeof(*own));

	*own = (struct api_storage){ { load, save, close_storage },
				     options,
				     lease,
				     session,
				     .recovery =
					     must(event_new(loop, -1, EV_PERSIST, recover, own)),
				     .namespace = namespace };
	evtimer_add(own->recovery, AFTER_MS(RECOVERY_MS));
	return &own->storage;
}
