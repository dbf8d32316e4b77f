/* The few messages of etcd's v3 API (rpc.proto) that we use, in protobuf's encoding. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

/* By default etcd takes 128 operations, of which those of nested transactions share what is left.
 */
#define ETCD_GROUP_CHANGES 64
#define ETCD_CHANGES_MAX 4032 /* 63 groups */

struct etcd_change {
	char *key;
	char *value; /* NULL: the key is deleted */
	/* In replies: */
	uint64_t revision;
	bool is_new;
};

typedef VECTOR(struct etcd_change) etcd_changes;

void etcd_changes_free(etcd_changes *changes);
#define AUTO_CHANGES __attribute__((cleanup(etcd_changes_free)))

enum etcd_method {
	ETCD_RANGE,
	ETCD_TXN,
	ETCD_WATCH,
	ETCD_AUTHENTICATE,
};

extern const char *const etcd_method_paths[];

struct etcd_reply {
	uint64_t revision;
	etcd_changes changes; /* a range's keys, or a watch's events */
	char *next_key;       /* of a range that has more */
	bool has_succeeded;   /* the transaction's comparison */
	bool is_created, is_canceled, is_compacted;
	char *text; /* a token, or why the watch was canceled; may be NULL */
};

/* The reply needs etcd_reply_free() either way. Keys with a NUL in them are left out. */
MUST_CHECK int etcd_reply_decode(struct etcd_reply *reply, enum etcd_method method,
				 const uint8_t *bytes, size_t size, struct error *error);
void etcd_reply_free(struct etcd_reply *reply);
#define AUTO_REPLY __attribute__((cleanup(etcd_reply_free)))

/* With no `end`, only that key. Revision 0 is the latest. */
byte_vector etcd_encode_range(const char *key, const char *end, uint64_t revision, uint64_t limit);
byte_vector etcd_encode_watch(const char *key, const char *end, uint64_t revision);
byte_vector etcd_encode_authenticate(const char *user, const char *password);
/* Makes the changes and `head`, all below `prefix`, if that key still has `head`'s revision. */
byte_vector etcd_encode_txn(const char *prefix, const struct etcd_change *head,
			    const etcd_changes *changes);
