/* Reads an untrusted message's records, and writes their names out. */
#pragma once

#include "lib/dns/rdata.h"

/* How many times its own size a message may be with its names written out. */
#define READER_EXPANSION_MAX 16

struct reader {
	const uint8_t *wire;
	size_t size, at;
	uint8_t *out, *out_end;
	const uint8_t *owner; /* the last record's */
};

/* Starts after the header. Returns the memory that the records will point into, for free(). */
NEVER_NULL uint8_t *reader_start(struct reader *reader, const uint8_t *wire, size_t size);
/* Copies them to `out`. */
MUST_CHECK bool reader_store(struct reader *reader, const uint8_t *bytes, size_t size);

/* Reads up to the data, whose `length` is still as sent. Returns the fixed fields, or NULL. */
const uint8_t *reader_start_record(struct reader *reader, struct record *record);
MUST_CHECK bool reader_finish_record(struct reader *reader, struct record *record);
