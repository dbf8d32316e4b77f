#include "core/resolver/cache_file.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/dns/scrub.h"
#include "lib/dns/wire.h"

#define MAGIC "wiredns cache 1\n"

enum {
	AT_VIEW = 0,
	AT_FLAGS = 4,
	AT_LONGEST_TTL = 8,
	AT_EXPIRY = 12,
	AT_LENGTH = 20,
	ENTRY_HEAD = 22,
};

enum {
	FLAG_DO = 1,
	FLAG_CD = 2,
	FLAG_PROTECTED = 4,
};

static uint64_t to_unix_ms(const struct cache *cache)
{
	return clock_read_ns(CLOCK_REALTIME) / NS_PER_MS - timers_now(cache->timers);
}

/* Returns 0 if it does not fit. */
static size_t write_message(const struct cached *entry, uint8_t *wire)
{
	struct query query = query_make(entry->key.name, entry->key.type, 0);
	struct writer writer;

	query.has_edns = entry->response.errors_size;
	writer_start(&writer, &query, wire, DNS_MESSAGE_MAX);
	writer_add_options(&writer, entry->response.errors, entry->response.errors_size);
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		vector_for_each (record, &entry->response.sections[section]) {
			if (!writer_add(&writer, section, record))
				return 0;
		}
	}
	return writer_finish(&writer, entry->response.flags & ~DNS_RCODE_MASK,
			     entry->response.rcode);
}

static void save_entry(const struct cached *entry, uint64_t offset_ms, byte_vector *bytes)
{
	uint8_t out[ENTRY_HEAD + DNS_MESSAGE_MAX];
	uint64_t expiry = entry->expires_ms + offset_ms;
	/* A tenant's servers may be others by the next start. */
	size_t length = entry->key.view == VIEW_HOST ? write_message(entry, out + ENTRY_HEAD) : 0;

	if (!length || bytes->count + ENTRY_HEAD + length > CACHE_FILE_MAX)
		return;
	wire_set_u32(out + AT_VIEW, entry->key.view);
	wire_set_u32(out + AT_FLAGS, (entry->key.dnssec_ok ? FLAG_DO : 0) |
					     (entry->key.checking_disabled ? FLAG_CD : 0) |
					     (entry->is_protected ? FLAG_PROTECTED : 0));
	wire_set_u32(out + AT_LONGEST_TTL, entry->longest_ttl);
	wire_set_u32(out + AT_EXPIRY, (uint32_t)(expiry >> 32));
	wire_set_u32(out + AT_EXPIRY + 4, (uint32_t)expiry);
	wire_set_u16(out + AT_LENGTH, (unsigned)length);
	vector_append(bytes, out, ENTRY_HEAD + length);
}

int cache_file_save(const struct cache *cache, const char *upstreams, const char *path,
		    struct error *error)
{
	AUTO_FREE char *head = xformat(MAGIC "%s\n", upstreams);
	AUTO_VECTOR byte_vector bytes = { 0 };
	uint64_t offset_ms = to_unix_ms(cache);

	vector_append(&bytes, head, strlen(head));
	for (int pass = 0; pass < 2; pass++) {
		hashmap_for_each (struct cached, entry, &cache->entries) {
			if (entry->is_protected == !pass)
				save_entry(entry, offset_ms, &bytes);
		}
	}
	return file_replace(path, bytes.items, bytes.count, error);
}

/* Returns the entry's size, or 0 if it is damaged. */
static size_t restore_entry(struct cache *cache, const uint8_t *at, size_t left)
{
	size_t length = left < ENTRY_HEAD ? 0 : wire_get_u16(at + AT_LENGTH), name_size;
	uint8_t name[DNS_NAME_MAX];
	uint64_t expiry, offset = to_unix_ms(cache);
	const uint8_t *question;
	struct cached saved;
	struct query asked;
	uint32_t flags;

	if (length <= DNS_HEADER_SIZE || length > left - ENTRY_HEAD)
		return 0;
	question = at + ENTRY_HEAD + DNS_HEADER_SIZE;
	name_size = name_read(question, length - DNS_HEADER_SIZE, name);
	if (!name_size || DNS_HEADER_SIZE + name_size + 4 > length)
		return 0;
	flags = wire_get_u32(at + AT_FLAGS);
	expiry = (uint64_t)wire_get_u32(at + AT_EXPIRY) << 32 | wire_get_u32(at + AT_EXPIRY + 4);
	saved = (struct cached){ .key = { name, wire_get_u32(at + AT_VIEW),
					  wire_get_u16(question + name_size), flags & FLAG_DO,
					  flags & FLAG_CD },
				 .expires_ms = expiry - offset,
				 .longest_ttl = wire_get_u32(at + AT_LONGEST_TTL),
				 .is_protected = flags & FLAG_PROTECTED };
	if (response_parse(&saved.response, at + ENTRY_HEAD, length))
		return 0;
	asked = query_make(name, saved.key.type, 0);
	asked.dnssec_ok = saved.key.dnssec_ok;
	response_scrub(&saved.response, &asked);
	/* Our clock starts at boot, and cannot hold an earlier time. */
	if (expiry > offset)
		cache_restore(cache, &saved);
	response_free(&saved.response);
	return ENTRY_HEAD + length;
}

static bool starts_with(const byte_vector *bytes, const char *text)
{
	return bytes->count >= strlen(text) && !memcmp(bytes->items, text, strlen(text));
}

int cache_file_restore(struct cache *cache, const char *upstreams, const char *path,
		       struct error *error)
{
	AUTO_FREE char *head = xformat(MAGIC "%s\n", upstreams);
	AUTO_VECTOR byte_vector bytes = { 0 };
	int err = file_read(path, CACHE_FILE_MAX, &bytes, error);
	size_t size;

	if (!err)
		err = file_remove(path, error);
	if (!err && !starts_with(&bytes, MAGIC))
		err = error_set(
			error,
			"%s is not a saved cache of format 1, which is what this release reads",
			path);
	for (size_t at = strlen(head); !err && starts_with(&bytes, head) && at < bytes.count;
	     at += size) {
		size = restore_entry(cache, bytes.items + at, bytes.count - at);
		if (!size)
			err = error_set(error, "%s is damaged at byte %zu", path, at);
	}
	return err == -ENOENT ? 0 : err;
}
