#include "lib/dns/tsig.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <strings.h>

#include "lib/dns/wire.h"

#define FUDGE_SECONDS 300
#define TIME_SIZE 6
#define TIMERS_SIZE (TIME_SIZE + 2)
/* The timers, the MAC's size, the original ID, the error and the other data's size. */
#define NUMBERS_SIZE (TIMERS_SIZE + 8)
#define TRUNCATED_MAC_MIN 10
#define ADDITIONAL_COUNT_AT 10

static const struct tsig_algorithm algorithms[] = {
	{ "hmac-md5", (const uint8_t *)"\010hmac-md5\007sig-alg\003reg\003int", "MD5", 16 },
	{ "hmac-sha1", (const uint8_t *)"\011hmac-sha1", "SHA1", 20 },
	{ "hmac-sha224", (const uint8_t *)"\013hmac-sha224", "SHA224", 28 },
	{ "hmac-sha256", (const uint8_t *)"\013hmac-sha256", "SHA256", 32 },
	{ "hmac-sha384", (const uint8_t *)"\013hmac-sha384", "SHA384", 48 },
	{ "hmac-sha512", (const uint8_t *)"\013hmac-sha512", "SHA512", 64 },
};

static uint8_t *hmac(const struct tsig_algorithm *algorithm, const byte_vector *secret,
		     const byte_vector *data, uint8_t mac[TSIG_MAC_MAX])
{
	return EVP_Q_mac(NULL, "HMAC", NULL, algorithm->digest, NULL, secret->items, secret->count,
			 data->items, data->count, mac, TSIG_MAC_MAX, NULL);
}

int tsig_algorithm_parse(const char *text, const struct tsig_algorithm **algorithm,
			 struct error *error)
{
	uint8_t name[DNS_NAME_MAX], mac[TSIG_MAC_MAX] = { 0 };
	const byte_vector trial = { .items = mac, .count = sizeof(mac) };
	bool is_name = !name_parse(text, NULL, name, error);

	for (size_t i = 0; i < ARRAY_SIZE(algorithms); i++) {
		*algorithm = &algorithms[i];
		if (strcasecmp(text, algorithms[i].text) != 0 &&
		    !(is_name && name_equal(name, algorithms[i].name)))
			continue;
		if (!hmac(*algorithm, &trial, &trial, mac))
			return error_set(error, "this system's OpenSSL does not allow %s",
					 algorithms[i].text);
		return 0;
	}
	return error_set(error, "the algorithm must be hmac-md5, hmac-sha1, hmac-sha224, "
				"hmac-sha256, hmac-sha384 or hmac-sha512");
}

const struct tsig_key *tsig_keys_find(const tsig_keys *keys, const uint8_t *name)
{
	vector_for_each (key, keys) {
		if (name_equal(key->name, name))
			return key;
	}
	return NULL;
}

void tsig_keys_free(tsig_keys *keys)
{
	vector_for_each (key, keys)
		vector_free(&key->secret);
	vector_free(keys);
}

const char *tsig_error_text(enum tsig_error error)
{
	switch (error) {
	case TSIG_BADSIG:
		return "BADSIG: the signature does not match this server's secret for that key";
	case TSIG_BADKEY:
		return "BADKEY: this server has no key of that name and algorithm";
	case TSIG_BADTIME:
		return "BADTIME: the client's clock is too far from this server's";
	default:
		return "BADTRUNC: the MAC is truncated";
	}
}

static bool read_name(const uint8_t *wire, size_t size, size_t *at, uint8_t name[DNS_NAME_MAX])
{
	uint8_t sent[DNS_NAME_MAX];
	size_t length = name_expand(wire, size, at, sent);

	return length && name_read(sent, length, name);
}

bool tsig_read(struct tsig_record *record, const uint8_t *wire, size_t size, size_t at)
{
	record->message = wire;
	record->message_size = at;
	if (!read_name(wire, size, &at, record->key_name) || size - at < DNS_RECORD_FIXED_SIZE ||
	    wire_get_u16(wire + at) != DNS_TSIG || wire_get_u16(wire + at + 2) != DNS_CLASS_ANY ||
	    wire_get_u32(wire + at + 4) ||
	    wire_get_u16(wire + at + 8) != size - at - DNS_RECORD_FIXED_SIZE)
		return false;
	at += DNS_RECORD_FIXED_SIZE;
	if (!read_name(wire, size, &at, record->algorithm) || size - at < NUMBERS_SIZE)
		return false;
	record->time = (uint64_t)wire_get_u16(wire + at) << 32 | wire_get_u32(wire + at + 2);
	record->fudge = wire_get_u16(wire + at + TIME_SIZE);
	record->mac_size = wire_get_u16(wire + at + TIMERS_SIZE);
	if (size - at - NUMBERS_SIZE < record->mac_size)
		return false;
	record->mac = wire + at + TIMERS_SIZE + 2;
	at += TIMERS_SIZE + 2 + record->mac_size;
	record->original_id = wire_get_u16(wire + at);
	record->error = wire_get_u16(wire + at + 2);
	record->other_size = wire_get_u16(wire + at + 4);
	record->other = wire + at + 6;
	return size - at - 6 == record->other_size;
}

static void set_time(uint8_t at[TIME_SIZE], uint64_t time)
{
	wire_set_u16(at, (unsigned)(time >> 32));
	wire_set_u32(at + 2, (uint32_t)time);
}

static void put_u16(byte_vector *out, size_t value)
{
	vector_push(out, (uint8_t)(value >> 8));
	vector_push(out, (uint8_t)value);
}

static void put_counted(byte_vector *out, const uint8_t *bytes, size_t size)
{
	put_u16(out, size);
	if (size)
		vector_append(out, bytes, size);
}

static void put_name(byte_vector *out, const uint8_t *name)
{
	vector_append(out, name, name_length(name));
}

static void put_class_and_ttl(byte_vector *out)
{
	put_u16(out, DNS_CLASS_ANY);
	put_u16(out, 0);
	put_u16(out, 0);
}

static void put_timers(byte_vector *out, const struct tsig_record *record)
{
	uint8_t time[TIME_SIZE];

	set_time(time, record->time);
	vector_append(out, time, sizeof(time));
	put_u16(out, record->fudge);
}

/* Section 4.3. `additional_count` leaves the record out. */
static void compute_mac(const struct tsig *tsig, const struct tsig_record *record,
			unsigned additional_count, uint8_t mac[TSIG_MAC_MAX])
{
	AUTO_VECTOR byte_vector data = { 0 };

	if (tsig->messages)
		put_counted(&data, tsig->mac, tsig->mac_size);
	put_u16(&data, record->original_id);
	vector_append(&data, record->message + 2, ADDITIONAL_COUNT_AT - 2);
	put_u16(&data, additional_count);
	vector_append(&data, record->message + DNS_HEADER_SIZE,
		      record->message_size - DNS_HEADER_SIZE);
	if (tsig->messages < 2) {
		put_name(&data, record->key_name);
		put_class_and_ttl(&data);
		put_name(&data, record->algorithm);
		put_timers(&data, record);
		put_u16(&data, record->error);
		put_counted(&data, record->other, record->other_size);
	} else {
		put_timers(&data, record);
	}
	must(hmac(tsig->key->algorithm, &tsig->key->secret, &data, mac));
}

static void keep_mac(struct tsig *tsig, const struct tsig_record *record)
{
	memcpy(tsig->mac, record->mac, record->mac_size);
	tsig->mac_size = (uint8_t)record->mac_size;
	tsig->messages++;
}

static unsigned reject(struct tsig *tsig, const struct tsig_record *record, enum tsig_error error)
{
	tsig->rejected = record;
	tsig->error = error;
	return DNS_NOTAUTH;
}

/* Section 5.2. */
unsigned tsig_verify(struct tsig *tsig, const struct tsig_record *record, uint64_t now)
{
	const struct tsig_key *key = tsig->key;
	uint8_t mac[TSIG_MAC_MAX];

	if (!key || !name_equal(key->name, record->key_name) ||
	    !name_equal(key->algorithm->name, record->algorithm))
		return reject(tsig, record, TSIG_BADKEY);
	if (record->mac_size > key->algorithm->mac_size || record->mac_size < TRUNCATED_MAC_MIN ||
	    record->mac_size < key->algorithm->mac_size / 2)
		return DNS_FORMERR;
	compute_mac(tsig, record, wire_get_u16(record->message + ADDITIONAL_COUNT_AT) - 1U, mac);
	if (CRYPTO_memcmp(mac, record->mac, record->mac_size))
		return reject(tsig, record, TSIG_BADSIG);
	keep_mac(tsig, record);
	if (now > record->time + record->fudge || now + record->fudge < record->time)
		return reject(tsig, record, TSIG_BADTIME);
	if (record->mac_size < key->algorithm->mac_size)
		return reject(tsig, record, TSIG_BADTRUNC);
	return DNS_NOERROR;
}

/* All but the message and the bytes of the MAC and of the other data. Section 5.3.2. */
static void describe_next(const struct tsig *tsig, struct tsig_record *record, uint64_t now)
{
	bool is_late = tsig->error == TSIG_BADTIME;
	bool has_mac = tsig->error != TSIG_BADKEY && tsig->error != TSIG_BADSIG;

	name_copy(record->key_name, tsig->error ? tsig->rejected->key_name : tsig->key->name);
	name_copy(record->algorithm,
		  tsig->error ? tsig->rejected->algorithm : tsig->key->algorithm->name);
	/* With its own time, a client whose clock is wrong can still verify the reply. */
	record->time = is_late ? tsig->rejected->time : now;
	record->fudge = is_late ? tsig->rejected->fudge : FUDGE_SECONDS;
	record->error = tsig->error;
	record->mac_size = has_mac ? tsig->key->algorithm->mac_size : 0;
	record->other_size = is_late ? TIME_SIZE : 0;
}

static size_t data_size(const struct tsig_record *record)
{
	return name_length(record->algorithm) + NUMBERS_SIZE + record->mac_size +
	       record->other_size;
}

size_t tsig_size(const struct tsig *tsig)
{
	struct tsig_record record;

	describe_next(tsig, &record, 0);
	return name_length(record.key_name) + DNS_RECORD_FIXED_SIZE + data_size(&record);
}

size_t tsig_sign(struct tsig *tsig, uint8_t *wire, size_t size, uint64_t now)
{
	unsigned additional_count = wire_get_u16(wire + ADDITIONAL_COUNT_AT);
	uint8_t mac[TSIG_MAC_MAX], our_time[TIME_SIZE];
	struct tsig_record record = { .message = wire,
				      .message_size = size,
				      .original_id = wire_get_u16(wire),
				      .mac = mac,
				      .other = our_time };
	AUTO_VECTOR byte_vector out = { 0 };

	describe_next(tsig, &record, now);
	set_time(our_time, now);
	if (record.mac_size) {
		compute_mac(tsig, &record, additional_count, mac);
		keep_mac(tsig, &record);
	}
	put_name(&out, record.key_name);
	put_u16(&out, DNS_TSIG);
	put_class_and_ttl(&out);
	put_u16(&out, data_size(&record));
	put_name(&out, record.algorithm);
	put_timers(&out, &record);
	put_counted(&out, record.mac, record.mac_size);
	put_u16(&out, record.original_id);
	put_u16(&out, record.error);
	put_counted(&out, record.other, record.other_size);
	memcpy(wire + size, out.items, out.count);
	wire_set_u16(wire + ADDITIONAL_COUNT_AT, additional_count + 1);
	return size + out.count;
}
