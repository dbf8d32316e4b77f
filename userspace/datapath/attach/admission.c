#include "datapath/attach/admission.h"

#include <bpf/bpf.h>

#include "headers/dns.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"

static void set_port_bits(uint8_t *ports, const sockaddr_vector *sockets)
{
	vector_for_each (socket, sockets)
		ports[sockaddr_port(socket) / 8] |= 1U << sockaddr_port(socket) % 8;
}

static void set_ports(struct shared *shared, const struct link_plan *plan)
{
	uint8_t ports[sizeof(shared->ports)] = { 0 };

	/* Built aside, so that a port which stays is never off. */
	set_port_bits(ports, plan->listen);
	set_port_bits(ports, &plan->intercept);
	set_port_bits(ports, &plan->backends);
	set_port_bits(ports, plan->external);
	if (plan->uses_dns_port)
		ports[DNS_PORT / 8] |= 1U << DNS_PORT % 8;
	memcpy(shared->ports, ports, sizeof(ports));
}

void admission_changed(struct shared *shared)
{
	__atomic_add_fetch(&shared->admission_epoch, 1, __ATOMIC_RELEASE);
}

static struct link_address address_of(const struct ip *ip, uint16_t port, uint8_t flags)
{
	struct link_address address = { .port = htons(port), .ipv6 = ip->is_ipv6, .flags = flags };

	memcpy(address.ip, ip->bytes, sizeof(address.ip));
	return address;
}

static void add_address(struct link_entry *entry, const struct ip *ip, uint16_t port, uint8_t flags)
{
	struct link_address address = address_of(ip, port, flags);

	for (uint32_t i = 0; i < entry->address_count; i++) {
		if (!memcmp(&entry->addresses[i], &address, offsetof(struct link_address, flags)))
			return;
	}
	/* The daemon's sockets serve a wildcard's addresses past the limit. */
	if (entry->address_count < LINK_ADDRESSES_MAX)
		entry->addresses[entry->address_count++] = address;
}

/* Adds those of the host's addresses that this socket serves and that the link can reach. */
static void add_owned(struct link_entry *entry, const struct host *host,
		      const union sockaddr_any *socket, bool of_this_link, uint8_t flags)
{
	struct ip bound = sockaddr_ip(socket);

	vector_for_each (owned, &host->addresses) {
		if ((owned->ifindex == entry->ifindex) != of_this_link ||
		    ip_is_loopback(&owned->ip) || (ip_is_link_local(&owned->ip) && !of_this_link))
			continue;
		if (ip_is_unspecified(&bound) ? bound.is_ipv6 == owned->ip.is_ipv6
					      : ip_equal(&bound, &owned->ip))
			add_address(entry, &owned->ip, sockaddr_port(socket), flags);
	}
}

static void add_client(struct link_entry *entry, const struct link_spec *spec)
{
	entry->flags |= LINK_POD | (spec->own_names_only ? LINK_OWN_NAMES : 0) |
			(uint32_t)spec->closed_paths << LINK_CLOSED_PATHS_SHIFT;
	memcpy(&entry->pod_ipv4, spec->client_ips[0].bytes, sizeof(entry->pod_ipv4));
	memcpy(entry->pod_ipv6, spec->client_ips[1].bytes, sizeof(entry->pod_ipv6));
}

static void add_listened(struct link_entry *entry, const struct host *host,
			 const sockaddr_vector *sockets, uint8_t flags)
{
	vector_for_each (socket, sockets)
		add_owned(entry, host, socket, true, flags);
	vector_for_each (socket, sockets)
		add_owned(entry, host, socket, false, flags);
}

void admission_make_entry(struct link_entry *entry, const struct link_plan *plan,
			  const struct link_state *state, enum hook hook)
{
	const struct host_link *link = &state->link;
	const struct link_spec *spec = &state->spec;
	bool is_tenants = spec->view != VIEW_HOST;

	*entry = (struct link_entry){
		.ifindex = link->ifindex,
		.view = spec->view,
		.generation = link->generation,
		.mtu = link->mtu,
		.segment = link_segment(link),
		.flags = (hook == HOOK_GENERIC ? LINK_GENERIC_XDP : 0) |
			 (link_leads_to_namespace(link) ? LINK_HAS_PEER : 0) |
			 (hook == HOOK_TC && link_is(link, "netkit") ? LINK_NETKIT : 0) |
			 (plan->is_shadow && !is_tenants ? LINK_SHADOW : 0) |
			 (plan->passes_misses && !is_tenants ? LINK_NO_MISSES : 0)
	};
	if (spec->has_one_client)
		add_client(entry, spec);
	for (uint32_t i = 0; i < spec->address_count; i++)
		add_address(entry, &spec->addresses[i].ip, DNS_PORT,
			    ADDRESS_INTERCEPTED | spec->addresses[i].flags);
	vector_for_each (address, &plan->intercept) {
		struct ip ip = sockaddr_ip(address);

		add_address(entry, &ip, sockaddr_port(address), ADDRESS_INTERCEPTED);
	}
	add_listened(entry, plan->host, plan->external, ADDRESS_EXTERNAL);
	/* A socket would not know the link's view. */
	add_listened(entry, plan->host, plan->listen, is_tenants ? ADDRESS_INTERCEPTED : 0);
}

static int set_backends(struct programs *programs, const sockaddr_vector *backends,
			struct error *error)
{
	AUTO_VECTOR map_keys keys = { 0 };
	int err = 0, map = programs->fds[BACKENDS_MAP];
	uint64_t hash;

	vector_for_each (backend, backends) {
		struct ip ip = sockaddr_ip(backend);
		struct link_address key = address_of(&ip, sockaddr_port(backend), 0);

		map_keys_add(&keys, &key, sizeof(key));
	}
	hash = hash_bytes(keys.items, keys.count * sizeof(*keys.items), 0);
	if (hash == programs->backends_hash)
		return 0;
	map_keep_only(map, &keys);
	for (size_t i = 0; i < keys.count && !err; i++) {
		err = bpf_map_update_elem(map, &keys.items[i], &(uint8_t){ 0 }, BPF_NOEXIST);
		err = err == -EEXIST ? 0 : err;
	}
	programs->backends_hash = err ? 0 : hash;
	admission_changed(programs->shared);
	return err ? error_system(
			     error, err,
			     "cannot store all the addresses of the cluster's DNS in the kernel")
		   : 0;
}

typedef VECTOR(uint32_t) access_vector;

/* Each prefix gets the class that holds for all of it, so the longest match is the right one. */
static void add_clients(const struct access_policy *policy, const prefix_vector *prefixes,
			map_keys *keys, access_vector *classes)
{
	vector_for_each (prefix, prefixes) {
		struct client_key key = { .prefix_length = 32U + prefix->length,
					  .ipv6 = prefix->ip.is_ipv6 };

		memcpy(key.ip, prefix->ip.bytes, sizeof(key.ip));
		map_keys_add(keys, &key, sizeof(key));
		vector_push(classes, access_of_prefix(policy, prefix));
	}
}

static int set_clients(struct programs *programs, const struct link_plan *plan, struct error *error)
{
	int err = 0, map = programs->fds[CLIENTS_MAP];
	AUTO_VECTOR access_vector classes = { 0 };
	AUTO_VECTOR map_keys keys = { 0 };
	uint64_t hash;

	add_clients(&plan->access, &plan->access.recursion, &keys, &classes);
	add_clients(&plan->access, &plan->access.query, &keys, &classes);
	hash = hash_bytes(keys.items, keys.count * sizeof(*keys.items),
			  hash_bytes(classes.items, classes.count * sizeof(*classes.items), 0));
	if (hash != programs->clients_hash) {
		for (size_t i = 0; i < keys.count && !err; i++)
			err = bpf_map_update_elem(map, &keys.items[i], &classes.items[i], BPF_ANY);
		if (!err)
			map_keep_only(map, &keys);
		programs->clients_hash = err ? 0 : hash;
		admission_changed(programs->shared);
	}
	return err ? error_system(error, err, "cannot tell the kernel which clients to serve") : 0;
}

void admission_update(struct programs *programs, const struct link_plan *plan)
{
	struct error error;

	if (set_clients(programs, plan, &error))
		log_error("%s", error.text);
	if (set_backends(programs, &plan->backends, &error))
		log_error("%s", error.text);
	set_ports(programs->shared, plan);
}
