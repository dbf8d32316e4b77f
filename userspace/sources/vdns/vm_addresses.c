#include "sources/vdns/vm_addresses.h"

#include "lib/base/file.h"

static bool has_gateway(const struct vm_link *vm, const struct ip *gateway)
{
	for (uint32_t i = 0; vm && vm->view && i < vm->address_count; i++) {
		if (vm->addresses[i].is_gateway && ip_equal(&vm->addresses[i].ip, gateway))
			return true;
	}
	return false;
}

/* Whether the programs hear every machine that could answer the VM for its gateway. */
static bool hears_all_neighbours(const vm_links *vms, const struct vm_link *vm,
				 const struct host *host, const struct host_link *segment,
				 const struct ip *gateway)
{
	/* A switch in user space makes its ports promiscuous. */
	if (segment->ifindex == vm->ifindex)
		return !vm->is_switched && !segment->is_promiscuous &&
		       (link_is(segment, "tun") || link_leads_to_namespace(segment));
	if (!link_is(segment, "bridge"))
		return false;
	vector_for_each (port, &host->links) {
		if (port->master == segment->ifindex &&
		    !has_gateway(vm_links_find(vms, port), gateway))
			return false;
	}
	return true;
}

static bool host_is_proxy(const char *link, bool is_ipv6)
{
	AUTO_FREE char *path = xformat(is_ipv6 ? "/proc/sys/net/ipv6/conf/%s/proxy_ndp"
					       : "/proc/sys/net/ipv4/conf/%s/proxy_arp",
				       link);
	AUTO_FREE char *value = NULL;
	struct error ignored;

	return !file_read_text(path, 16, &value, &ignored) && *value != '0';
}

static uint8_t flags_of(const vm_links *vms, const struct vm_link *vm, const struct host *host,
			const struct host_link *segment, const struct vm_address *address)
{
	const struct ip *ip = &address->ip;

	if (host_owns(host, ip))
		return 0;
	if (!address->is_gateway)
		return ADDRESS_PROXIED;
	if (!segment || !hears_all_neighbours(vms, vm, host, segment, ip) ||
	    host_is_proxy(segment->name, ip->is_ipv6) || host_is_proxy("all", ip->is_ipv6))
		return 0;
	return ADDRESS_GATEWAY;
}

void vm_addresses_describe(const vm_links *vms, const struct vm_link *vm, const struct host *host,
			   struct link_spec *spec)
{
	uint32_t ifindex = link_segment(host_find_link(host, vm->ifindex));
	const struct host_link *segment = host_find_link(host, ifindex);

	for (uint32_t i = 0; i < vm->address_count; i++) {
		const struct vm_address *address = &vm->addresses[i];

		spec->addresses[spec->address_count++] =
			(struct spec_address){ address->ip,
					       flags_of(vms, vm, host, segment, address) };
	}
	/* Router advertisements name these as the DNS server. */
	vector_for_each (owned, &host->addresses) {
		if (owned->ifindex == ifindex && ip_is_link_local(&owned->ip) &&
		    spec->address_count < SPEC_ADDRESSES_MAX)
			spec->addresses[spec->address_count++] =
				(struct spec_address){ .ip = owned->ip };
	}
}
