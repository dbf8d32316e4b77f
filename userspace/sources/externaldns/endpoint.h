/* One of ExternalDNS's endpoints: a name, a type, a TTL and targets. */
#pragma once

#include "core/store/changeset.h"
#include "lib/base/document.h"

#define DNSENDPOINT_KIND "DNSEndpoint"
#define DNSENDPOINT_API_VERSION "externaldns.k8s.io/v1alpha1"

/* All that a DNSEndpoint's endpoint can have. It ends with NULL. */
extern const char *const endpoint_fields[];

/* Set the first three, and zero the rest. It needs endpoint_reader_free(). */
struct endpoint_reader {
	struct changeset *changeset;
	uint32_t default_ttl;
	bool takes_any_star; /* in a TXT record's name, as in k8s.a-*.example.com */

	/* Of the current endpoint, as far as it was read: */
	json_object *fields;
	bool has_name;
	uint8_t name[DNS_NAME_MAX];
	uint16_t type; /* TYPE_OTHERS: it has none */
	uint32_t ttl;  /* 0: the default */

	struct error error;
	unsigned line; /* of the field last read */
	byte_vector rdata;
};

/* All but the targets. */
MUST_CHECK int endpoint_read_head(struct endpoint_reader *reader, json_object *fields,
				  bool needs_type);
/* Adds all of them, a list or a single one, to the changeset; or none. */
MUST_CHECK int endpoint_read_targets(struct endpoint_reader *reader, json_object *targets);
void endpoint_reader_free(struct endpoint_reader *reader);
