#include "sources/cluster/options.h"

/* Leaves room for the zone's own names. */
#define CLUSTER_DOMAIN_MAX 200
#define NAMESPACE_MEMORY (256 << 20)

int cluster_domain_parse(const char *text, uint8_t domain[DNS_NAME_MAX], struct error *error)
{
	if (name_parse(text, NULL, domain, error))
		return -EINVAL;
	if (!*domain || name_is_wildcard(domain))
		return error_set(error, "the domain can be neither the root nor a wildcard");
	if (name_length(domain) - 2 > CLUSTER_DOMAIN_MAX)
		return error_set(error, "the domain is longer than %d characters",
				 CLUSTER_DOMAIN_MAX);
	return 0;
}

uint64_t namespace_limit(const namespace_limits *limits, const char *namespace)
{
	uint64_t own = 0, usual = NAMESPACE_MEMORY;

	vector_for_each (limit, limits) {
		if (!*limit->namespace)
			usual = limit->bytes;
		else if (!strcmp(limit->namespace, namespace))
			own = limit->bytes;
	}
	return own ? own : usual;
}
