/* The links that lead to VMs, and what each VM is served. */
#pragma once

#include "lib/host/host.h"
#include "sources/vdns/model/model.h"

#define VM_ADDRESSES_MAX 16
#define VM_TEXT_MAX 256

struct vm_link {
	uint32_t ifindex, generation;
	uint32_t view; /* 0: its queries are not intercepted */
	uint32_t address_count;
	struct vm_address {
		struct ip ip;
		bool is_gateway; /* so some machine may have it */
	} addresses[VM_ADDRESSES_MAX];
	bool is_switched; /* by Contrail or Neutron, so not all its neighbours are heard */
	char vm[VM_TEXT_MAX];
};

/* By ifindex. Unused bytes are zero, so two can be compared. */
typedef VECTOR(struct vm_link) vm_links;

int vm_link_compare(const void *a, const void *b);
/* `link` may be NULL. */
const struct vm_link *vm_links_find(const vm_links *links, const struct host_link *link);

struct vm_link vm_link_of(const struct vdns_object *vm, const struct host_link *link);
/* The address that a subnet's VMs are to ask. */
struct ip subnet_dns_address(const struct vdns_object *network, const struct prefix *subnet);
