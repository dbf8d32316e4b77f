/* ExternalDNS's DNSEndpoint, as files and the state folder have it. */
#pragma once

#include "sources/externaldns/endpoint.h"

struct decoding {
	uint32_t default_ttl;
	struct problems *problems;
};

/* Returns the object's finished changeset, under the name `label`. What is refused is left out. */
NEVER_NULL struct changeset *dnsendpoint_decode(json_object *object, const char *label,
						const struct decoding *decoding);
/* For an added name, which an UPDATE may have given a star anywhere. */
NEVER_NULL struct changeset *dnsendpoint_decode_stored(json_object *object, const char *label,
						       const struct decoding *decoding);

/* Appends to a DNSEndpoint's `spec.endpoints` the entry that decodes to this set. */
void dnsendpoint_encode(json_object *endpoints, const uint8_t *name, const struct rrset *rrset);
