/* Another server's reply, taken apart into uncompressed records. */
#pragma once

#include "dns/writer.h"

struct response {
	uint16_t flags;
	uint16_t rcode;                                /* with its EDNS bits */
	VECTOR(struct record) sections[SECTION_COUNT]; /* class IN only, so with no OPT */
	byte_vector storage;
};

/* Whether `wire` is a reply with the query's ID and question. It reads no further. */
bool response_matches(const uint8_t *wire, size_t size, const struct query *query);

/* On success the response needs response_free(). */
MUST_CHECK int response_parse(struct response *response, const uint8_t *wire, size_t size);
void response_free(struct response *response);
