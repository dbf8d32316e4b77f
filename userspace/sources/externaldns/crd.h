/* A DNSEndpoint from the API, held to ExternalDNS's rules. */
#pragma once

#include "sources/externaldns/resource.h"

#define ENDPOINTS_MAX 1000

MUST_CHECK int crd_check_endpoint_size(json_object *endpoint, struct error *error);

/* An object past a limit is refused whole, and any other bad endpoint alone. */
NEVER_NULL struct resource *crd_decode(struct source_object *object);
NEVER_NULL struct resource *crd_decode_up_to(struct source_object *object, size_t endpoints_max);
