#include "lib/etcd/session.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"
#include "lib/kube/identity.h"

#define HEAD_KEY "head"
#define FORMAT 1
#define PAGE_KEYS 2000

static const unsigned timeouts_ms[] = {
	[ETCD_RANGE] = 2000,
	[ETCD_TXN] = 4000,
	[ETCD_WATCH] = 2000,
	[ETCD_AUTHENTICATE] = 4000,
};
#define PAGE_TIMEOUT_MS 15000

static char *end_of_prefix(const char *prefix)
{
	char *end = xstrdup(prefix);

	end[strlen(end) - 1]++;
	return end;
}

static uint64_t digest_of(const struct etcd_change *head)
{
	return head && head->value ? hash_text(head->value, head->revision) | 1 : 0;
}

static int read_head(struct etcd_session *session, const struct etcd_change *head,
		     struct error *error)
{
	AUTO_PUT json_object *json = head->value ? json_parse(head->value, NULL, NULL) : NULL;

	if (head->value && json_get_number(json, "format") != FORMAT)
		return error_set(error,
				 "%s" HEAD_KEY
				 " does not have format %d, which is all that this release reads: "
				 "upgrade wiredns on this host, or choose another --etcd-prefix",
				 session->options->prefix, FORMAT);
	session->head_digest = digest_of(head);
	session->head_revision = head->value ? head->revision : 0;
	session->head_write_id = json_get_number(json, "write");
	session->has_seen_write |= session->head_write_id == session->write_id;
	return 0;
}

static int deliver(struct etcd_session *session, etcd_changes *changes, bool is_all,
		   struct error *error)
{
	size_t length = strlen(session->options->prefix);

	if (is_all)
		session->head_digest = session->head_revision = 0;
	vector_for_each (change, changes) {
		if (strncmp(change->key, session->options->prefix, length) != 0)
			return error_set(error, "it sent a key that was not asked for");
		memmove(change->key, change->key + length, strlen(change->key + length) + 1);
		if (!strcmp(change->key, HEAD_KEY) && read_head(session, change, error))
			return -EINVAL;
		if (change->revision > session->revision)
			session->revision = change->revision;
	}
	if (changes->count || is_all)
		session->changed(session->context, changes, is_all);
	return 0;
}

static int read_watch(struct etcd_session *session, struct error *error)
{
	const uint8_t *bytes;
	size_t size;

	while ((bytes = grpc_stream_take(&session->watch, &size))) {
		AUTO_REPLY struct etcd_reply reply = { 0 };

		if (etcd_reply_decode(&reply, ETCD_WATCH, bytes, size, error))
			return -EINVAL;
		if (reply.is_canceled || reply.is_compacted)
			return error_set(error, "it ended the watch: %s",
					 reply.is_compacted ? "its history was compacted"
							    : reply.text);
		session->is_watching |= reply.is_created;
		if (deliver(session, &reply.changes, false, error))
			return -EINVAL;
	}
	if (!session->watch.has_ended)
		return 0;
	return grpc_stream_check(&session->watch, error) ? error_wrap(error, "the watch has ended")
							 : error_set(error, "it ended the watch");
}

int etcd_session_poll(struct etcd_session *session, unsigned ms, struct error *error)
{
	eventfd_t count;

	if (!*session->is_stopping)
		grpc_poll(&session->channel, session->wake_fd, ms);
	eventfd_read(session->wake_fd, &count);
	return *session->is_stopping ? error_set(error, "wiredns is stopping")
				     : read_watch(session, error);
}

/* One step of a wait that began at `since_ms`. */
static int await(struct etcd_session *session, uint64_t since_ms, unsigned timeout_ms,
		 const char *what, struct error *error)
{
	uint64_t waited_ms = clock_now_ms() - since_ms;

	if (waited_ms >= timeout_ms)
		return error_set(error, "%s within %u seconds", what, timeout_ms / 1000);
	return etcd_session_poll(session, timeout_ms - (unsigned)waited_ms, error);
}

/* With that header, a member that has no leader fails a request at once, and ends its watches. */
static void open_stream(struct etcd_session *session, struct grpc_stream *stream,
			enum etcd_method method, const byte_vector *request)
{
	grpc_stream_open(stream, &session->channel, etcd_method_paths[method],
			 TEXTS("hasleader: true", session->token_header), request);
}

struct call {
	enum etcd_method method;
	byte_vector request;
	unsigned timeout_ms; /* 0: the method's */
	enum grpc_status status;
};

static int call_once(struct etcd_session *session, struct call *call, struct etcd_reply *reply,
		     struct error *error)
{
	unsigned timeout_ms = call->timeout_ms ? call->timeout_ms : timeouts_ms[call->method];
	uint64_t since_ms = clock_now_ms();
	struct grpc_stream stream;
	const uint8_t *bytes;
	size_t size;
	int err = 0;

	open_stream(session, &stream, call->method, &call->request);
	while (!err && !stream.has_ended)
		err = await(session, since_ms, timeout_ms, "no reply", error);
	call->status = err ? GRPC_NO_STATUS : stream.status;
	err = err ? err : grpc_stream_check(&stream, error);
	if (!err && (bytes = grpc_stream_take(&stream, &size)))
		err = etcd_reply_decode(reply, call->method, bytes, size, error);
	else if (!err)
		err = error_set(error, "its reply is empty");
	grpc_stream_close(&stream, &session->channel);
	return err;
}

int etcd_read_user(const char *path, char **user, char **password, struct error *error)
{
	char *colon;

	if (credential_read(path, user, error))
		return -EINVAL;
	colon = *user ? strchr(*user, ':') : NULL;
	if (!colon || strchr(*user, '\n'))
		return error_set(error, "%s must have one line, USER:PASSWORD", path);
	*password = xstrdup(colon + 1);
	*colon = '\0';
	return 0;
}

static int authenticate(struct etcd_session *session, struct error *error)
{
	AUTO_FREE char *user = NULL, *password = NULL;
	AUTO_REPLY struct etcd_reply reply = { 0 };
	struct call call = { .method = ETCD_AUTHENTICATE };
	int err;

	free(session->token_header);
	session->token_header = NULL;
	if (etcd_read_user(session->options->user_file, &user, &password, error))
		return -EINVAL;
	call.request = etcd_encode_authenticate(user, password);
	err = call_once(session, &call, &reply, error);
	vector_free(&call.request);
	if (call.status == GRPC_FAILED_PRECONDITION) /* authentication is off */
		return 0;
	if (err || kube_identity_check(&(struct kube_identity){ .token = reply.text }, error))
		return error_wrap(error, "cannot log in as %s", user);
	session->token_header = xformat("token: %s", reply.text);
	return 0;
}

/* Frees the request. A token expires, or is outdated by any change to users and roles. */
static int call_member(struct etcd_session *session, struct call *call, struct etcd_reply *reply,
		       struct error *error)
{
	int err = call_once(session, call, reply, error);

	if (session->options->user_file &&
	    (call->status == GRPC_UNAUTHENTICATED || call->status == GRPC_INVALID_ARGUMENT ||
	     (call->status > GRPC_OK && strstr(error->text, " is old"))))
		err = authenticate(session, error) ? -EINVAL
						   : call_once(session, call, reply, error);
	vector_free(&call->request);
	return err;
}

static int get_head(struct etcd_session *session, struct etcd_reply *reply, struct error *error)
{
	AUTO_FREE char *key = xformat("%s" HEAD_KEY, session->options->prefix);
	struct call call = { ETCD_RANGE, .request = etcd_encode_range(key, NULL, 0, 0) };

	return call_member(session, &call, reply, error);
}

static int list(struct etcd_session *session, uint64_t revision, struct error *error)
{
	AUTO_FREE char *key = xstrdup(session->options->prefix), *end = end_of_prefix(key);
	AUTO_CHANGES etcd_changes all = { 0 };

	while (key) {
		struct call call = { ETCD_RANGE, etcd_encode_range(key, end, revision, PAGE_KEYS),
				     .timeout_ms = PAGE_TIMEOUT_MS };
		AUTO_REPLY struct etcd_reply page = { 0 };

		if (call_member(session, &call, &page, error))
			return -EINVAL;
		if (page.next_key && strcmp(page.next_key, key) <= 0)
			return error_set(
				error,
				"its list has no end: a page did not go past the one before");
		vector_for_each (change, &page.changes)
			vector_push(&all, *change);
		vector_free(&page.changes);
		free(key);
		key = page.next_key;
		page.next_key = NULL;
	}
	/* We never delete the head. */
	if (!all.count && session->expects_keys)
		return error_set(
			error,
			"it has lost all keys below %s: restore them, or start afresh with "
			"etcdctl put %s" HEAD_KEY " '{\"format\": %d}'",
			session->options->prefix, session->options->prefix, FORMAT);
	session->revision = revision;
	return deliver(session, &all, true, error);
}

static int start_watch(struct etcd_session *session, struct error *error)
{
	const char *prefix = session->options->prefix;
	AUTO_FREE char *end = end_of_prefix(prefix);
	AUTO_VECTOR byte_vector request = etcd_encode_watch(prefix, end, session->revision + 1);
	uint64_t since_ms = clock_now_ms();
	int err = 0;

	open_stream(session, &session->watch, ETCD_WATCH, &request);
	while (!err && !session->is_watching)
		err = await(session, since_ms, timeouts_ms[ETCD_WATCH], "the watch did not start",
			    error);
	return err;
}

/*
 * A watch is never resumed: after a restore, etcd takes a revision of the lost history for its own.
 * The short request comes first, so that a member which does not answer is soon given up.
 */
int etcd_session_open(struct etcd_session *session, const char *url, struct error *error)
{
	AUTO_REPLY struct etcd_reply head = { 0 };

	session->channel.url = url;
	session->channel.tls = &session->options->tls;
	if ((session->options->user_file && authenticate(session, error)) ||
	    get_head(session, &head, error) || list(session, head.revision, error))
		return -EINVAL;
	return start_watch(session, error);
}

void etcd_session_close(struct etcd_session *session)
{
	grpc_stream_close(&session->watch, &session->channel);
	grpc_disconnect(&session->channel);
	free(session->token_header);
	session->token_header = NULL;
	session->is_watching = false;
}

int etcd_session_catch_up(struct etcd_session *session, struct error *error)
{
	AUTO_REPLY struct etcd_reply reply = { 0 };
	uint64_t known = session->revision, since_ms;
	int err = get_head(session, &reply, error);

	if (!err && reply.revision < known)
		return error_set(error, "its revision went back from %" PRIu64 " to %" PRIu64,
				 known, reply.revision);
	since_ms = clock_now_ms();
	while (!err && session->head_digest != digest_of(reply.changes.items) &&
	       session->revision <= reply.revision)
		err = await(session, since_ms, timeouts_ms[ETCD_WATCH],
			    "the watch did not bring the last write", error);
	return err;
}

int etcd_session_write(struct etcd_session *session, const etcd_changes *changes,
		       bool *has_succeeded, struct error *error)
{
	AUTO_FREE char *value =
		xformat("{\"format\": %d, \"write\": %" PRIu64 "}", FORMAT, session->write_id);
	struct etcd_change head = { (char *)HEAD_KEY, value, .revision = session->head_revision };
	struct call call = { ETCD_TXN,
			     .request = etcd_encode_txn(session->options->prefix, &head, changes) };
	AUTO_REPLY struct etcd_reply reply = { 0 };
	int err = call_member(session, &call, &reply, error);

	*has_succeeded = !err && reply.has_succeeded;
	/* A write that fills etcd's quota is made in spite of that error, as the head will show. */
	if (call.status == GRPC_INVALID_ARGUMENT || call.status == GRPC_PERMISSION_DENIED ||
	    call.status == GRPC_UNAUTHENTICATED || call.status == GRPC_RESOURCE_EXHAUSTED)
		return -EPERM;
	return err;
}
