#include "lib/kube/list_watch.h"

#include <limits.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/paths.h"
#include "lib/kube/relist.h"
#include "lib/kube/reporter.h"
#include "lib/kube/stream_decoder.h"

#define NOT_OLDER_THAN "resourceVersionMatch=NotOlderThan"
#define PAGE_OBJECTS 500
#define PAGES_MAX 20000
#define WATCH_SECONDS_MAX 600
/* A server accepts a watch at once, though it may take long over a list. */
#define WATCH_OPEN_TIMEOUT_MS 15000
#define WATCH_BRIEF_MS 1000
#define BRIEF_WATCH_PAUSE_MS 200
#define CATCH_UP_MS 500
/* Before the first of the looks at a missing CRD that is expected. */
#define RECHECK_SOON_MS 200

struct list_watch {
	struct list member; /* of the client's, until it begins */
	struct list_watch_options options;
	string_vector texts; /* those of the options */
	struct subscriptions subscriptions;
	struct kube_client *client;
	struct kube_request *request;
	struct stream_decoder decoder;
	struct backoff backoff;
	struct event *next_try, *error_event, *impatience, *catch_up;
	struct relist relist;

	string_vector paths; /* one for each version of the API */
	size_t path_index, paths_missed;

	char *version; /* the last that was seen, or NULL */
	char *page;    /* the token that continues the list */
	size_t pages;
	bool needs_list;
	bool can_resume;        /* the server has nothing against our version, so a list can wait */
	bool is_streaming_list; /* the watch is still sending what exists */
	bool cannot_stream;     /* the server has no streaming lists */
	bool has_gaps;          /* something in this list or watch could not be read */
	bool was_absent;        /* at the last try */
	unsigned recheck_ms;    /* the last wait for an absent CRD */
	uint64_t opened_ms, ends_ms, events_before;
	struct kube_outcome error_outcome; /* what an ERROR event said */
	struct reporter reporter;
};

/* Reporting. */

static void report_unreadable(struct list_watch *watch, const char *what, const char *why)
{
	log_write(watch->has_gaps ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "%s: %s is ignored: %s",
		  watch->options.name, what, why);
	watch->has_gaps = true;
	watch->reporter.own.unreadable++;
}

const char *list_watch_name(const struct list_watch *watch)
{
	return watch->options.name;
}

const char *list_watch_path(const struct list_watch *watch)
{
	return watch->paths.items[watch->path_index];
}

struct watch_report list_watch_report(struct list_watch *watch)
{
	return reporter_read(&watch->reporter);
}

/* Requests. */

static unsigned within_silence(const struct list_watch *watch, unsigned ms)
{
	unsigned silence_ms = kube_client_silence_ms(watch->client);

	return ms < silence_ms ? ms : silence_ms;
}

static void set_text(char **field, const char *text)
{
	free(*field);
	*field = text && *text ? xstrdup(text) : NULL;
}

/* Takes the path. */
static void get(struct list_watch *watch, char *path, unsigned timeout_ms,
		const struct kube_handlers *handlers)
{
	path_add_parameter(&path, "labelSelector", watch->options.label_selector);
	path_add_parameter(&path, "fieldSelector", watch->options.field_selector);
	watch->request = kube_send(watch->client, "GET", path, NULL, timeout_ms, handlers, watch);
	free(path);
}

static void end_request(struct list_watch *watch)
{
	watch->request = NULL;
	watch->is_streaming_list = false;
	evtimer_del(watch->error_event);
	evtimer_del(watch->catch_up);
	evtimer_del(watch->impatience);
	stream_decoder_reset(&watch->decoder);
}

static void retry(struct list_watch *watch, const struct kube_outcome *outcome)
{
	unsigned wait_ms = backoff_next_ms(&watch->backoff, clock_now_ms(),
					   outcome->retry_after_seconds * 1000);

	subscriptions_abandon_list(&watch->subscriptions);
	report_failure(&watch->reporter, outcome);
	evtimer_add(watch->next_try, AFTER_MS(wait_ms));
}

static void fail_for(struct list_watch *watch, const char *why,
		     void (*fail)(struct list_watch *, const struct kube_outcome *))
{
	struct kube_outcome outcome = { .status = HTTP_STATUS_OK };

	error_format(&outcome.error, 0, "%s", why);
	fail(watch, &outcome);
}

static void on_received(void *context, const char *bytes, size_t size)
{
	struct list_watch *watch = context;

	stream_decoder_feed(&watch->decoder, bytes, size);
	report_heard(&watch->reporter);
}

/* Listing. */

static void start_watching(struct list_watch *watch);
static void get_page(struct list_watch *watch);

static void begin_list(struct list_watch *watch)
{
	relist_note_begun(&watch->relist);
	set_text(&watch->page, NULL);
	watch->pages = 0;
	watch->has_gaps = false;
	subscriptions_begin_list(&watch->subscriptions);
}

static void on_item(void *context, json_object *object, const char *fault)
{
	struct list_watch *watch = context;
	struct error error;

	if (subscriptions_deliver(&watch->subscriptions, object, fault, false, &error))
		report_unreadable(watch, "an item of the list", error.text);
}

static void complete_list(struct list_watch *watch, const char *version)
{
	/* An item that could not be read may be any of those that seem to be gone. */
	if (!subscriptions_end_list(&watch->subscriptions, !watch->has_gaps))
		relist_within(&watch->relist, watch->relist.usual_ms);
	set_text(&watch->version, version);
	watch->needs_list = watch->was_absent = watch->has_gaps = false;
	watch->can_resume = true;
	watch->paths_missed = 0;
	relist_note_complete(&watch->relist);
	watch->reporter.own.lists++;
	report_caught_up(&watch->reporter, WATCH_WATCHING);
}

/* No event comes during a list, so one that can wait must give way to the watch. */
static void give_up_list(struct list_watch *watch, const struct kube_outcome *outcome)
{
	if (!watch->can_resume) {
		retry(watch, outcome);
		return;
	}
	subscriptions_abandon_list(&watch->subscriptions);
	report_failure(&watch->reporter, outcome);
	relist_postpone(&watch->relist, outcome);
	watch->needs_list = false;
	evtimer_add(watch->next_try, AFTER_MS(0));
}

static void on_impatience(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct list_watch *watch = context;

	kube_cancel(watch->request);
	end_request(watch);
	fail_for(watch, "the API server is slow to send the list, so it is put off", give_up_list);
}

static void renew_patience(struct list_watch *watch)
{
	if (watch->can_resume)
		evtimer_add(watch->impatience, AFTER_MS(relist_patience_ms(&watch->relist)));
}

static void on_page_opened(void *context)
{
	report_heard(&((struct list_watch *)context)->reporter);
}

static void on_page_received(void *context, const char *bytes, size_t size)
{
	on_received(context, bytes, size);
	renew_patience(context);
}

static void read_envelope(struct list_watch *watch, json_object *envelope)
{
	json_object *metadata = json_get(envelope, "metadata"), *items = NULL;
	const char *version = json_get_text(metadata, "resourceVersion");

	set_text(&watch->page, json_get_text(metadata, "continue"));
	/* Taking a proxy's page for an empty list would delete everything. */
	if (!version || !*version || !json_object_object_get_ex(envelope, "items", &items) ||
	    (items && !json_object_is_type(items, json_type_array))) {
		fail_for(watch, "the API server's reply is not a whole list", give_up_list);
	} else if (watch->page && ++watch->pages == PAGES_MAX) {
		fail_for(watch, "the list has too many pages", give_up_list);
	} else if (watch->page) {
		get_page(watch);
	} else {
		complete_list(watch, version);
		start_watching(watch);
	}
}

/* A server that is starting may give 404 for a CRD that it has, so objects go at the second 404. */
static void note_absence(struct list_watch *watch, bool is_confirmed)
{
	if (is_confirmed || !subscriptions_have_objects(&watch->subscriptions)) {
		subscriptions_end_list(&watch->subscriptions, true);
		report_caught_up(&watch->reporter, WATCH_ABSENT);
	} else {
		subscriptions_abandon_list(&watch->subscriptions);
	}
	watch->recheck_ms = watch->recheck_ms ? 2 * watch->recheck_ms : RECHECK_SOON_MS;
	if (!watch->options.is_expected || watch->recheck_ms > RECHECK_MS)
		watch->recheck_ms = RECHECK_MS;
	evtimer_add(watch->next_try, AFTER_MS(jittered(within_silence(watch, watch->recheck_ms))));
}

/*
 * Returns false once every version has been tried. The objects stay meanwhile, so none goes missing
 * when an upgrade of the CRD ends one version.
 */
static bool try_next_version(struct list_watch *watch)
{
	if (++watch->paths_missed == watch->paths.count) {
		watch->paths_missed = watch->path_index = 0;
		return false;
	}
	watch->path_index = (watch->path_index + 1) % watch->paths.count;
	subscriptions_abandon_list(&watch->subscriptions);
	evtimer_add(watch->next_try, AFTER_MS(0));
	return true;
}

static void on_list_failed(struct list_watch *watch, const struct kube_outcome *outcome)
{
	bool was_absent = watch->was_absent;
	bool is_absent = outcome->status == HTTP_STATUS_NOT_FOUND && watch->options.may_be_absent &&
			 !watch->page;

	watch->can_resume &= !is_absent;
	if (is_absent && try_next_version(watch))
		return;
	watch->was_absent = is_absent;
	if (is_absent)
		note_absence(watch, was_absent);
	else
		give_up_list(watch, outcome);
}

static bool refuses_version(const struct kube_outcome *outcome)
{
	return outcome->status == HTTP_STATUS_GONE || outcome->status == HTTP_STATUS_BAD_REQUEST ||
	       outcome->version_is_too_large;
}

static void on_page_done(void *context, const struct kube_outcome *outcome)
{
	struct list_watch *watch = context;
	AUTO_PUT json_object *envelope =
		outcome->succeeded ? stream_decoder_envelope(&watch->decoder) : NULL;

	end_request(watch);
	if (outcome->succeeded) {
		watch->was_absent = false;
		read_envelope(watch, envelope);
	} else if (watch->version && !watch->page && refuses_version(outcome)) {
		log_info("%s: %s; listing the newest state", watch->options.name,
			 outcome->error.text);
		set_text(&watch->version, NULL);
		watch->can_resume = false;
		get_page(watch);
	} else {
		on_list_failed(watch, outcome);
	}
}

/*
 * Any state that is not older than ours will do, and the server's cache gives that if there is no
 * limit. With no state of ours it must be the newest: a lagging cache would lack names that exist.
 */
static void get_page(struct list_watch *watch)
{
	static const struct kube_handlers handlers = { on_page_opened, on_page_received,
						       on_page_done };
	const char *oldest = watch->page ? NULL : watch->version;
	char *path = oldest ? xformat("%s?" NOT_OLDER_THAN, list_watch_path(watch))
			    : xformat("%s?limit=%d", list_watch_path(watch), PAGE_OBJECTS);

	path_add_parameter(&path, "resourceVersion", oldest);
	path_add_parameter(&path, "continue", watch->page);
	watch->decoder.is_list = true;
	watch->decoder.visit = on_item;
	get(watch, path, kube_client_silence_ms(watch->client), &handlers);
	renew_patience(watch);
}

/* Whatever a server that is there has against a streaming list, a plain one may work. */
static void on_streaming_list_failed(struct list_watch *watch, const struct kube_outcome *outcome)
{
	unsigned status = outcome->status;

	if (!status || status == HTTP_STATUS_UNAUTHORIZED || status == HTTP_STATUS_NOT_FOUND ||
	    status == HTTP_STATUS_TOO_MANY_REQUESTS) {
		on_list_failed(watch, outcome);
		return;
	}
	log_debug("%s: no streaming list: %s", watch->options.name, outcome->error.text);
	/* The feature is off, or etcd is too old for it. */
	watch->cannot_stream =
		status == HTTP_STATUS_UNPROCESSABLE || status == HTTP_STATUS_SERVER_ERROR;
	begin_list(watch);
	get_page(watch);
}

/* Watching. */

static int apply_event(struct list_watch *watch, const char *type, json_object *object,
		       const char *fault, struct error *error)
{
	if (!type)
		return error_set(error, "%s", fault ? fault : "it has no type");
	if (!strcmp(type, "ADDED") || !strcmp(type, "MODIFIED") || !strcmp(type, "DELETED"))
		return subscriptions_deliver(&watch->subscriptions, object, fault,
					     !strcmp(type, "DELETED"), error);
	if (!strcmp(type, "BOOKMARK"))
		return 0;
	return error_set(error, "its type \"%.40s\" is unknown", type);
}

/* A request cannot be cancelled while it delivers. */
static void fail_soon(struct list_watch *watch, unsigned code, json_object *status)
{
	kube_outcome_of_status(&watch->error_outcome, code, status);
	evtimer_add(watch->error_event, AFTER_MS(0));
}

/* The first bookmark follows the last object that existed. */
static void on_initial_event(struct list_watch *watch, const char *type, json_object *object,
			     const char *fault)
{
	const char *version = json_text_at(object, "metadata", "resourceVersion");

	if (!type || !strcmp(type, "ADDED")) {
		on_item(watch, object, fault);
	} else if (!strcmp(type, "BOOKMARK") && version && *version) {
		watch->is_streaming_list = false;
		complete_list(watch, version);
	} else {
		fail_soon(watch, HTTP_STATUS_OK, NULL);
	}
}

static void on_event(void *context, json_object *event, const char *fault)
{
	json_object *object = json_get(event, "object");
	const char *version = json_text_at(object, "metadata", "resourceVersion");
	const char *type = json_get_text(event, "type");
	struct list_watch *watch = context;
	struct error error;

	if (evtimer_pending(watch->error_event, NULL))
		return;
	if (text_equal(type, "ERROR")) {
		fail_soon(watch, (unsigned)json_object_get_int(json_get(object, "code")), object);
		return;
	}
	if (watch->is_streaming_list) {
		on_initial_event(watch, type, object, fault);
		return;
	}
	watch->reporter.own.events += !text_equal(type, "BOOKMARK");
	if (apply_event(watch, type, object, fault, &error)) {
		report_unreadable(watch, "an event", error.text);
		relist_within(&watch->relist, watch->relist.usual_ms);
	} else if (version && *version) {
		set_text(&watch->version, version);
	}
}

static void on_error_event(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct list_watch *watch = context;
	bool was_listing = watch->is_streaming_list;

	kube_cancel(watch->request);
	end_request(watch);
	watch->needs_list |= watch->error_outcome.status != HTTP_STATUS_TOO_MANY_REQUESTS;
	watch->can_resume &= !refuses_version(&watch->error_outcome);
	if (was_listing)
		on_streaming_list_failed(watch, &watch->error_outcome);
	else
		retry(watch, &watch->error_outcome);
}

static void on_watch_opened(void *context)
{
	struct list_watch *watch = context;

	watch->opened_ms = clock_now_ms();
	watch->events_before = watch->reporter.own.events;
	watch->has_gaps = false;
	report_heard(&watch->reporter);
	if (watch->is_streaming_list)
		return;
	report_state(&watch->reporter, WATCH_WATCHING);
	if (watch->reporter.own.stale_since_ms)
		evtimer_add(watch->catch_up, AFTER_MS(CATCH_UP_MS));
}

/* Nothing marks the end of a resumed watch's backlog, and a refusal may come as an event. */
static void on_caught_up(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct list_watch *watch = context;

	report_caught_up(&watch->reporter, WATCH_WATCHING);
}

static bool ends_on_time(const struct list_watch *watch)
{
	uint64_t now_ms = clock_now_ms();

	return now_ms + WATCH_BRIEF_MS >= watch->ends_ms &&
	       now_ms < watch->ends_ms + WATCH_OPEN_TIMEOUT_MS;
}

static void on_watch_done(void *context, const struct kube_outcome *outcome)
{
	struct list_watch *watch = context;
	bool was_brief = clock_now_ms() - watch->opened_ms < WATCH_BRIEF_MS;
	bool was_listing = watch->is_streaming_list;

	if (evtimer_pending(watch->error_event, NULL)) {
		watch->request = NULL;
		return;
	}
	end_request(watch);
	if (was_listing) {
		on_streaming_list_failed(watch, outcome);
		return;
	}
	watch->needs_list = refuses_version(outcome) || outcome->status == HTTP_STATUS_NOT_FOUND;
	watch->can_resume = !watch->needs_list;
	relist_after_watch(&watch->relist, outcome, ends_on_time(watch));
	/* Silence may only mean that nothing changed. A new watch tells. */
	if (outcome->fell_silent && outcome->status == HTTP_STATUS_OK)
		evtimer_add(watch->next_try, AFTER_MS(0));
	else if (outcome->status == HTTP_STATUS_NOT_FOUND && watch->options.may_be_absent)
		evtimer_add(watch->next_try, AFTER_MS(jittered(WATCH_BRIEF_MS)));
	else if (!outcome->succeeded)
		retry(watch, outcome);
	else if (was_brief && watch->reporter.own.events == watch->events_before)
		fail_for(watch, "the API server ended the watch at once", retry);
	else
		evtimer_add(watch->next_try, AFTER_MS(was_brief ? BRIEF_WATCH_PAUSE_MS : 0));
}

/* A streaming list names no version, so that the server first brings its cache up to date. */
static void start_watching(struct list_watch *watch)
{
	static const struct kube_handlers handlers = { on_watch_opened, on_received,
						       on_watch_done };
	unsigned seconds = jittered(WATCH_SECONDS_MAX);
	bool lists = watch->needs_list;
	char *path = xformat("%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%u%s",
			     list_watch_path(watch), seconds,
			     lists ? "&sendInitialEvents=true&" NOT_OLDER_THAN : "");

	path_add_parameter(&path, "resourceVersion", lists ? NULL : watch->version);
	watch->is_streaming_list = lists;
	watch->ends_ms = clock_now_ms() + 1000ULL * seconds;
	watch->decoder.is_list = false;
	watch->decoder.visit = on_event;
	get(watch, path, within_silence(watch, lists ? UINT_MAX : WATCH_OPEN_TIMEOUT_MS),
	    &handlers);
}

static void on_next_try(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct list_watch *watch = context;

	list_remove(&watch->member);
	if (watch->needs_list) {
		begin_list(watch);
		if (!watch->was_absent)
			report_state(&watch->reporter, WATCH_LISTING);
	}
	/* Later lists come from all nodes at once, and only plain ones are compressed. */
	if (watch->needs_list && (watch->cannot_stream || watch->version))
		get_page(watch);
	else
		start_watching(watch);
}

static void on_relist(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct list_watch *watch = context;

	kube_cancel(watch->request);
	end_request(watch);
	watch->needs_list = true;
	if (evtimer_pending(watch->next_try, NULL))
		return;
	if (watch->has_gaps)
		fail_for(watch, "an event was lost", retry);
	else
		evtimer_add(watch->next_try, AFTER_MS(0));
}

/* Making and sharing. */

static const char *keep(struct list_watch *watch, const char *text)
{
	char *copy = text ? xstrdup(text) : NULL;

	vector_push(&watch->texts, copy);
	return copy;
}

struct list_watch *list_watch_new(struct kube_client *client,
				  const struct list_watch_options *options)
{
	struct event_base *loop = kube_client_loop(client);
	struct list_watch *watch = xzalloc(sizeof(*watch));

	watch->options = *options;
	watch->options.name = keep(watch, options->name);
	vector_push(&watch->paths, xstrdup(options->path));
	for (const char *const *older = options->older_versions; older && *older; older++)
		vector_push(&watch->paths, path_in_version(options->path, *older));
	watch->options.path = watch->paths.items[0];
	watch->options.label_selector = keep(watch, options->label_selector);
	watch->options.field_selector = keep(watch, options->field_selector);
	watch->client = client;
	watch->needs_list = true;
	watch->decoder.context = watch;
	watch->next_try = must(evtimer_new(loop, on_next_try, watch));
	watch->error_event = must(evtimer_new(loop, on_error_event, watch));
	watch->impatience = must(evtimer_new(loop, on_impatience, watch));
	watch->relist.timer = must(evtimer_new(loop, on_relist, watch));
	watch->relist.usual_ms = within_silence(watch, RECHECK_MS);
	watch->catch_up = must(evtimer_new(loop, on_caught_up, watch));
	reporter_init(&watch->reporter, watch->options.name, &watch->subscriptions);
	list_append(kube_client_new_watches(client), &watch->member);
	evtimer_add(watch->next_try, AFTER_MS(0));
	return watch;
}

struct list_watch *list_watch_find(struct kube_client *client,
				   const struct list_watch_options *options)
{
	list_for_each (member, kube_client_new_watches(client)) {
		struct list_watch *watch = container_of(member, struct list_watch, member);
		const struct list_watch_options *own = &watch->options;

		if (own->may_be_absent == options->may_be_absent &&
		    own->older_versions == options->older_versions &&
		    !strcmp(own->path, options->path) &&
		    text_equal(own->label_selector, options->label_selector) &&
		    text_equal(own->field_selector, options->field_selector))
			return watch;
	}
	return NULL;
}

void list_watch_subscribe(struct list_watch *watch, struct subscription *subscription)
{
	subscriptions_add(&watch->subscriptions, subscription);
	watch->decoder.unused_keys = watch->subscriptions.unused_keys.items;
}

void list_watch_unsubscribe(struct list_watch *watch, struct subscription *subscription)
{
	if (subscriptions_remove(&watch->subscriptions, subscription))
		return;
	list_remove(&watch->member);
	kube_cancel(watch->request);
	stream_decoder_reset(&watch->decoder);
	event_free(watch->next_try);
	event_free(watch->error_event);
	event_free(watch->impatience);
	event_free(watch->relist.timer);
	event_free(watch->catch_up);
	string_vector_free(&watch->texts);
	string_vector_free(&watch->paths);
	free(watch->version);
	free(watch->page);
	free(watch);
}
