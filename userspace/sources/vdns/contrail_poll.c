#include "sources/vdns/contrail_poll.h"

#include <curl/curl.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "lib/base/worker.h"
#include "lib/kube/backoff.h"
#include "sources/vdns/model/contrail.h"

#define PAGE_OBJECTS 256
#define PAGES_MAX 4096
#define REPLY_BYTES_MAX (64 << 20)
#define REQUEST_SECONDS 60L

struct contrail_poll {
	const struct vdns_settings *settings;
	struct vdns_inbox *inbox;
	const _Atomic bool *is_stopping;
	struct worker *worker; /* NULL until it is started */
	struct event *timer;
	struct watch_report report;

	/* The worker's, during a poll: */
	CURL *transfer;
	byte_vector reply;
	size_t memory;
	uint64_t digest, posted_digest, count;
	struct error error;
	int err;
};

static size_t on_body(char *bytes, size_t one UNUSED, size_t size, void *context)
{
	struct contrail_poll *poll = context;

	if (poll->reply.count + size > REPLY_BYTES_MAX)
		return 0;
	vector_append(&poll->reply, bytes, size);
	return size;
}

static int on_progress(void *poll, curl_off_t a UNUSED, curl_off_t b UNUSED, curl_off_t c UNUSED,
		       curl_off_t d UNUSED)
{
	return *((struct contrail_poll *)poll)->is_stopping;
}

static json_object *get(struct contrail_poll *poll, const char *url)
{
	json_object *reply = NULL;
	long status = 0;
	CURLcode result;

	curl_easy_setopt(poll->transfer, CURLOPT_URL, url);
	result = curl_easy_perform(poll->transfer);
	curl_easy_getinfo(poll->transfer, CURLINFO_RESPONSE_CODE, &status);
	poll->digest = hash_bytes(poll->reply.items, poll->reply.count, poll->digest);
	vector_push(&poll->reply, 0);
	if (result == CURLE_WRITE_ERROR)
		error_format(&poll->error, 0, "the reply is longer than %d bytes", REPLY_BYTES_MAX);
	else if (result)
		error_format(&poll->error, 0, "%s", curl_easy_strerror(result));
	else if (status != HTTP_STATUS_OK)
		error_format(&poll->error, 0, "status %ld", status);
	else if (!(reply = json_parse((char *)poll->reply.items, NULL, NULL)))
		error_format(&poll->error, 0, "the reply is not whole JSON");
	poll->reply.count = 0;
	return reply;
}

/* Replaces `*marker` with the next page's, or NULL. */
static int get_page(struct contrail_poll *poll, const char *plural, char **marker,
		    json_object *found)
{
	char *escaped = must(curl_easy_escape(NULL, *marker, 0));
	AUTO_FREE char *url = xformat("%s/%s?detail=true&page_limit=%d&page_marker=%s",
				      poll->settings->contrail_url, plural, PAGE_OBJECTS, escaped);
	AUTO_PUT json_object *page = get(poll, url);
	const char *next = json_get_text(page, "marker");
	int err = page ? 0 : -EIO;

	if (page && !json_object_is_type(json_get(page, plural), json_type_array))
		err = error_set(&poll->error, "the reply is not a list");
	else if (text_equal(next, *marker))
		err = error_set(&poll->error, "the list has no end");
	contrail_collect(page, found, &poll->memory);
	if (poll->memory > CONTRAIL_MEMORY_MAX)
		err = error_set(&poll->error, "the objects take more than %d bytes of memory",
				CONTRAIL_MEMORY_MAX);
	free(*marker);
	*marker = next && *next && !err ? xstrdup(next) : NULL;
	curl_free(escaped);
	return err;
}

static int get_all(struct contrail_poll *poll, const char *type, json_object *found)
{
	AUTO_FREE char *plural = xformat("%ss", type), *marker = xstrdup("None");
	int err = 0;

	for (size_t pages = 0; marker && !err; pages++)
		err = pages < PAGES_MAX ? get_page(poll, plural, &marker, found)
					: error_set(&poll->error, "the list has more than %d pages",
						    PAGES_MAX);
	if (err)
		error_prepend(&poll->error, "%s", plural);
	return err;
}

/* It is read for each poll, so that whoever gets it from Keystone can renew it. */
static int make_headers(struct contrail_poll *poll, struct curl_slist **headers)
{
	const char *path = poll->settings->contrail_token_file;
	struct kube_identity identity = { 0 };
	int err = 0;

	*headers = must(curl_slist_append(NULL, "Accept: application/json"));
	if (path && (credential_read(path, &identity.token, &poll->error) ||
		     kube_identity_check(&identity, &poll->error)))
		err = error_wrap(&poll->error, "--contrail-token-file");
	if (!err && identity.token) {
		AUTO_FREE char *line = xformat("X-Auth-Token: %s", identity.token);

		*headers = must(curl_slist_append(*headers, line));
	}
	kube_identity_free(&identity);
	return err;
}

static void run(void *context)
{
	AUTO_PUT json_object *found = json_object_new_object();
	struct contrail_poll *poll = context;
	struct curl_slist *headers;

	poll->digest = 1;
	poll->memory = 0;
	poll->err = make_headers(poll, &headers);
	curl_easy_setopt(poll->transfer, CURLOPT_HTTPHEADER, headers);
	for (const char *const *type = contrail_types; *type && !poll->err; type++)
		poll->err = get_all(poll, *type, found);
	curl_easy_setopt(poll->transfer, CURLOPT_HTTPHEADER, NULL);
	curl_slist_free_all(headers);
	vector_free(&poll->reply);
	if (!poll->err && poll->digest != poll->posted_digest) {
		vdns_batches batches = { 0 };
		vdns_objects objects = { 0 };

		contrail_decode(found, &objects);
		poll->count = objects.count;
		poll->posted_digest = poll->digest;
		vdns_batches_add(&batches, BATCH_ALL, CONTRAIL_ORIGIN, NULL, &objects);
		vdns_inbox_post(poll->inbox, &batches);
	}
}

static void on_done(void *context)
{
	struct contrail_poll *poll = context;
	struct watch_report *report = &poll->report;
	unsigned wait_ms = poll->settings->contrail_seconds * 1000;

	if (*poll->is_stopping)
		return;
	if (poll->err && strcmp(poll->error.text, report->error.text) != 0)
		log_warning("contrail: %s; its last objects stay", poll->error.text);
	if (!poll->err && *report->error.text)
		log_info("contrail: up to date again");
	report->state = poll->err ? WATCH_RETRYING : WATCH_POLLING;
	report->error = poll->err ? poll->error : (struct error){ .text = "" };
	report->failures += poll->err != 0;
	report->lists += !poll->err;
	report->has_synced = report->lists;
	report->objects = poll->count;
	if (!poll->err)
		report->heard_ms = report->stale_since_ms = clock_now_ms();
	evtimer_add(poll->timer, AFTER_MS(wait_ms / 2 + jittered(wait_ms / 2)));
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct contrail_poll *poll = context;

	if (!*poll->is_stopping)
		worker_submit(poll->worker, run, on_done, poll);
}

static void start(void *context, struct event_base *loop)
{
	struct contrail_poll *poll = context;
	CURL *transfer;

	must(curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : poll);
	transfer = poll->transfer = must(curl_easy_init());
	curl_easy_setopt(transfer, CURLOPT_PROXY, "");
	curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(transfer, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	curl_easy_setopt(transfer, CURLOPT_USERAGENT, "wiredns/" WIREDNS_VERSION);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, poll);
	curl_easy_setopt(transfer, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(transfer, CURLOPT_XFERINFODATA, poll);
	curl_easy_setopt(transfer, CURLOPT_NOPROGRESS, 0L);
	if (poll->settings->contrail_ca) {
		curl_easy_setopt(transfer, CURLOPT_CAINFO, poll->settings->contrail_ca);
		curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
	}
	poll->worker = worker_new(loop, "contrail");
	poll->timer = must(evtimer_new(loop, on_timer, poll));
	evtimer_add(poll->timer, AFTER_MS(0));
}

static void add_status(void *context, watch_statuses *statuses)
{
	const struct contrail_poll *poll = context;

	vector_push(statuses,
		    (struct watch_status){ xstrdup(CONTRAIL_ORIGIN), .report = poll->report });
}

static void close_source(void *context)
{
	struct contrail_poll *poll = context;

	if (poll->worker) {
		worker_free(poll->worker);
		event_free(poll->timer);
		curl_easy_cleanup(poll->transfer);
		curl_global_cleanup();
	}
	free(poll);
}

struct vdns_source contrail_poll_open(const struct vdns_settings *settings,
				      struct vdns_inbox *inbox, const _Atomic bool *is_stopping)
{
	struct contrail_poll poll = { settings, inbox, .is_stopping = is_stopping };

	return (struct vdns_source){ xmemdup(&poll, sizeof(poll)), start, add_status,
				     close_source };
}
