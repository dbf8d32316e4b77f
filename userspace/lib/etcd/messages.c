#include "lib/etcd/messages.h"

#include "lib/base/protobuf.h"

/* Field numbers, by message. */
enum {
	REPLY_HEADER = 1,
	HEADER_REVISION = 3
};
enum {
	KV_KEY = 1,
	KV_MOD_REVISION = 3,
	KV_VERSION = 4,
	KV_VALUE = 5
};
enum {
	RANGE_KEY = 1,
	RANGE_END = 2,
	RANGE_LIMIT = 3,
	RANGE_REVISION = 4
};
enum {
	RANGE_KVS = 2,
	RANGE_MORE = 3
};
enum {
	TXN_COMPARE = 1,
	TXN_SUCCESS = 2,
	TXN_SUCCEEDED = 2
};
enum {
	COMPARE_TARGET = 2,
	COMPARE_KEY = 3,
	COMPARE_MOD_REVISION = 6,
	TARGET_MOD = 2
};
enum {
	OP_PUT = 2,
	OP_DELETE = 3,
	OP_TXN = 4,
	OP_KEY = 1,
	PUT_VALUE = 2
};
enum {
	WATCH_CREATE = 1,
	WATCH_START_REVISION = 3
};
enum {
	WATCH_CREATED = 3,
	WATCH_CANCELED,
	WATCH_COMPACTED,
	WATCH_REASON,
	WATCH_EVENTS = 11
};
enum {
	EVENT_IS_DELETE = 1,
	EVENT_KV = 2
};
enum {
	AUTH_NAME = 1,
	AUTH_PASSWORD = 2,
	AUTH_TOKEN = 2
};

const char *const etcd_method_paths[] = {
	[ETCD_RANGE] = "/etcdserverpb.KV/Range",
	[ETCD_TXN] = "/etcdserverpb.KV/Txn",
	[ETCD_WATCH] = "/etcdserverpb.Watch/Watch",
	[ETCD_AUTHENTICATE] = "/etcdserverpb.Auth/Authenticate",
};

void etcd_changes_free(etcd_changes *changes)
{
	vector_for_each (change, changes) {
		free(change->key);
		free(change->value);
	}
	vector_free(changes);
}

/* Empties the message. */
static void put_message(byte_vector *out, unsigned field, byte_vector *message)
{
	pb_put_bytes(out, field, message->items, message->count);
	vector_free(message);
}

byte_vector etcd_encode_range(const char *key, const char *end, uint64_t revision, uint64_t limit)
{
	byte_vector out = { 0 };

	pb_put_text(&out, RANGE_KEY, key);
	pb_put_text(&out, RANGE_END, end);
	pb_put_number(&out, RANGE_LIMIT, limit);
	pb_put_number(&out, RANGE_REVISION, revision);
	return out;
}

byte_vector etcd_encode_watch(const char *key, const char *end, uint64_t revision)
{
	byte_vector out = { 0 }, create = { 0 };

	pb_put_text(&create, RANGE_KEY, key);
	pb_put_text(&create, RANGE_END, end);
	pb_put_number(&create, WATCH_START_REVISION, revision);
	put_message(&out, WATCH_CREATE, &create);
	return out;
}

byte_vector etcd_encode_authenticate(const char *user, const char *password)
{
	byte_vector out = { 0 };

	pb_put_text(&out, AUTH_NAME, user);
	pb_put_text(&out, AUTH_PASSWORD, password);
	return out;
}

static void put_operation(byte_vector *txn, unsigned kind, byte_vector *request)
{
	byte_vector operation = { 0 };

	put_message(&operation, kind, request);
	put_message(txn, TXN_SUCCESS, &operation);
}

static void put_change(byte_vector *txn, const char *prefix, const struct etcd_change *change)
{
	AUTO_FREE char *key = xformat("%s%s", prefix, change->key);
	byte_vector request = { 0 };

	pb_put_text(&request, OP_KEY, key);
	pb_put_text(&request, PUT_VALUE, change->value);
	put_operation(txn, change->value ? OP_PUT : OP_DELETE, &request);
}

byte_vector etcd_encode_txn(const char *prefix, const struct etcd_change *head,
			    const etcd_changes *changes)
{
	AUTO_FREE char *key = xformat("%s%s", prefix, head->key);
	byte_vector out = { 0 }, compare = { 0 }, group = { 0 };

	pb_put_number(&compare, COMPARE_TARGET, TARGET_MOD);
	pb_put_text(&compare, COMPARE_KEY, key);
	pb_put_number(&compare, COMPARE_MOD_REVISION, head->revision);
	put_message(&out, TXN_COMPARE, &compare);
	put_change(&out, prefix, head);
	for (size_t done = 1; done <= changes->count; done++) {
		put_change(&group, prefix, &changes->items[done - 1]);
		if (done % ETCD_GROUP_CHANGES == 0 || done == changes->count)
			put_operation(&out, OP_TXN, &group);
	}
	return out;
}

/* The rest of a message. All readers of one reply share `has_failed`. */
struct reader {
	const uint8_t *at, *end;
	bool *has_failed;
};

/* It has either a number or bytes, and the other is empty. */
struct field {
	uint64_t id, number;
	struct reader bytes;
};

static uint64_t read_varint(struct reader *reader)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
		number |= (uint64_t)(*reader->at & 0x7f) << shift;
		if (*reader->at++ <= 0x7f)
			return number;
	}
	*reader->has_failed = true;
	return 0;
}

static bool read_field(struct reader *reader, struct field *field)
{
	uint64_t tag, size = 0;

	if (reader->at == reader->end)
		return false;
	tag = read_varint(reader);
	*field = (struct field){ .id = tag >> 3 };
	if ((tag & 7) == PROTOBUF_VARINT)
		field->number = read_varint(reader);
	else if ((tag & 7) == PROTOBUF_BYTES)
		size = read_varint(reader);
	else
		size = (tag & 7) == PROTOBUF_FIXED64   ? 8
		       : (tag & 7) == PROTOBUF_FIXED32 ? 4
						       : UINT64_MAX;
	*reader->has_failed |= size > (uint64_t)(reader->end - reader->at);
	if (*reader->has_failed)
		return false;
	field->bytes = (struct reader){ reader->at, reader->at + size, reader->has_failed };
	reader->at += size;
	return true;
}

/* A field that is left out has its zero value. */
static struct field find_field(struct reader message, uint64_t id)
{
	struct field field, found = { .bytes = { message.at, message.at, message.has_failed } };

	while (read_field(&message, &field))
		found = field.id == id ? field : found;
	return found;
}

static char *copy_text(struct reader bytes)
{
	return must(strndup((const char *)bytes.at, (size_t)(bytes.end - bytes.at)));
}

static void add_change(etcd_changes *changes, struct reader kv, bool is_deleted)
{
	struct reader key = find_field(kv, KV_KEY).bytes;

	if (!memchr(key.at, 0, (size_t)(key.end - key.at)))
		vector_push(changes,
			    (struct etcd_change){
				    copy_text(key),
				    is_deleted ? NULL : copy_text(find_field(kv, KV_VALUE).bytes),
				    find_field(kv, KV_MOD_REVISION).number,
				    find_field(kv, KV_VERSION).number == 1 });
}

static void read_range(struct etcd_reply *reply, struct reader message)
{
	struct reader rest = message;
	struct field field;

	while (read_field(&rest, &field)) {
		if (field.id == RANGE_KVS)
			add_change(&reply->changes, field.bytes, false);
	}
	if (find_field(message, RANGE_MORE).number) {
		AUTO_FREE char *last =
			copy_text(find_field(find_field(message, RANGE_KVS).bytes, KV_KEY).bytes);

		/* The first key after it that has no NUL. */
		reply->next_key = xformat("%s\1", last);
	}
}

static void read_watch(struct etcd_reply *reply, struct reader message)
{
	struct field field;

	reply->is_created = find_field(message, WATCH_CREATED).number;
	reply->is_canceled = find_field(message, WATCH_CANCELED).number;
	reply->is_compacted = find_field(message, WATCH_COMPACTED).number;
	reply->text = copy_text(find_field(message, WATCH_REASON).bytes);
	while (read_field(&message, &field)) {
		if (field.id == WATCH_EVENTS)
			add_change(&reply->changes, find_field(field.bytes, EVENT_KV).bytes,
				   find_field(field.bytes, EVENT_IS_DELETE).number);
	}
}

int etcd_reply_decode(struct etcd_reply *reply, enum etcd_method method, const uint8_t *bytes,
		      size_t size, struct error *error)
{
	bool has_failed = false;
	struct reader message = { bytes, bytes + size, &has_failed };

	*reply = (struct etcd_reply){
		.revision =
			find_field(find_field(message, REPLY_HEADER).bytes, HEADER_REVISION).number
	};
	if (method == ETCD_RANGE)
		read_range(reply, message);
	else if (method == ETCD_WATCH)
		read_watch(reply, message);
	else if (method == ETCD_TXN)
		reply->has_succeeded = find_field(message, TXN_SUCCEEDED).number;
	else
		reply->text = copy_text(find_field(message, AUTH_TOKEN).bytes);
	return has_failed ? error_set(error, "its reply cannot be read") : 0;
}

void etcd_reply_free(struct etcd_reply *reply)
{
	etcd_changes_free(&reply->changes);
	free(reply->next_key);
	free(reply->text);
	*reply = (struct etcd_reply){ 0 };
}
