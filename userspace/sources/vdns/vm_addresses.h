/* The addresses at which a VM is served on this host, and who answers ARP and NDP for each. */
#pragma once

#include "datapath/attach/link_state.h"
#include "sources/vdns/vm_links.h"

/* It blocks. */
void vm_addresses_describe(const vm_links *vms, const struct vm_link *vm, const struct host *host,
			   struct link_spec *spec);
