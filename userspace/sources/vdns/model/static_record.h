/* A VirtualDNSRecord's name and data, in its server's domain. */
#pragma once

#include "lib/dns/rdata.h"
#include "sources/vdns/model/object.h"

/* It starts with its vector, so AUTO_VECTOR frees it. */
struct static_record {
	byte_vector rdata; /* empty if it is an NS record of the two kinds below */
	uint8_t name[DNS_NAME_MAX];
	uint16_t type;
	bool is_reverse; /* it belongs in a reverse zone, and not in the domain */
	bool is_to_address, is_to_server;
	struct ip address;
};

NEVER_NULL const uint8_t *vdns_domain(const struct vdns_object *object, uint8_t name[DNS_NAME_MAX]);

/* A name outside the domain gains it, unless it ends in a dot. "@" is the domain. */
MUST_CHECK int vdns_name_in(const char *text, const uint8_t *domain, uint8_t name[DNS_NAME_MAX],
			    struct error *error);

bool vdns_is_ns_record(const struct vdns_object *object);

/* From an address, or from a name that is one already. */
MUST_CHECK bool vdns_reverse_name(const char *text, uint8_t name[DNS_NAME_MAX]);

/* `type` and `data` may be NULL. The record needs to be freed either way. */
MUST_CHECK int static_record_parse(struct static_record *record, const struct vdns_object *server,
				   const char *name, const char *type, const char *data,
				   struct error *error);
MUST_CHECK int static_record_of(struct static_record *record, const struct vdns_object *object,
				struct error *error);
/* Reads only its name and its type, so there is nothing to free. */
MUST_CHECK bool static_record_head(struct static_record *record, const struct vdns_object *object);
