/* Record types: their names, and the fields of their data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "headers/dns.h"
#include "lib/base/error.h"

#define RDATA_FIELDS_MAX 9

/* The kinds of field. One that is a list, or is of any length, takes the rest of the data. */
enum rdata_field {
	RD_END,
	/* rdata_common.c */
	RD_U8,
	RD_U16,
	RD_U32,
	RD_SECONDS,
	RD_TYPE,
	RD_HOST, /* a name that is kept in lower case */
	RD_NAME, /* one that keeps its case, which a signature may cover */
	RD_STRING,
	RD_OPTIONAL_STRING,
	RD_STRINGS,
	RD_TXT_STRINGS,
	RD_HEX,
	RD_BASE64,
	RD_OPTIONAL_BASE64,
	RD_OPAQUE, /* has only the \# form */
	RD_CAA_TAG,
	RD_CAA_VALUE,
	RD_URI,
	RD_DOA_DATA,
	RD_DSYNC_SCHEME,
	/* rdata_address.c */
	RD_IPV4,
	RD_IPV6,
	RD_EUI48,
	RD_EUI64,
	RD_ILNP64,
	RD_X25,
	RD_NSAP,
	RD_ATMA,
	RD_A6,
	RD_PREFIXES,
	RD_SERVICES,
	RD_GATEWAY,
	RD_RELAY,
	/* rdata_security.c */
	RD_ALGORITHM,
	RD_CERT_TYPE,
	RD_KEY_FLAGS,
	RD_KEY_PROTOCOL,
	RD_KEY,
	RD_DIGEST_TYPE,
	RD_DS_DIGEST,
	RD_SSHFP_DIGEST,
	RD_ZONEMD_DIGEST,
	RD_DATE,
	RD_SIGNER,
	RD_HASH_TYPE,
	RD_SALT,
	RD_NEXT_HASH,
	RD_TYPES,
	RD_NXT_TYPES,
	RD_HIP,
	/* A file each. */
	RD_LOC,
	RD_REGEXP,
	RD_SVCB,
	RD_COUNT,
};

struct rrtype {
	const char *name;
	uint16_t number;
	const char *form; /* of its data, for messages */
	uint8_t fields[RDATA_FIELDS_MAX + 1];
};

/* Never NULL: a type that we do not know has no name, and opaque data. */
const struct rrtype *rrtype_of(uint16_t type);

/* Any type, by its name in any letter case or as TYPEn. Returns -1 if it is none. */
int type_number(const char *text);
/* The same, but only a type that can be stored. */
MUST_CHECK int type_parse(const char *text, uint16_t *type, struct error *error);

struct type_text {
	char text[16];
};

struct type_text type_text(uint16_t type);

/* A name has at most one record of such a type. */
static inline bool type_is_single(uint16_t type)
{
	return type == DNS_CNAME || type == DNS_DNAME || type == DNS_SOA;
}
