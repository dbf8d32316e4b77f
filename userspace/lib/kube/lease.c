#include "lib/kube/lease.h"

#include <limits.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "lib/kube/backoff.h"

struct lease {
	struct kube_client *client;
	struct kube_call call;
	struct event *timer;
	char *collection, *name, *path, *identity;
	unsigned duration_ms;
	_Atomic uint64_t held_until_ms;
	uint64_t asked_ms;
	bool was_held, has_warned;
	_Atomic bool is_released;

	/* Another's lease expires by our own clock, since the two may differ. */
	char *seen_version;
	uint64_t seen_ms;
};

bool lease_is_held(const struct lease *lease)
{
	return clock_now_ms() < lease->held_until_ms;
}

bool lease_is_released(const struct lease *lease)
{
	return lease->is_released;
}

static void try_later(struct lease *lease, const struct kube_outcome *outcome)
{
	bool is_fault = !outcome->succeeded && outcome->status != HTTP_STATUS_CONFLICT;

	if (is_fault && !lease->has_warned)
		log_warning("cannot take or renew the lease %s: %s; trying again", lease->name,
			    outcome->error.text);
	lease->has_warned = is_fault;
	if (lease->was_held != lease_is_held(lease))
		log_info("the lease %s is %s", lease->name,
			 lease->was_held ? "lost, so this controller no longer leads"
					 : "ours, so this controller now leads");
	lease->was_held = lease_is_held(lease);
	evtimer_add(lease->timer, AFTER_MS(jittered(lease->duration_ms / 4) +
					   outcome->retry_after_seconds * 1000));
}

static void on_written(void *context, json_object *object, const struct kube_outcome *outcome)
{
	struct lease *lease = context;

	if (object)
		lease->held_until_ms = lease->asked_ms + lease->duration_ms * 2ULL / 3;
	try_later(lease, outcome);
}

static void acquire(struct lease *lease, json_object *object, bool is_new, bool is_ours)
{
	AUTO_PUT json_object *former = json_object_get(json_get(object, "spec"));
	json_object *spec = json_set_object(object, "spec");
	struct time_text now = time_text(time(NULL), true);

	json_set_text(spec, "holderIdentity", lease->identity);
	json_set_number(spec, "leaseDurationSeconds", lease->duration_ms / 1000);
	json_set_text(spec, "acquireTime",
		      is_ours ? json_get_text(former, "acquireTime") : now.text);
	json_set_text(spec, "renewTime", now.text);
	json_set_number(spec, "leaseTransitions",
			json_get_number(former, "leaseTransitions") + (!is_new && !is_ours));
	lease->asked_ms = clock_now_ms();
	kube_call(&lease->call, lease->client, is_new ? "POST" : "PUT",
		  is_new ? lease->collection : lease->path, object, on_written, lease);
}

static void create(struct lease *lease)
{
	AUTO_PUT json_object *object = json_object_new_object();

	json_set_text(object, "apiVersion", "coordination.k8s.io/v1");
	json_set_text(object, "kind", "Lease");
	json_set_text(json_set_object(object, "metadata"), "name", lease->name);
	acquire(lease, object, true, false);
}

static bool has_expired(struct lease *lease, json_object *object)
{
	const char *version = json_text_at(object, "metadata", "resourceVersion");
	uint64_t seconds = json_object_get_uint64(json_at(object, "spec", "leaseDurationSeconds"));

	if (!text_equal(version, lease->seen_version)) {
		free(lease->seen_version);
		lease->seen_version = version ? xstrdup(version) : NULL;
		lease->seen_ms = clock_now_ms();
	}
	return clock_now_ms() >= lease->seen_ms + seconds * 1000;
}

static void on_released(void *lease, json_object *object UNUSED,
			const struct kube_outcome *outcome UNUSED)
{
	((struct lease *)lease)->is_released = true;
}

static void on_read_to_release(void *context, json_object *object,
			       const struct kube_outcome *outcome)
{
	struct lease *lease = context;

	if (!text_equal(json_text_at(object, "spec", "holderIdentity"), lease->identity)) {
		on_released(lease, object, outcome);
		return;
	}
	json_set_text(json_get(object, "spec"), "holderIdentity", "");
	kube_call(&lease->call, lease->client, "PUT", lease->path, object, on_released, lease);
}

void lease_release(void *context)
{
	struct lease *lease = context;

	lease->held_until_ms = 0;
	evtimer_del(lease->timer);
	kube_call_cancel(&lease->call);
	kube_call(&lease->call, lease->client, "GET", lease->path, NULL, on_read_to_release, lease);
}

static void on_read(void *context, json_object *object, const struct kube_outcome *outcome)
{
	const char *holder = json_text_at(object, "spec", "holderIdentity");
	struct lease *lease = context;
	bool is_ours = text_equal(holder, lease->identity);

	if (object && !is_ours)
		lease->held_until_ms = 0;
	if (outcome->status == HTTP_STATUS_NOT_FOUND)
		create(lease);
	else if (object && (is_ours || !holder || !*holder || has_expired(lease, object)))
		acquire(lease, object, false, is_ours);
	else
		try_later(lease, outcome);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct lease *lease = context;

	kube_call(&lease->call, lease->client, "GET", lease->path, NULL, on_read, lease);
}

struct lease *lease_start(struct kube_client *client, const char *namespace, const char *name,
			  unsigned seconds)
{
	struct lease *lease = xzalloc(sizeof(*lease));
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	lease->client = client;
	lease->collection = xformat("/apis/coordination.k8s.io/v1/namespaces/%s/leases", namespace);
	lease->name = xstrdup(name);
	lease->path = xformat("%s/%s", lease->collection, name);
	lease->identity = xformat("%s_%08x%08x", host, random_u32(), random_u32());
	lease->duration_ms = seconds * 1000;
	lease->timer = must(evtimer_new(kube_client_loop(client), on_timer, lease));
	evtimer_add(lease->timer, AFTER_MS(0));
	return lease;
}

void lease_free(struct lease *lease)
{
	if (!lease)
		return;
	kube_call_cancel(&lease->call);
	event_free(lease->timer);
	free(lease->collection);
	free(lease->name);
	free(lease->path);
	free(lease->identity);
	free(lease->seen_version);
	free(lease);
}
