#include "sources/externaldns/owners.h"

#include "core/state.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/worker.h"
#include "lib/kube/shared_text.h"
#include "sources/cluster/component.h"

#define KEY "owners"
#define CONTROLLER_TICK_MS 500
/* An owner set is written whole, so the pause after it grows with its size. */
#define BYTES_PER_MS 1000

struct owners {
	struct registry *registry;
	const struct lease *lease; /* NULL unless this is a controller */
	struct callback changed;
	struct shared_text *record, *shared_holders;
	char *applied_record; /* NULL: the registry follows none */
	bool is_restored, has_warned;

	struct event *timer;
	uint64_t paused_until_ms;
	char *holders;
	uint64_t holders_digest;

	/* The worker's, while `file_text` is set. */
	struct worker *worker;
	char *path, *file_text;
	struct error file_error;
	uint64_t file_digest;
};

static bool leads(const struct owners *owners)
{
	return owners->is_restored && owners->lease && lease_is_held(owners->lease);
}

static void parse(const char *where, const char *text, owner_set *tokens)
{
	struct error error;

	if (owner_set_parse(text, tokens, &error))
		log_warning("%s is ignored: %s", where, error.text);
}

static void restore(struct owners *owners)
{
	AUTO_FREE char *text = NULL;
	AUTO_VECTOR owner_set holders = { 0 };
	struct error error;
	int err = owners->path ? file_read_text(owners->path, STATE_FILE_MAX, &text, &error)
			       : -ENOENT;

	if (!err)
		parse(owners->path, text, &holders);
	else if (err != -ENOENT)
		log_warning("%s", error.text);
	if (owners->shared_holders)
		parse("the controller's list of holders", shared_text_get(owners->shared_holders),
		      &holders);
	registry_restore(owners->registry, &holders);
}

/* The leader's own registry is ahead of what it has written. */
void owners_apply(struct owners *owners)
{
	const char *text = leads(owners) ? NULL : shared_text_get(owners->record);
	owner_set record = { 0 };

	if (!owners->is_restored)
		restore(owners);
	owners->is_restored = true;
	if (text_equal(text, owners->applied_record))
		return;
	free(owners->applied_record);
	owners->applied_record = text ? xstrdup(text) : NULL;
	parse("the controller's record of owners", text, &record);
	registry_set_recorded(owners->registry, record);
}

static void write_file(void *context)
{
	struct owners *owners = context;
	struct error error;

	if (!file_replace(owners->path, owners->file_text, strlen(owners->file_text), &error))
		*error.text = '\0';
	else if (!*owners->file_error.text)
		log_warning("cannot save which object owns each name, so names may change owners "
			    "at a restart: %s",
			    error.text);
	owners->file_error = error;
}

static void on_file_written(void *context)
{
	struct owners *owners = context;

	free(owners->file_text);
	owners->file_text = NULL;
	evtimer_add(owners->timer, AFTER_MS(0));
}

static void save_file(struct owners *owners)
{
	const struct registry *registry = owners->registry;
	bool is_cut;

	if (!owners->worker || owners->file_text ||
	    owners->file_digest == registry_holders_digest(registry))
		return;
	owners->file_digest = registry_holders_digest(registry);
	owners->file_text = registry_holders_text(registry, STATE_FILE_MAX, &is_cut);
	owners->paused_until_ms = clock_now_ms() + strlen(owners->file_text) / BYTES_PER_MS;
	worker_submit(owners->worker, write_file, on_file_written, owners);
}

static void save_in_cluster(struct owners *owners)
{
	const struct registry *registry = owners->registry;
	bool record_is_cut, holders_are_cut = false;
	AUTO_FREE char *record = registry_recorded_text(registry, SHARED_TEXT_MAX, &record_is_cut);

	if (!owners->holders || owners->holders_digest != registry_holders_digest(registry)) {
		free(owners->holders);
		owners->holders =
			registry_holders_text(registry, SHARED_TEXT_MAX, &holders_are_cut);
		owners->holders_digest = registry_holders_digest(registry);
		owners->paused_until_ms = clock_now_ms() + strlen(owners->holders) / BYTES_PER_MS;
	}
	if ((record_is_cut || holders_are_cut) && !owners->has_warned)
		log_warning("there are too many %snames to record each one's owner, so some may "
			    "change owners at a restart",
			    record_is_cut ? "disputed " : "");
	owners->has_warned |= record_is_cut || holders_are_cut;
	shared_text_write(owners->record, record);
	shared_text_write(owners->shared_holders, owners->holders);
}

void owners_save(struct owners *owners)
{
	uint64_t now = clock_now_ms();

	if (now < owners->paused_until_ms) {
		evtimer_add(owners->timer, AFTER_MS(owners->paused_until_ms - now));
		return;
	}
	save_file(owners);
	if (leads(owners))
		save_in_cluster(owners);
	if (owners->lease)
		evtimer_add(owners->timer, AFTER_MS(CONTROLLER_TICK_MS));
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	const struct owners *owners = context;

	owners->changed.call(owners->changed.context);
}

static struct shared_text *follow(struct watch_set *watches, const struct service_name *lease,
				  const char *suffix, struct callback changed)
{
	AUTO_FREE char *name = xformat("%s-%s", lease->name, suffix);

	return shared_text_follow(watches, lease->namespace, name, KEY, changed);
}

struct owners *owners_new(const struct env *env, struct registry *registry,
			  struct watch_set *watches, struct callback changed)
{
	struct event_base *loop = kube_client_loop(watches->client);
	const struct cluster *cluster = cluster_of(env);
	struct owners *owners = xzalloc(sizeof(*owners));

	*owners = (struct owners){ registry, cluster->lease, changed, .file_digest = UINT64_MAX };
	owners->timer = must(evtimer_new(loop, on_timer, owners));
	owners->record = follow(watches, &cluster->lease_name, "owners", changed);
	if (cluster->lease)
		owners->shared_holders = follow(watches, &cluster->lease_name, "holders", changed);
	owners->path = state_path(env, STATE_OWNERS);
	if (owners->path && !env->report)
		owners->worker = worker_new(loop, "owners");
	return owners;
}

void owners_free(struct owners *owners)
{
	if (owners->worker && owners->is_restored) {
		worker_drain(owners->worker);
		save_file(owners);
	}
	worker_free(owners->worker);
	shared_text_free(owners->record);
	shared_text_free(owners->shared_holders);
	event_free(owners->timer);
	free(owners->applied_record);
	free(owners->holders);
	free(owners->path);
	free(owners);
}

bool owners_are_loading(const struct owners *owners)
{
	return shared_text_is_loading(owners->record) ||
	       (owners->shared_holders && shared_text_is_loading(owners->shared_holders));
}
