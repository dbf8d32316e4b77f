#include "sources/vdns/vm_links.h"

int vm_link_compare(const void *a, const void *b)
{
	const struct vm_link *left = a, *right = b;

	return (left->ifindex > right->ifindex) - (left->ifindex < right->ifindex);
}

const struct vm_link *vm_links_find(const vm_links *links, const struct host_link *link)
{
	struct vm_link key = { .ifindex = link ? link->ifindex : 0 };
	const struct vm_link *found = link ? vector_find(links, &key, vm_link_compare) : NULL;

	return found && found->generation == link->generation ? found : NULL;
}

static bool find_within(const char *addresses, const struct prefix *subnet, struct ip *found)
{
	vdns_for_each_item (address, addresses) {
		if (prefix_covers(subnet, &address.value)) {
			*found = address.value.ip;
			return true;
		}
	}
	return false;
}

/* By default it is the subnet's first address. */
static struct ip subnet_gateway(const struct vdns_object *network, const struct prefix *subnet)
{
	struct ip ip = subnet->ip;

	if (!find_within(vdns_text(network, FIELD_GATEWAYS), subnet, &ip))
		ip.bytes[ip_size(&ip) - 1] |= 1;
	return ip;
}

/* One that is in no subnet serves all of its family. */
struct ip subnet_dns_address(const struct vdns_object *network, const struct prefix *subnet)
{
	struct ip ip;

	if (find_within(vdns_text(network, FIELD_DNS), subnet, &ip))
		return ip;
	vdns_for_each_item (address, vdns_text(network, FIELD_DNS)) {
		if (address.value.ip.is_ipv6 == subnet->ip.is_ipv6 &&
		    !vdns_list_covers(vdns_text(network, FIELD_SUBNETS), &address.value.ip))
			return address.value.ip;
	}
	return subnet_gateway(network, subnet);
}

static void add_address(struct vm_link *out, struct ip ip, bool is_gateway)
{
	for (uint32_t i = 0; i < out->address_count; i++) {
		if (ip_equal(&out->addresses[i].ip, &ip))
			return;
	}
	if (out->address_count < VM_ADDRESSES_MAX)
		out->addresses[out->address_count++] = (struct vm_address){ ip, is_gateway };
}

static void add_subnets(struct vm_link *out, const struct vdns_object *vm, bool its_own)
{
	const struct vdns_object *network = vm->parent;
	struct ip own;

	vdns_for_each_item (subnet, vdns_text(network, FIELD_SUBNETS)) {
		if (find_within(vm_addresses(vm), &subnet.value, &own) != its_own)
			continue;
		vdns_for_each_item (gateway, vdns_text(network, FIELD_GATEWAYS)) {
			if (prefix_covers(&subnet.value, &gateway.value))
				add_address(out, gateway.value.ip, true);
		}
		/* There a subnet's first address may be any VM's. */
		if (vdns_is_openstacks(network))
			continue;
		add_address(out, subnet_gateway(network, &subnet.value), true);
		add_address(out, subnet_dns_address(network, &subnet.value), false);
	}
}

static uint32_t view_of(const struct vdns_object *network)
{
	const struct vdns_object *owner = vdns_view_owner(network);

	if (network && network->parent &&
	    vdns_choice(network->parent, FIELD_MODE) == DNS_MODE_TENANT)
		return 0;
	return owner ? owner->view : VIEW_NOWHERE;
}

struct vm_link vm_link_of(const struct vdns_object *vm, const struct host_link *link)
{
	struct vm_link out;

	memset(&out, 0, sizeof(out));
	out.ifindex = link->ifindex;
	out.generation = link->generation;
	out.view = view_of(vm->parent);
	out.is_switched = vm->has_unique_dev;
	strncpy(out.vm, vdns_key(vm), sizeof(out.vm) - 1);
	if (!vm->parent)
		return out;
	/* Those that it is most likely to ask come first, in case there are too many. */
	add_subnets(&out, vm, true);
	vdns_for_each_item (gateway, vdns_text(vm->parent, FIELD_GATEWAYS))
		add_address(&out, gateway.value.ip, true);
	add_subnets(&out, vm, false);
	return out;
}
