/*
 * An earlier release may have stored data that we refuse. Such a record is not served, and stays
 * in its name's text until an edit removes or replaces its set.
 */
#pragma once

#include "lib/base/json.h"

struct refused_record {
	uint16_t type;
	uint32_t ttl;
	char *data, *cause;
};

typedef VECTOR(struct refused_record) refused_records;

/* Takes them out of a stored DNSEndpoint. */
refused_records refused_records_take(json_object *object);
/* Those of a stored text, which may be NULL. */
refused_records refused_records_in(const char *text);
/* Appends them to the DNSEndpoint of that name. */
void refused_records_put(const refused_records *records, const char *name, json_object *object);
void refused_records_free(refused_records *records);
