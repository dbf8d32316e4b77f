#include "sources/vdns/contrail_poll.h"

#include "lib/base/text.h"
#include "lib/http/client.h"
#include "sources/vdns/model/contrail.h"
#include "sources/vdns/poll.h"

#define PAGE_OBJECTS 256
#define PAGES_MAX 4096

struct contrail_poll {
	const struct vdns_settings *settings;
	struct http_client *http;
};

/* One poll. */
struct reading {
	struct contrail_poll *poll;
	json_object *found;
	const char *token;
	size_t memory;
	uint64_t digest;
	struct error *error;
};

static json_object *get(struct reading *reading, const char *url)
{
	struct http_client_tls tls = { .authority = reading->poll->settings->contrail_ca };
	struct http_client_call call = { url, reading->token, .tls = &tls,
					 .digest = &reading->digest };

	return http_client_call(reading->poll->http, &call, reading->error);
}

/* Replaces `*marker` with the next page's, or NULL. */
static int get_page(struct reading *reading, const char *plural, char **marker)
{
	AUTO_FREE char *escaped = http_escape(*marker);
	AUTO_FREE char *url =
		xformat("%s/%s?detail=true&page_limit=%d&page_marker=%s",
			reading->poll->settings->contrail_url, plural, PAGE_OBJECTS, escaped);
	AUTO_PUT json_object *page = get(reading, url);
	const char *next = json_get_text(page, "marker");
	int err = page ? 0 : -EIO;

	if (page && !json_object_is_type(json_get(page, plural), json_type_array))
		err = error_set(reading->error, "the reply is not a list");
	else if (text_equal(next, *marker))
		err = error_set(reading->error, "the list has no end");
	contrail_collect(page, reading->found, &reading->memory);
	if (reading->memory > CONTRAIL_MEMORY_MAX)
		err = error_set(reading->error, "the objects take more than %d bytes of memory",
				CONTRAIL_MEMORY_MAX);
	free(*marker);
	*marker = next && *next && !err ? xstrdup(next) : NULL;
	return err;
}

static int get_all(struct reading *reading, const char *type)
{
	AUTO_FREE char *plural = xformat("%ss", type), *marker = xstrdup("None");
	int err = 0;

	for (size_t pages = 0; marker && !err; pages++)
		err = pages < PAGES_MAX ? get_page(reading, plural, &marker)
					: error_set(reading->error,
						    "the list has more than %d pages", PAGES_MAX);
	if (err)
		error_prepend(reading->error, "%s", plural);
	return err;
}

static int read_all(void *context, uint64_t *digest, vdns_objects *objects, struct error *error)
{
	AUTO_PUT json_object *found = json_object_new_object();
	struct reading reading = { context, found, .digest = 1, .error = error };
	const char *path = reading.poll->settings->contrail_token_file;
	struct kube_identity identity = { 0 };
	int err = 0;

	/* It is read for each poll, so that whoever gets it from Keystone can renew it. */
	if (path && (credential_read(path, &identity.token, error) ||
		     kube_identity_check(&identity, error)))
		err = error_wrap(error, "--contrail-token-file");
	reading.token = identity.token;
	for (const char *const *type = contrail_types; *type && !err; type++)
		err = get_all(&reading, *type);
	kube_identity_free(&identity);
	if (!err && reading.digest != *digest)
		contrail_decode(found, objects);
	*digest = reading.digest;
	return err;
}

static void close_poll(void *context)
{
	struct contrail_poll *poll = context;

	http_client_free(poll->http);
	free(poll);
}

struct vdns_source contrail_poll_open(const struct vdns_settings *settings,
				      struct vdns_inbox *inbox, const _Atomic bool *is_stopping)
{
	struct contrail_poll poll = { settings,
				      http_client_new(POLL_REQUEST_SECONDS, is_stopping) };
	struct vdns_poller poller = { CONTRAIL_ORIGIN, settings->contrail_seconds, read_all,
				      close_poll, xmemdup(&poll, sizeof(poll)) };

	return vdns_poll_open(&poller, inbox, is_stopping);
}
