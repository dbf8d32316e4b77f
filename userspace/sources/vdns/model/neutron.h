/*
 * Neutron's objects as ours. Each project has, on each network where it has a port, a server with
 * what Neutron's dnsmasq would answer. Their next server is the project's, which has the names with
 * a `dns_domain`. Objects are named by IDs, since tenants choose Neutron's names.
 */
#pragma once

#include "sources/vdns/model/object.h"

#define NEUTRON_MEMORY_MAX (1 << 30)

enum neutron_list {
	/* What is referred to is read later, so it is missing only if it was deleted. */
	NEUTRON_PORTS,
	NEUTRON_FLOATING_IPS,
	NEUTRON_SUBNETS,
	NEUTRON_NETWORKS,
	NEUTRON_LIST_COUNT,
};

extern const struct neutron_resource {
	const char *plural;
	const char *query; /* for only the fields that are read */
} neutron_resources[NEUTRON_LIST_COUNT];

/* It starts zeroed. */
struct neutron {
	json_object *by_id[NEUTRON_LIST_COUNT];
	size_t memory;
	bool has_floating_ips; /* as its ports show */
};

/* Keeps a reference to the item. */
MUST_CHECK int neutron_collect(struct neutron *neutron, enum neutron_list list, json_object *item,
			       struct error *error);
void neutron_decode(const struct neutron *neutron, const char *host_name, vdns_objects *objects);
void neutron_free(struct neutron *neutron);
