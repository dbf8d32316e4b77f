/* A thread that keeps a session with any one member of etcd, and makes other threads' writes. */
#pragma once

#include "lib/base/callback.h"
#include "lib/etcd/session.h"
#include "lib/kube/watch_status.h"

struct etcd_client;

/* Both are called in the client's thread. After `cut_off`, the next changes are all keys. */
struct etcd_listener {
	etcd_changed_fn *changed;
	callback_fn *cut_off;
	void *context;
	bool has_copy; /* of any keys, from before the start */
};

/* The options must stay in place. */
NEVER_NULL struct etcd_client *etcd_client_new(const struct etcd_options *options);
/* Before it is started. */
void etcd_client_listen(struct etcd_client *client, struct etcd_listener listener);
void etcd_client_start(struct etcd_client *client);
/* Fails all edits, from now on. */
void etcd_client_interrupt(struct etcd_client *client);
/* Also waits for the thread. */
void etcd_client_stop(struct etcd_client *client);
void etcd_client_free(struct etcd_client *client);

struct etcd_report {
	struct watch_report watch;
	const char *url;
	bool is_cut_off;
	uint64_t revision, writes, conflicts;
};

/* From any thread, as are the two below. */
struct etcd_report etcd_client_report(struct etcd_client *client);

/* What an edit was made on. It starts zeroed. */
struct etcd_edit {
	uint64_t head_digest;
	unsigned conflicts;
};

/* Blocks until the listeners have had every write that was made before the call. */
MUST_CHECK int etcd_begin(struct etcd_client *client, struct etcd_edit *edit, struct error *error);
/*
 * Makes all changes or none, and blocks until the listeners have had them. No key may come twice.
 * -EAGAIN: there was another write since etcd_begin(), so begin again and check the edit anew.
 */
MUST_CHECK int etcd_commit(struct etcd_client *client, struct etcd_edit *edit,
			   const etcd_changes *changes, struct error *error);
