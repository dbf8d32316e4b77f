/* Addresses as they are written in names. */
#pragma once

#include "lib/base/address.h"
#include "lib/dns/name.h"

#define REVERSE_ZONE_IPV4 ((const uint8_t *)"\007in-addr\004arpa")
#define REVERSE_ZONE_IPV6 ((const uint8_t *)"\003ip6\004arpa")

void address_to_reverse_name(const struct ip *ip, uint8_t name[DNS_NAME_MAX]);

/* Whether the whole name is an address by mistake, as "10.0.0.5." is. */
MUST_CHECK bool name_spells_address(const uint8_t *name, struct ip *ip);

/* With dashes for its dots or colons, and a 0 after a last dash. */
struct address_text address_to_label(const struct ip *ip);

/* Reads such an address from the name's first label. */
MUST_CHECK bool label_to_address(const uint8_t *name, struct ip *ip);
