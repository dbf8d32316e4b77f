#include "sources/files/added_etcd.h"

#include "lib/base/mailbox.h"
#include "lib/base/text.h"
#include "sources/files/added_copy.h"
#include "sources/files/dnsendpoint.h"

#define FOLDER "records/"
#define STALE_ORIGIN "etcd's absence"

struct added_etcd {
	struct added_storage storage;
	struct env *env;
	struct etcd_client *client;
	const zone_names *zones;
	struct mailbox *mailbox;
	struct added_copy *copy;
	struct worker *worker;
	struct etcd_edit edit; /* the worker's */
};

/* From the client's thread to the loop. */
struct delivery {
	struct added_etcd *etcd;
	struct update *update;
	callback_fn *done; /* may be NULL */
};

static struct added_etcd *etcd_in(struct added_storage *storage)
{
	return container_of(storage, struct added_etcd, storage);
}

static struct changeset *decode_value(const struct added_etcd *etcd,
				      const struct added_change *change, struct problems *problems)
{
	AUTO_PUT json_object *json = change->text ? json_parse(change->text, NULL, NULL) : NULL;
	struct changeset *changeset;

	if (change->text &&
	    (!text_equal(json_get_text(json, "apiVersion"), DNSENDPOINT_API_VERSION) ||
	     !text_equal(json_text_at(json, "metadata", "name"), change->name))) {
		problems_refuse(problems, 0, "it is not a %s of %s that is named like its key",
				DNSENDPOINT_KIND, DNSENDPOINT_API_VERSION);
		return NULL;
	}
	changeset = added_change_decode(change, etcd->env->default_ttl, problems);
	for (size_t i = 0; changeset && i < changeset->names.count; i++) {
		if (strcmp(name_text(changeset->names.items[i].name).text, change->name) != 0)
			problems_refuse(problems, 0, "it has a record of another name");
	}
	return changeset;
}

/* A record that the last good text has too is no new slip: an earlier release has stored it. */
static bool has_new_refusal(const struct added_etcd *etcd, const struct changeset *changeset)
{
	AUTO_FREE char *former =
		changeset->diagnostics.count ? added_copy_get(etcd->copy, changeset->object) : NULL;
	refused_records refused = refused_records_in(former);
	bool is_new = former && changeset->diagnostics.count > refused.count;

	refused_records_free(&refused);
	return is_new;
}

/* A value that cannot be read leaves the name as it was. */
static struct changeset *decode(const struct added_etcd *etcd, const struct added_change *change)
{
	struct problems problems = { .origin = "its value" };
	struct changeset *changeset = decode_value(etcd, change, &problems);

	if (changeset && has_new_refusal(etcd, changeset))
		problems_refuse(&problems, 0, "%s", changeset->diagnostics.items[0].text);
	if (problems.refusals) {
		changeset_free(changeset);
		changeset = changeset_new(change->name, VIEW_HOST);
		changeset_finish(changeset, &problems);
		changeset->unreadable = true;
		diagnostics_add(&changeset->diagnostics, VERDICT_INVALID, "%s",
				problems.messages.items[0]);
	}
	problems_clear(&problems);
	return changeset;
}

static void set_stale(const struct added_etcd *etcd, struct update *update, bool is_stale)
{
	struct changeset *marks = changeset_new("", VIEW_HOST);

	for (size_t i = 0; is_stale && i < etcd->zones->count; i++)
		changeset_mark(marks, etcd->zones->items[i].name, CLAIM_INCOMPLETE);
	changeset_finish(marks, &(struct problems){ .origin = STALE_ORIGIN });
	update_replace_object(update, STALE_ORIGIN, marks);
}

static void on_delivered(void *context)
{
	AUTO_FREE struct delivery *delivery = context;
	struct env *env = delivery->etcd->env;

	updater_submit(env->updater, delivery->update, delivery->done, &env->store);
	added_copy_save_soon(delivery->etcd->copy);
}

static void deliver(struct added_etcd *etcd, struct update *update, callback_fn *done)
{
	struct delivery delivery = { etcd, update, done };

	mailbox_post(etcd->mailbox, on_delivered, xmemdup(&delivery, sizeof(delivery)));
}

static void take_all(struct added_etcd *etcd, const added_changes *all, bool is_stale)
{
	struct update *update = update_new();
	changeset_vector changesets = { 0 };

	added_copy_mark_all(etcd->copy);
	vector_for_each (change, all) {
		struct changeset *changeset = decode(etcd, change);

		added_copy_set(etcd->copy, change, changeset->unreadable);
		vector_push(&changesets, changeset);
	}
	added_copy_sweep(etcd->copy);
	update_replace_origin(update, ETCD_ORIGIN, &changesets);
	set_stale(etcd, update, is_stale);
	deliver(etcd, update, is_stale ? NULL : store_end_waiting);
}

static void take_transaction(struct added_etcd *etcd, const added_changes *changes)
{
	struct update *update = update_new();

	vector_for_each (change, changes) {
		struct changeset *changeset = decode(etcd, change);

		added_copy_set(etcd->copy, change, changeset->unreadable);
		update_replace_object(update, ETCD_ORIGIN, changeset);
	}
	deliver(etcd, update, NULL);
}

/* An update may have a name only once, as a transaction does. */
static void on_changed(void *etcd, const etcd_changes *changes, bool is_all)
{
	AUTO_VECTOR added_changes ours = { 0 };

	vector_for_each (change, changes) {
		bool is_last = change == changes->items + changes->count - 1;

		if (key_within(change->key, FOLDER))
			vector_push(&ours, (struct added_change){ change->key + strlen(FOLDER),
								  change->value });
		if (!is_all && ours.count && (is_last || change[1].revision != change->revision)) {
			take_transaction(etcd, &ours);
			ours.count = 0;
		}
	}
	if (is_all)
		take_all(etcd, &ours, false);
}

static void on_cut_off(void *etcd)
{
	struct update *update = update_new();

	set_stale(etcd, update, true);
	deliver(etcd, update, NULL);
}

static void on_applied(void *write)
{
	((struct added_write *)write)->done(write);
}

/* The client has delivered all that the write waits for, and updates keep their order. */
static void await_store(void *write)
{
	struct added_etcd *etcd = etcd_in(((struct added_write *)write)->storage);

	mailbox_drain(etcd->mailbox);
	updater_submit(etcd->env->updater, update_new(), on_applied, write);
}

static void run_begin(void *context)
{
	struct added_write *write = context;
	struct added_etcd *etcd = etcd_in(write->storage);

	write->err = etcd_begin(etcd->client, &etcd->edit, &write->error);
	write->base = etcd->edit.head_digest;
}

static void run_commit(void *context)
{
	struct added_write *write = context;
	struct added_etcd *etcd = etcd_in(write->storage);
	AUTO_CHANGES etcd_changes keys = { 0 };

	vector_for_each (change, &write->changes)
		vector_push(&keys, (struct etcd_change){
					   xformat(FOLDER "%s", change->name),
					   .value = change->text ? xstrdup(change->text) : NULL });
	etcd->edit.head_digest = write->base;
	write->err = etcd_commit(etcd->client, &etcd->edit, &keys, &write->error);
}

static void begin(struct added_write *write)
{
	worker_submit(etcd_in(write->storage)->worker, run_begin, await_store, write);
}

static void commit(struct added_write *write)
{
	worker_submit(etcd_in(write->storage)->worker, run_commit, await_store, write);
}

static char *get(struct added_storage *storage, const char *name)
{
	return added_copy_get(etcd_in(storage)->copy, name);
}

/* Each step of an edit starts the next, and with the client stopped there are at most two. */
static void close_etcd(struct added_storage *storage)
{
	struct added_etcd *etcd = etcd_in(storage);

	mailbox_drain(etcd->mailbox);
	for (int step = 0; step <= 2; step++) {
		worker_drain(etcd->worker);
		updater_drain(etcd->env->updater);
	}
	worker_free(etcd->worker);
	mailbox_free(etcd->mailbox);
	added_copy_close(etcd->copy);
	free(etcd);
}

struct added_storage *added_etcd_open(struct env *env, struct etcd_client *client,
				      const zone_names *zones)
{
	struct added_etcd *etcd = xzalloc(sizeof(*etcd));
	added_changes restored = { 0 };

	*etcd = (struct added_etcd){ { ETCD_ORIGIN, begin, commit, get, .close = close_etcd },
				     env,
				     client,
				     zones,
				     mailbox_new(env->loop),
				     added_copy_open(env, &restored),
				     .worker = worker_new(env->loop, "etcd-records") };
	env->store.awaits_source = !restored.count;
	take_all(etcd, &restored, true);
	mailbox_drain(etcd->mailbox);
	updater_drain(env->updater);
	etcd_client_listen(client,
			   (struct etcd_listener){ on_changed, on_cut_off, etcd, restored.count });
	added_changes_free(&restored);
	return &etcd->storage;
}
