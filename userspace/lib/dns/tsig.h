/* Transaction signatures (RFC 8945). Times are in seconds since 1970. */
#pragma once

#include "lib/base/vector.h"
#include "lib/dns/name.h"

#define TSIG_MAC_MAX 64

enum tsig_error {
	TSIG_BADSIG = 16,
	TSIG_BADKEY = 17,
	TSIG_BADTIME = 18,
	TSIG_BADTRUNC = 22,
};

struct tsig_algorithm {
	const char *text;    /* as in a key file */
	const uint8_t *name; /* as in a message */
	const char *digest;  /* as OpenSSL calls it */
	uint8_t mac_size;
};

struct tsig_key {
	uint8_t name[DNS_NAME_MAX];
	const struct tsig_algorithm *algorithm;
	byte_vector secret;
};

typedef VECTOR(struct tsig_key) tsig_keys;

/* A message's TSIG record. It points into the message. */
struct tsig_record {
	const uint8_t *message;
	size_t message_size; /* without this record */
	uint8_t key_name[DNS_NAME_MAX], algorithm[DNS_NAME_MAX];
	uint64_t time;
	uint16_t fudge, original_id, error;
	uint16_t mac_size, other_size;
	const uint8_t *mac, *other;
};

/* A request and its replies, each of whose MACs covers the one before. */
struct tsig {
	const struct tsig_key *key;
	const struct tsig_record *rejected; /* the request's, if `error` is set */
	uint16_t error;
	unsigned messages; /* signed or verified so far */
	uint8_t mac_size;
	uint8_t mac[TSIG_MAC_MAX];
};

/* In any letter case. The error does not repeat the text, which may be a misplaced secret. */
MUST_CHECK int tsig_algorithm_parse(const char *text, const struct tsig_algorithm **algorithm,
				    struct error *error);
const struct tsig_key *tsig_keys_find(const tsig_keys *keys, const uint8_t *name);
void tsig_keys_free(tsig_keys *keys);
const char *tsig_error_text(enum tsig_error error);

/* Reads the record that starts at `at` and ends the message. False: it is malformed. */
MUST_CHECK bool tsig_read(struct tsig_record *record, const uint8_t *wire, size_t size, size_t at);

/*
 * Checks the next message of an exchange. Start with `{ .key = key }`, where the key is NULL if
 * we have none of the record's name. Returns DNS_NOERROR, DNS_FORMERR, or DNS_NOTAUTH with the
 * cause in `error`. After DNS_NOTAUTH, the record must stay in place until the reply is signed.
 */
MUST_CHECK unsigned tsig_verify(struct tsig *tsig, const struct tsig_record *record, uint64_t now);

/* How much tsig_sign() adds to a message. */
size_t tsig_size(const struct tsig *tsig);
/*
 * Appends the record to the next message of an exchange: a request, its reply, or a later message
 * of a transfer. Returns the new size.
 */
size_t tsig_sign(struct tsig *tsig, uint8_t *wire, size_t size, uint64_t now);
