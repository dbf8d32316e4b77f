/* An UPDATE request (RFC 2136), taken apart into uncompressed records of the right form. */
#pragma once

#include "lib/dns/query.h"
#include "lib/dns/rdata.h"

/* Its class says what it means: see sections 2.4 and 2.5. */
struct update_record {
	struct record record;
	uint16_t class;
};

typedef VECTOR(struct update_record) update_records;

struct update_message {
	uint8_t zone[DNS_NAME_MAX];
	update_records prerequisites, updates;
	uint8_t *storage;
};

/*
 * For a message of which query_parse() has said QUERY_UPDATE. Returns DNS_NOERROR, or else the
 * rcode with which to reject it. It needs update_message_free() either way.
 */
MUST_CHECK unsigned update_message_parse(struct update_message *message, const struct query *query,
					 const uint8_t *wire, size_t size, struct error *error);
void update_message_free(struct update_message *message);
