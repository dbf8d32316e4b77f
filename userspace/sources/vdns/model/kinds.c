#include "sources/vdns/model/kinds.h"

#include <stddef.h>

const struct vdns_kind_names vdns_kinds[VDNS_KIND_COUNT] = {
	[VDNS_SERVER] = { "VirtualDNS", "virtualdnses", "vdns", 2 },
	[VDNS_RECORD] = { "VirtualDNSRecord", "virtualdnsrecords", "record", 3 },
	[VDNS_IPAM] = { "NetworkIPAM", "networkipams", "ipam", 3 },
	[VDNS_NETWORK] = { "VirtualNetwork", "virtualnetworks", "network", 3 },
	[VDNS_VM] = { "VirtualInterface", "virtualinterfaces", "vm", 4 },
	[VDNS_FLOATING_IP] = { "FloatingIP", "floatingips", "floating-ip", 4 },
	[VDNS_LINK_LOCAL] = { "LinkLocalService", "linklocalservices", "linklocal", 1 },
};

enum {
	SERVER = 1 << VDNS_SERVER,
	RECORD = 1 << VDNS_RECORD,
	IPAM = 1 << VDNS_IPAM,
	NETWORK = 1 << VDNS_NETWORK,
	VM = 1 << VDNS_VM,
	FLOATING = 1 << VDNS_FLOATING_IP,
	LINK_LOCAL = 1 << VDNS_LINK_LOCAL,
	ALL = (1 << VDNS_KIND_COUNT) - 1,
};

static const char *const orders[] = { "fixed", "round-robin", "random", NULL };
static const char *const modes[] = { "none", "default", "tenant", "virtual", NULL };
static const char *const floating_names[] = { "dashed-ip", "dashed-ip-tenant-name", "vm-name",
					      "vm-name-tenant-name", NULL };

const struct vdns_field_schema vdns_fields[SPEC_FIELD_COUNT] = {
	[FIELD_NAME] = { "name", "name", FORM_TEXT, .kinds = ALL & ~FLOATING },
	[FIELD_TENANT] = { "tenant", "tenant", FORM_TEXT, .kinds = IPAM | NETWORK },
	[FIELD_DOMAIN] = { "domain", "domain", FORM_DOMAIN, SERVER | IPAM, .required_in = SERVER },
	[FIELD_VDNS] = { "vdns", "vdns", FORM_TEXT, RECORD | IPAM, .required_in = RECORD },
	[FIELD_DNS_NAME] = { "dnsName", "name", FORM_TEXT, RECORD, .required_in = RECORD },
	[FIELD_TYPE] = { "type", "type", FORM_TEXT, RECORD, .required_in = RECORD },
	[FIELD_DATA] = { "data", "data", FORM_TEXT, RECORD, .required_in = RECORD },
	[FIELD_TTL] = { "ttl", "ttl", FORM_SECONDS, .kinds = SERVER | RECORD },
	[FIELD_NEGATIVE_TTL] = { "negativeTTL", "negative-ttl", FORM_SECONDS, SERVER,
				 .default_value = "30" },
	[FIELD_ORDER] = { "order", "order", FORM_CHOICE, SERVER, 0, "random", orders },
	[FIELD_NEXT] = { "next", "next", FORM_TEXTS, .kinds = SERVER },
	[FIELD_DYNAMIC] = { "dynamic", "dynamic", FORM_BOOLEAN, SERVER, .default_value = "true" },
	[FIELD_REVERSE] = { "reverse", "reverse", FORM_BOOLEAN, SERVER, .default_value = "true" },
	[FIELD_FALLTHROUGH] = { "fallthrough", "fallthrough", FORM_BOOLEAN, .kinds = SERVER },
	[FIELD_VISIBLE] = { "external", "external", FORM_BOOLEAN, SERVER,
			    .default_value = "false" },
	[FIELD_VISIBLE_SINCE] = { "externalSince", NULL, FORM_TIME, .kinds = SERVER },
	[FIELD_FLOATING_NAME] = { "floatingName", "floating-name", FORM_CHOICE, SERVER, 0,
				  "dashed-ip-tenant-name", floating_names },
	[FIELD_EXTERNAL] = { "external", "external", FORM_BOOLEAN, RECORD | VM | FLOATING,
			     .default_value = "true" },
	[FIELD_MODE] = { "mode", "mode", FORM_CHOICE, IPAM, 0, "default", modes },
	[FIELD_SERVERS] = { "servers", "server", FORM_ADDRESSES, .kinds = IPAM },
	[FIELD_IPAM] = { "ipam", "ipam", FORM_TEXT, .kinds = NETWORK },
	[FIELD_SUBNETS] = { "subnets", "subnet", FORM_PREFIXES, .kinds = NETWORK },
	[FIELD_GATEWAYS] = { "gateways", "gateway", FORM_ADDRESSES, .kinds = NETWORK },
	[FIELD_DNS] = { "dns", "dns", FORM_ADDRESSES, .kinds = NETWORK },
	[FIELD_NAME_SERVERS] = { "nameServers", NULL, FORM_PREFIXES, .kinds = NETWORK },
	[FIELD_DHCP_TAG] = { "dhcpTag", "dhcp-tag", FORM_TEXT, .kinds = NETWORK },
	[FIELD_NETWORK] = { "network", "network", FORM_TEXT, VM | FLOATING,
			    .required_in = VM | FLOATING },
	[FIELD_ADDRESS] = { "address", "address", FORM_ADDRESS, FLOATING, .required_in = FLOATING },
	[FIELD_ADDRESSES] = { "addresses", "address", FORM_ADDRESSES, VM | LINK_LOCAL,
			      .required_in = LINK_LOCAL },
	[FIELD_LEASED] = { "leased", NULL, FORM_ADDRESSES, .kinds = VM },
	[FIELD_HOSTNAME] = { "hostname", "hostname", FORM_TEXT, .kinds = VM },
	[FIELD_MAC] = { "mac", "mac", FORM_MAC, .kinds = VM },
	[FIELD_HOST] = { "host", "host", FORM_TEXT, .kinds = VM },
	[FIELD_DEV] = { "dev", "dev", FORM_LINK, .kinds = VM },
	[FIELD_ATTACHMENT] = { "attachment", NULL, FORM_TIME, .kinds = VM },
	[FIELD_RUNNING] = { "running", "running", FORM_BOOLEAN, VM, .default_value = "true" },
	[FIELD_VM] = { "vm", "vm", FORM_TEXT, .kinds = FLOATING | RECORD },
	[FIELD_CREATED] = { "created", NULL, FORM_TIME, .kinds = ALL },
};
