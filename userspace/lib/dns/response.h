/* Another server's reply, taken apart into uncompressed records. */
#pragma once

#include "lib/base/address.h"
#include "lib/dns/writer.h"

#define RESPONSE_ALIASES_MAX 32

typedef VECTOR(struct record) record_vector;

struct response {
	uint16_t flags;
	uint16_t rcode;       /* with its EDNS bits */
	int16_t subnet_scope; /* -1: it has no such option */
	bool has_edns;
	uint8_t errors_size;
	const uint8_t *errors;                 /* its Extended DNS Errors, as whole options */
	record_vector sections[SECTION_COUNT]; /* class IN only, so with no OPT */
	uint8_t *storage;
	union sockaddr_any sender; /* if the forwarder got it */
};

/* Whether `wire` is a reply to the query's question. It reads no further. */
bool response_matches(const uint8_t *wire, size_t size, const struct query *query);

/* On success the response needs response_free(). One with TC may end anywhere in its records. */
MUST_CHECK int response_parse(struct response *response, const uint8_t *wire, size_t size);
void response_free(struct response *response);

/* Copies it into one piece of memory, aligned for records. The copy needs no response_free(). */
size_t response_packed_size(const struct response *response);
void response_pack(struct response *copy, const struct response *response, void *memory);
/* The same, in memory of its own, for free(). */
NEVER_NULL struct response *response_copy(const struct response *response);

/* Whether it says anything about the name, as an error reply does not. It may be NULL. */
static inline bool response_is_answer(const struct response *response)
{
	return response && (response->rcode == DNS_NOERROR || response->rcode == DNS_NXDOMAIN ||
			    response->rcode == DNS_YXDOMAIN);
}

/* Whether it lacks the records that were asked for. */
bool response_is_negative(const struct response *response, uint16_t type);
