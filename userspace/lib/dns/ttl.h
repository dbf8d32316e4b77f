/* Seconds, or a duration such as 1h30m, with the units w, d, h, m and s. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

#define TTL_MAX 2147483647 /* RFC 2181, section 8 */

MUST_CHECK int ttl_parse(const char *text, uint32_t *ttl, struct error *error);

/* One of a SOA's times. As in BIND it has all 32 bits, and 1h30 is refused. */
MUST_CHECK int soa_time_parse(const char *text, uint32_t *seconds, struct error *error);
