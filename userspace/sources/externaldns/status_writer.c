#include "sources/externaldns/status_writer.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "lib/kube/backoff.h"
#include "lib/kube/paths.h"
#include "sources/externaldns/owner_set.h"
#include "sources/externaldns/text_tree.h"

#define LEASE_POLL_MS 500
/* At most 50 writes a second. */
#define PAUSE_MS 20
#define WARNING_PAUSE_MS 60000

struct status_writer {
	const struct externaldns_options *options;
	struct kube_client *client;
	const struct lease *lease;
	void *statuses; /* each object's newest, by label */
	struct list queue;
	struct event *timer;
	struct kube_call call;
	struct object_status *current; /* NULL once it is superseded */
	bool *current_need;
	struct backoff backoff;
	uint64_t silent_until_ms;
};

struct object_status *object_status_new(const struct resource *resource,
					const diagnostic_vector *diagnostics)
{
	struct object_status *status = xzalloc(sizeof(*status));
	bool has_status = resource->kind->has_status;

	*status = (struct object_status){
		.label = xstrdup(resource->label),
		.namespace = xstrdup(resource->namespace),
		.name = xstrdup(resource->name),
		.uid = xstrdup(resource->uid),
		/* Writing the status changes the object's own version. */
		.version = xstrdup(has_status ? "" : resource->version),
		.kind = resource->kind,
		.generation = has_status ? resource->generation : 0,
		.is_gone = resource->is_gone,
		.has_records = resource->candidates.count,
		.needs_status = has_status && resource->generation != resource->observed_generation,
	};
	vector_for_each (diagnostic, diagnostics) {
		if (verdict_is_fault(diagnostic->verdict))
			diagnostics_add(&status->diagnostics, diagnostic->verdict, "%s",
					diagnostic->text);
	}
	return status;
}

static void object_status_free(void *value)
{
	struct object_status *status = value;

	diagnostics_free(&status->diagnostics);
	free(status->label);
	free(status->namespace);
	free(status->name);
	free(status->uid);
	free(status->version);
	free(status);
}

static char *message_of(const struct object_status *status)
{
	size_t count = status->diagnostics.count;
	AUTO_FREE char *text = NULL;

	if (!count)
		return xstrdup("wiredns serves this object's records");
	text = count == 1 ? xformat("%.900s", status->diagnostics.items[0].text)
			  : xformat("%.900s (and %zu more: see `wirednsctl problem show`)",
				    status->diagnostics.items[0].text, count - 1);
	return text_printable(text);
}

/* The same in every process, so that the API server refuses an Event that another has sent. */
static uint64_t digest_of(const struct object_status *status, const char *version)
{
	AUTO_FREE char *message = message_of(status);
	AUTO_FREE char *all = xformat("%s %lld %s %s", status->uid, (long long)status->generation,
				      version, message);

	return token_make(NAME_ROOT, 0, all);
}

static json_object *make_event(const struct object_status *status)
{
	static const char *const reasons[] = { [VERDICT_INVALID] = "RecordInvalid",
					       [VERDICT_FORBIDDEN] = "RecordForbidden",
					       [VERDICT_OUTRANKED] = "RecordOutranked" };
	AUTO_FREE char *name = xformat("wiredns." TOKEN_FORMAT, digest_of(status, status->version));
	json_object *event = json_object_new_object(),
		    *subject = json_set_object(event, "involvedObject");
	struct time_text now = time_text(time(NULL), false);
	AUTO_FREE char *message = message_of(status);

	json_set_text(json_set_object(event, "metadata"), "name", name);
	json_set_text(subject, "apiVersion", status->kind->api_version);
	json_set_text(subject, "kind", status->kind->kind);
	json_set_text(subject, "namespace", status->namespace);
	json_set_text(subject, "name", status->name);
	json_set_text(subject, "uid", status->uid);
	json_set_text(event, "type", status->diagnostics.count ? "Warning" : "Normal");
	json_set_text(event, "reason",
		      status->diagnostics.count ? reasons[status->diagnostics.items[0].verdict]
						: "RecordsServed");
	json_set_text(event, "message", message);
	json_set_text(json_set_object(event, "source"), "component", "wiredns");
	json_set_text(event, "firstTimestamp", now.text);
	json_set_text(event, "lastTimestamp", now.text);
	json_set_number(event, "count", 1);
	return event;
}

/* The object is gone or has no status, the Event is there already, or trying again is no use. */
static bool is_final(const struct kube_outcome *outcome)
{
	return outcome->succeeded ||
	       (outcome->status / 100 == 4 && outcome->status != HTTP_STATUS_UNAUTHORIZED &&
		outcome->status != HTTP_STATUS_TOO_MANY_REQUESTS);
}

static void on_written(void *context, json_object *object, const struct kube_outcome *outcome)
{
	struct status_writer *writer = context;
	uint64_t now = clock_now_ms();
	unsigned wait_ms = PAUSE_MS;

	if (!object && outcome->status != HTTP_STATUS_NOT_FOUND &&
	    outcome->status != HTTP_STATUS_CONFLICT && now >= writer->silent_until_ms) {
		log_warning("cannot write an object's status or Event to the API server: %s",
			    outcome->error.text);
		writer->silent_until_ms = now + WARNING_PAUSE_MS;
	}
	if (!is_final(outcome))
		wait_ms =
			backoff_next_ms(&writer->backoff, now, outcome->retry_after_seconds * 1000);
	else if (writer->current)
		*writer->current_need = false;
	writer->current = NULL;
	evtimer_add(writer->timer, AFTER_MS(wait_ms));
}

static void write_next(struct status_writer *writer, struct object_status *status)
{
	AUTO_PUT json_object *body = NULL;
	AUTO_FREE char *path = NULL;

	if (status->needs_status) {
		AUTO_FREE char *collection = collection_path(
			status->kind->api_version, status->namespace, status->kind->plural);

		path = xformat("%s/%s/status", collection, status->name);
		body = json_object_new_object();
		json_set_text(json_set_object(body, "metadata"), "uid", status->uid);
		json_set_number(json_set_object(body, "status"), "observedGeneration",
				(uint64_t)status->generation);
	} else {
		path = collection_path("v1", *status->namespace ? status->namespace : "default",
				       "events");
		body = make_event(status);
	}
	writer->current = status;
	writer->current_need = status->needs_status ? &status->needs_status : &status->needs_event;
	kube_call(&writer->call, writer->client, status->needs_status ? "PATCH" : "POST", path,
		  body, on_written, writer);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct status_writer *writer = context;

	if (!lease_is_held(writer->lease)) {
		evtimer_add(writer->timer, AFTER_MS(LEASE_POLL_MS));
		return;
	}
	list_for_each (member, &writer->queue) {
		struct object_status *status = container_of(member, struct object_status, of_queue);

		if (status->needs_status || status->needs_event) {
			write_next(writer, status);
			return;
		}
		list_remove(member);
	}
}

void status_writer_add(struct status_writer *writer, struct object_status *status, bool is_start_up)
{
	struct object_status *former = text_tree_find(&writer->statuses, status->label);
	bool has_event = status->has_records || status->diagnostics.count, has_changed;

	status->needs_status &= writer->options->writes_status;
	status->digest = has_event ? digest_of(status, "") : 0;
	has_changed = former ? former->digest != status->digest || former->needs_event
			     : !is_start_up || status->diagnostics.count || status->needs_status;
	status->needs_event = writer->options->writes_events && has_event && has_changed;
	if (former) {
		/* An Event that is on its way is then refused the second time. */
		if (former->digest == status->digest) {
			free(status->version);
			status->version = xstrdup(former->version);
		}
		if (writer->current == former)
			writer->current = NULL;
		list_remove(&former->of_queue);
		text_tree_remove(&writer->statuses, former);
		object_status_free(former);
	}
	if (status->is_gone) {
		object_status_free(status);
		return;
	}
	text_tree_add(&writer->statuses, status);
	list_append(&writer->queue, &status->of_queue);
	if (!writer->call.request && !evtimer_pending(writer->timer, NULL))
		evtimer_add(writer->timer, AFTER_MS(0));
}

struct status_writer *status_writer_new(const struct externaldns_options *options,
					struct kube_client *client, const struct lease *lease)
{
	struct status_writer *writer = xzalloc(sizeof(*writer));

	*writer = (struct status_writer){ .options = options, .client = client, .lease = lease };
	writer->timer = must(evtimer_new(kube_client_loop(client), on_timer, writer));
	list_init(&writer->queue);
	return writer;
}

void status_writer_free(struct status_writer *writer)
{
	if (!writer)
		return;
	kube_call_cancel(&writer->call);
	event_free(writer->timer);
	tdestroy(writer->statuses, object_status_free);
	free(writer);
}
