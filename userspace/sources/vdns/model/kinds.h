/* The kinds of virtual DNS object, and their fields. One table serves CRDs, files and the CLI. */
#pragma once

#include <stdbool.h>

#define VDNS_GROUP "vdns.wiredns.io"
#define VDNS_API_VERSION VDNS_GROUP "/v1alpha1"

/* Each refers only to those before it, or to its own kind. */
enum vdns_kind {
	VDNS_SERVER,
	VDNS_RECORD,
	VDNS_IPAM,
	VDNS_NETWORK,
	VDNS_VM,
	VDNS_FLOATING_IP,
	VDNS_LINK_LOCAL,
	VDNS_KIND_COUNT,
};

struct vdns_kind_names {
	const char *kind, *plural;
	const char *word;    /* wirednsctl's */
	unsigned name_parts; /* of a whole, colon-joined name */
};

extern const struct vdns_kind_names vdns_kinds[VDNS_KIND_COUNT];

enum vdns_field {
	FIELD_NAME,
	FIELD_TENANT,
	FIELD_DOMAIN,
	FIELD_VDNS,
	FIELD_DNS_NAME,
	FIELD_TYPE,
	FIELD_DATA,
	FIELD_TTL,
	FIELD_NEGATIVE_TTL,
	FIELD_ORDER,
	FIELD_NEXT,
	FIELD_DYNAMIC,
	FIELD_REVERSE,
	FIELD_FALLTHROUGH,
	FIELD_VISIBLE,
	FIELD_VISIBLE_SINCE,
	FIELD_FLOATING_NAME,
	FIELD_EXTERNAL,
	FIELD_MODE,
	FIELD_SERVERS,
	FIELD_IPAM,
	FIELD_SUBNETS,
	FIELD_GATEWAYS,
	FIELD_DNS,
	FIELD_NAME_SERVERS, /* each subnet that has its own, followed by those as /32 or /128 */
	FIELD_DHCP_TAG,
	FIELD_NETWORK,
	FIELD_ADDRESS,
	FIELD_ADDRESSES,
	FIELD_LEASED,
	FIELD_HOSTNAME,
	FIELD_MAC,
	FIELD_HOST,
	FIELD_DEV,
	FIELD_ATTACHMENT,
	FIELD_RUNNING,
	FIELD_VM,
	FIELD_CREATED,
	SPEC_FIELD_COUNT,

	FIELD_KEY = SPEC_FIELD_COUNT, /* its whole name */
	FIELD_PARENT_KEY,             /* that of its network, if it has one */
	FIELD_ID,                     /* within its origin; a KubeVirt VM's interfaces share one */
	FIELD_UID,
	FIELD_VERSION,
	FIELD_AFTER,   /* a record is served only once its server has no record of this name, */
	FIELD_UNTIL,   /* or only while it has one: see staged_write.h */
	FIELD_REFINES, /* the keys that `set` gave to a copy of libvirt's object */
	FIELD_FAULT,
	FIELD_COUNT,
};

enum field_form {
	FORM_TEXT,
	FORM_TEXTS, /* one text with commas, which may also be given as a list */
	FORM_DOMAIN,
	FORM_SECONDS,
	FORM_TIME, /* microseconds since 1970 */
	FORM_BOOLEAN,
	FORM_CHOICE,
	FORM_LINK,
	FORM_MAC,
	FORM_ADDRESS,
	FORM_ADDRESSES,
	FORM_PREFIXES,
};

struct vdns_field_schema {
	const char *key;
	const char *keyword; /* wirednsctl's; NULL if it has none */
	enum field_form form;
	unsigned kinds, required_in; /* a bit for each kind */
	const char *default_value;
	const char *const *choices;
};

extern const struct vdns_field_schema vdns_fields[SPEC_FIELD_COUNT];

static inline bool vdns_kind_has(enum vdns_kind kind, enum vdns_field field)
{
	return vdns_fields[field].kinds >> kind & 1;
}

/* In the order of their fields' choices. */
enum dns_mode {
	DNS_MODE_NONE,
	DNS_MODE_DEFAULT,
	DNS_MODE_TENANT,
	DNS_MODE_VIRTUAL
};
enum {
	FLOATING_WITH_TENANT = 1 << 0,
	FLOATING_BY_VM = 1 << 1
};
