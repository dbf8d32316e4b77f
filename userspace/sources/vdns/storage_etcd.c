#include "sources/vdns/storage_etcd.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/news.h"

#define FOLDER "vdns/"
#define RETRY_MS 2000
/* Two hosts that disagree about a VM must not keep etcd busy. */
#define PAUSE_MS 200

struct etcd_storage {
	struct vdns_origin *origin;
	struct vdns_inbox *inbox;
	struct etcd_client *client;
	struct etcd_edit edit;
	uint64_t next_flush_ms;
	bool has_failed; /* the last flush */
	bool is_behind;  /* the last catch_up() failed */
};

static char *replace_first(char *text, char from, char to)
{
	if (strchr(text, from))
		*strchr(text, from) = to;
	return text;
}

static struct vdns_object *decode(const char *id, const struct etcd_change *change)
{
	AUTO_PUT json_object *json = json_parse(change->value, NULL, NULL);
	const char *kind = json_get_text(json, "kind");
	struct vdns_object *object;

	if (!kind || vdns_kind_named(kind) == VDNS_KIND_COUNT ||
	    !text_equal(json_get_text(json, "apiVersion"), VDNS_API_VERSION))
		return vdns_refused(VDNS_SERVER, id, "it is not an object of " VDNS_API_VERSION);
	object = vdns_decode(vdns_kind_named(kind), json, id);
	/* An announcement yields to a later one, and to the VM itself. */
	if (object->created == CREATED_LAST)
		object->rank = INT64_MAX - change->revision;
	return object;
}

static void on_changed(void *context, const etcd_changes *changes, bool is_all)
{
	struct etcd_storage *etcd = context;
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };

	vector_for_each (change, changes) {
		const char *rest = key_within(change->key, FOLDER);
		AUTO_FREE char *id = rest ? replace_first(xstrdup(rest), '/', ' ') : NULL;

		if (id && change->value)
			vector_push(&objects, decode(id, change));
		if (id && !is_all)
			vdns_batches_add(&batches, BATCH_ONE, ETCD_ORIGIN, id, &objects);
	}
	if (is_all)
		vdns_batches_add(&batches, BATCH_ALL, ETCD_ORIGIN, NULL, &objects);
	vdns_inbox_post(etcd->inbox, &batches);
}

static void on_cut_off(void *context)
{
	vdns_batches batches = { 0 };

	vdns_batches_add(&batches, BATCH_STALE, ETCD_ORIGIN, NULL, &(vdns_objects){ 0 });
	vdns_inbox_post(((struct etcd_storage *)context)->inbox, &batches);
}

static int probe(void *context UNUSED, struct error *error UNUSED)
{
	return 0;
}

static void apply_inbox(const struct etcd_storage *etcd, struct vdns_model *model)
{
	vdns_batches batches = vdns_inbox_take(etcd->inbox, 0);

	vdns_model_apply(model, &batches);
}

static int catch_up(void *context, struct vdns_model *model, struct error *error)
{
	struct etcd_storage *etcd = context;
	int err = etcd_begin(etcd->client, &etcd->edit, error);

	etcd->is_behind = err;
	apply_inbox(etcd, model);
	return err;
}

static int commit(struct etcd_storage *etcd, const vdns_changes *changes, struct error *error)
{
	AUTO_CHANGES etcd_changes keys = { 0 };

	vector_for_each (change, changes) {
		AUTO_PUT json_object *json =
			change->object ? vdns_encode(change->object, name_in_id(change->id)) : NULL;

		vector_push(
			&keys,
			(struct etcd_change){
				replace_first(xformat(FOLDER "%s", change->id), ' ', '/'),
				.value = json ? xstrdup(json_format_exact(json, false)) : NULL });
	}
	return etcd_commit(etcd->client, &etcd->edit, &keys, error);
}

/* The model takes a change only from the watch, which keeps all changes in order. */
static int replace_all(void *context, struct vdns_model *model, const vdns_changes *changes,
		       struct error *error)
{
	struct etcd_storage *etcd = context;
	int err = etcd->is_behind ? error_set(error, "etcd has not been read yet: see `wirednsctl "
						     "status`, and try again")
				  : commit(etcd, changes, error);

	if (!err)
		apply_inbox(etcd, model);
	return err;
}

/* News holds only for the model that it was made from, so that must be as etcd is. */
static int tell(struct etcd_storage *etcd, const vdns_changes *news, struct error *error)
{
	if (clock_now_ms() < etcd->next_flush_ms ||
	    etcd_client_report(etcd->client).watch.state != WATCH_WATCHING)
		return -EAGAIN;
	if (etcd_begin(etcd->client, &etcd->edit, error))
		return -EINVAL;
	return vdns_inbox_is_empty(etcd->inbox) ? commit(etcd, news, error) : -EAGAIN;
}

static bool flush(void *context, const struct vdns_model *model)
{
	struct etcd_storage *etcd = context;
	vdns_changes news = vdns_news_collect(model, etcd->origin);
	struct error error;
	int err;

	if (!news.count)
		return false;
	err = tell(etcd, &news, &error);
	vdns_changes_free(&news);
	if (err == -EAGAIN)
		return true;
	if (err && !etcd->has_failed)
		log_warning("cannot announce this host's VMs to other hosts: %s; trying again",
			    error.text);
	etcd->has_failed = err;
	etcd->next_flush_ms = clock_now_ms() + (err ? RETRY_MS : PAUSE_MS);
	return err;
}

struct vdns_storage etcd_storage_open(struct vdns_origin *origin, struct vdns_inbox *inbox,
				      struct etcd_client *client)
{
	struct etcd_storage *etcd = xzalloc(sizeof(*etcd));

	*etcd = (struct etcd_storage){ origin, inbox, .client = client };
	etcd_client_listen(client, (struct etcd_listener){ on_changed, on_cut_off, etcd,
							   !list_is_empty(&origin->objects) });
	return (struct vdns_storage){ .origin = origin,
				      .context = etcd,
				      .probe = probe,
				      .flush = flush,
				      .close = free,
				      .catch_up = catch_up,
				      .replace_all = replace_all };
}
