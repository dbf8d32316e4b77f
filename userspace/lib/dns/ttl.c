#include "lib/dns/ttl.h"

#include <ctype.h>
#include <stdbool.h>

static int parse_seconds(const char *text, uint32_t max, bool may_omit_last_unit, uint32_t *value,
			 struct error *error)
{
	static const char units[] = "smhdw";
	static const uint32_t seconds[] = { 1, 60, 3600, 86400, 604800 };
	const char *at = text;
	uint64_t total = 0;

	while (isdigit((unsigned char)*at) && total <= max) {
		char *end;
		uint64_t number = strtoull(at, &end, 10);
		const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;

		if (!*end && total && !may_omit_last_unit)
			return error_set(error, "\"%s\" needs a unit after its last number", text);
		total += (number > max ? max + 1ULL : number) * (unit ? seconds[unit - units] : 1);
		at = end + (unit != NULL);
	}
	if (at == text || *at || total > max)
		return error_set(error, "\"%s\" is not a number of seconds from 0 to %u", text,
				 max);
	*value = (uint32_t)total;
	return 0;
}

int ttl_parse(const char *text, uint32_t *ttl, struct error *error)
{
	return parse_seconds(text, TTL_MAX, true, ttl, error);
}

int soa_time_parse(const char *text, uint32_t *seconds, struct error *error)
{
	return parse_seconds(text, UINT32_MAX, false, seconds, error);
}
