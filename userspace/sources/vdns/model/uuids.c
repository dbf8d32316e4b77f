#include "sources/vdns/model/uuids.h"

#include <ctype.h>

#include "lib/base/digest.h"

/* That of the DNS name vdns.wiredns.io. */
static const struct uuid name_space = { { 0x76, 0x7b, 0x08, 0x36, 0x25, 0xe3, 0x58, 0xf9, 0xba,
					  0xb7, 0xaf, 0x88, 0x15, 0x0a, 0x4c, 0x23 } };
static const char digits[] = "0123456789abcdef";

struct uuid vdns_uuid(const char *kind, const char *key)
{
	uint8_t digest[SHA1_SIZE];
	AUTO_VECTOR byte_vector input = { 0 };
	struct uuid uuid;

	vector_append(&input, name_space.bytes, sizeof(name_space.bytes));
	vector_append(&input, kind, strlen(kind));
	vector_push(&input, ' ');
	vector_append(&input, key, strlen(key));
	digest_sha1(input.items, input.count, digest);
	memcpy(uuid.bytes, digest, sizeof(uuid.bytes));
	uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x50;
	uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;
	return uuid;
}

static bool follows_hyphen(size_t byte)
{
	return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

struct uuid_text uuid_text(const struct uuid *uuid)
{
	struct uuid_text written = { "" };
	char *at = written.text;

	for (size_t i = 0; i < sizeof(uuid->bytes); i++) {
		if (follows_hyphen(i))
			*at++ = '-';
		*at++ = digits[uuid->bytes[i] >> 4];
		*at++ = digits[uuid->bytes[i] & 15];
	}
	return written;
}

bool uuid_parse(const char *text, struct uuid *uuid)
{
	for (size_t i = 0; i < sizeof(uuid->bytes); i++, text += 2) {
		text += follows_hyphen(i) && *text == '-';
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
			return false;
		uuid->bytes[i] = (uint8_t)strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	}
	return !*text;
}

int uuid_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct uuid));
}

const uuid_entries *vdns_by_uuid(struct vdns_model *model, enum vdns_kind kind)
{
	uuid_entries *entries = &model->by_uuid[kind];

	if (entries->count)
		return entries;
	vdns_for_each (object, model, kind) {
		struct uuid_entry entry = { vdns_uuid(vdns_kinds[kind].kind, vdns_key(object)),
					    object };

		vector_push(entries, entry);
	}
	vector_sort(entries, uuid_compare);
	return entries;
}

size_t uuid_entries_seek(const uuid_entries *entries, const struct uuid *uuid)
{
	size_t low = 0, high = entries->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (uuid_compare(&entries->items[middle], uuid) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
