/* Records' data, between text and uncompressed wire form. It is read and checked as BIND does. */
#pragma once

#include "lib/dns/name.h"
#include "lib/dns/rrtype.h"
#include "lib/dns/tokens.h"
#include "lib/dns/ttl.h"

/* Leaves room for the longest question and owner in a TCP message. */
#define RDATA_MAX 64000
/* The serial, refresh, retry, expire and minimum that end a SOA's data. */
#define SOA_NUMBERS_SIZE 20

struct record {
	const uint8_t *owner;
	const uint8_t *rdata;
	uint32_t ttl;
	uint16_t type;
	uint16_t length;
};

/* Checks data that came from outside, and puts in lower case the names that rdata_parse() would. */
MUST_CHECK int rdata_check(uint16_t type, uint8_t *rdata, size_t length, struct error *error);

/* Replaces `rdata`. Names are read as name_parse() does with this `origin`. */
MUST_CHECK int rdata_parse(uint16_t type, const struct token *tokens, size_t count,
			   const uint8_t *origin, byte_vector *rdata, struct error *error);

/*
 * Replaces `rdata` with an ExternalDNS target. That is zone-file text with host names, except
 * that a TXT target not wholly in quotes is the text itself.
 */
MUST_CHECK int rdata_parse_target(uint16_t type, const char *target, size_t length,
				  byte_vector *rdata, struct error *error);

/* Takes any bytes. If rdata_check() passes them, both parsers read the text back to the same. */
NEVER_NULL char *rdata_text(uint16_t type, const uint8_t *rdata, size_t length);

/* The record as a line of a zone file. */
NEVER_NULL char *record_text(const struct record *record);

const char *rcode_text(unsigned rcode);

/* Where a type's data holds names. */
struct rdata_names {
	uint8_t offset;
	uint8_t count;
	bool compressible; /* only in the types of RFC 1035 (RFC 3597, section 4) */
};

static inline struct rdata_names rdata_names(uint16_t type)
{
	switch (type) {
	case DNS_NS:
	case DNS_CNAME:
	case DNS_PTR:
		return (struct rdata_names){ 0, 1, true };
	case DNS_SOA:
		return (struct rdata_names){ 0, 2, true };
	case DNS_MX:
		return (struct rdata_names){ 2, 1, true };
	case DNS_SRV:
		return (struct rdata_names){ 6, 1, false };
	case DNS_DNAME:
		return (struct rdata_names){ 0, 1, false };
	default:
		return (struct rdata_names){ 0 };
	}
}
