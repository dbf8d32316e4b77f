/* A zone file's records as those of a tenant's server. */
#pragma once

#include "sources/files/objects.h"

/* Replaces the changesets that zone_parse() gave with virtual DNS objects. The SOA is left out. */
MUST_CHECK int tenant_zone_convert(struct contents *contents, const char *server,
				   struct problems *problems, struct error *error);
