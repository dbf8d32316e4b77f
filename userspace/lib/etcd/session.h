/*
 * A connection to one member of etcd, with a watch of all keys below a prefix. Its calls block.
 *
 * Every write of ours also changes the key `head`, which has the format's number and a random one.
 * So one comparison tells whether anything has changed, even across a restore.
 */
#pragma once

#include "lib/etcd/grpc.h"
#include "lib/etcd/messages.h"

struct etcd_options {
	string_vector urls;
	char *prefix; /* it ends with a slash */
	struct grpc_tls tls;
	char *user_file; /* with USER:PASSWORD; may be NULL */
};

/* Keys are without the prefix. With `is_all`, any other key is gone. */
typedef void etcd_changed_fn(void *context, const etcd_changes *changes, bool is_all);

struct etcd_session {
	const struct etcd_options *options;
	etcd_changed_fn *changed;
	void *context;
	int wake_fd; /* an eventfd */
	const _Atomic bool *is_stopping;
	bool expects_keys; /* so a list of none is an error */

	/* As far as `changed` has been told: */
	uint64_t revision;
	uint64_t head_digest; /* 0: there is no head */
	bool has_seen_write;  /* the one with `write_id` */
	uint64_t write_id, head_write_id;

	/* Only for session.c: */
	struct grpc_channel channel;
	struct grpc_stream watch;
	bool is_watching;
	char *token_header;
	uint64_t head_revision;
};

/* After any failure but -EPERM, the session must be closed before it is opened again. */

/* Lists all keys, and starts the watch. */
MUST_CHECK int etcd_session_open(struct etcd_session *session, const char *url,
				 struct error *error);
void etcd_session_close(struct etcd_session *session);

/* Follows the watch for up to `ms`, or until it is woken. A closed session only waits. */
MUST_CHECK int etcd_session_poll(struct etcd_session *session, unsigned ms, struct error *error);
/* Returns once the watch has brought every write of ours that a majority of members has. */
MUST_CHECK int etcd_session_catch_up(struct etcd_session *session, struct error *error);
/*
 * Makes the changes, as `write_id`, unless the head has changed. -EPERM means that etcd refused
 * them. After any other failure they may have been made.
 */
MUST_CHECK int etcd_session_write(struct etcd_session *session, const etcd_changes *changes,
				  bool *has_succeeded, struct error *error);

/* Both need free() either way. */
MUST_CHECK int etcd_read_user(const char *path, char **user, char **password, struct error *error);
