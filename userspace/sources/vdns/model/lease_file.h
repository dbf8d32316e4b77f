/* One file of dnsmasq's leases: its own, or the JSON that libvirt has it write. */
#pragma once

#include "lib/base/address.h"

#define MAC_TEXT_SIZE sizeof("00:00:00:00:00:00")

struct dhcp_lease {
	char mac[MAC_TEXT_SIZE]; /* empty if the file does not tell it */
	struct ip ip;
	uint64_t expiry; /* 0: never */
};

typedef VECTOR(struct dhcp_lease) dhcp_leases;

/* Appends to `leases`, and changes `text`. It fails for a file that is being written, too. */
MUST_CHECK int lease_file_parse(char *text, dhcp_leases *leases, struct error *error);
