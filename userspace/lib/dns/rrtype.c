#include "lib/dns/rrtype.h"

#include <stdio.h>
#include <strings.h>

#include "lib/base/text.h"

/* clang-format off */
#define OPAQUE    "\\# LENGTH HEX", { RD_OPAQUE }
#define ONE_HOST  "one name", { RD_HOST }
#define ONE_NAME  "one name", { RD_NAME }
#define STRINGS   "one or more strings", { RD_STRINGS }
#define HEX       "hex digits", { RD_HEX }
#define BASE64    "base64 text", { RD_BASE64 }
#define PREFERRED "PREFERENCE HOST", { RD_U16, RD_NAME }
#define SVCB      "PRIORITY TARGET [KEY=VALUE]...", { RD_U16, RD_SVCB }
#define TLSA      "USAGE SELECTOR MATCHING-TYPE HEX", { RD_U8, RD_U8, RD_U8, RD_HEX }
#define DS        "KEY-TAG ALGORITHM DIGEST-TYPE HEX", \
		  { RD_U16, RD_ALGORITHM, RD_DIGEST_TYPE, RD_DS_DIGEST }
#define KEY       "FLAGS PROTOCOL ALGORITHM BASE64", \
		  { RD_KEY_FLAGS, RD_KEY_PROTOCOL, RD_ALGORITHM, RD_KEY }
#define SIGNATURE "TYPE ALGORITHM LABELS TTL EXPIRATION INCEPTION KEY-TAG SIGNER BASE64", \
		  { RD_TYPE, RD_ALGORITHM, RD_U8, RD_U32, RD_DATE, RD_DATE, RD_U16, RD_SIGNER, \
		    RD_BASE64 }

/* Those of BIND 9.18. They are searched in order, so the common ones come first. */
static const struct rrtype rrtypes[] = {
	{ "A",          1,     "one IPv4 address", { RD_IPV4 } },
	{ "AAAA",       28,    "one IPv6 address", { RD_IPV6 } },
	{ "CNAME",      5,     ONE_HOST },
	{ "PTR",        12,    ONE_HOST },
	{ "TXT",        16,    "one or more strings", { RD_TXT_STRINGS } },
	{ "SRV",        33,    "PRIORITY WEIGHT PORT HOST", { RD_U16, RD_U16, RD_U16, RD_HOST } },
	{ "MX",         15,    "PREFERENCE HOST", { RD_U16, RD_HOST } },
	{ "NS",         2,     ONE_HOST },

	{ "MD",         3,     ONE_NAME },
	{ "MF",         4,     ONE_NAME },
	{ "SOA",        6,     "SERVER MAILBOX SERIAL REFRESH RETRY EXPIRE MINIMUM",
	  { RD_HOST, RD_HOST, RD_U32, RD_SECONDS, RD_SECONDS, RD_SECONDS, RD_SECONDS } },
	{ "MB",         7,     ONE_NAME },
	{ "MG",         8,     ONE_NAME },
	{ "MR",         9,     ONE_NAME },
	{ "NULL",       10,    OPAQUE },
	{ "WKS",        11,    "ADDRESS PROTOCOL [SERVICE]...", { RD_IPV4, RD_SERVICES } },
	{ "HINFO",      13,    "CPU SYSTEM", { RD_STRING, RD_STRING } },
	{ "MINFO",      14,    "MAILBOX ERROR-MAILBOX", { RD_NAME, RD_NAME } },
	{ "RP",         17,    "MAILBOX TXT-NAME", { RD_NAME, RD_NAME } },
	{ "AFSDB",      18,    "SUBTYPE HOST", { RD_U16, RD_NAME } },
	{ "X25",        19,    "one X.121 address", { RD_X25 } },
	{ "ISDN",       20,    "ADDRESS [SUBADDRESS]", { RD_STRING, RD_OPTIONAL_STRING } },
	{ "RT",         21,    PREFERRED },
	{ "NSAP",       22,    "one NSAP address", { RD_NSAP } },
	{ "NSAP-PTR",   23,    ONE_NAME },
	{ "SIG",        24,    SIGNATURE },
	{ "KEY",        25,    KEY },
	{ "PX",         26,    "PREFERENCE MAP822 MAPX400", { RD_U16, RD_NAME, RD_NAME } },
	{ "GPOS",       27,    "LONGITUDE LATITUDE ALTITUDE", { RD_STRING, RD_STRING, RD_STRING } },
	{ "LOC",        29,    "DEGREES [MINUTES [SECONDS]] N|S DEGREES [MINUTES [SECONDS]] E|W "
			       "ALTITUDE [SIZE [PRECISION [VERTICAL-PRECISION]]]", { RD_LOC } },
	{ "NXT",        30,    "NEXT-NAME [TYPE]...", { RD_NAME, RD_NXT_TYPES } },
	{ "EID",        31,    HEX },
	{ "NIMLOC",     32,    HEX },
	{ "ATMA",       34,    "one ATM address", { RD_ATMA } },
	{ "NAPTR",      35,    "ORDER PREFERENCE FLAGS SERVICE REGEXP REPLACEMENT",
	  { RD_U16, RD_U16, RD_STRING, RD_STRING, RD_REGEXP, RD_HOST } },
	{ "KX",         36,    PREFERRED },
	{ "CERT",       37,    "TYPE KEY-TAG ALGORITHM BASE64",
	  { RD_CERT_TYPE, RD_U16, RD_ALGORITHM, RD_BASE64 } },
	{ "A6",         38,    "PREFIX-LENGTH [SUFFIX] [PREFIX-NAME]", { RD_A6 } },
	{ "DNAME",      39,    ONE_HOST },
	{ "SINK",       40,    "MEANING CODING SUBCODING [BASE64]",
	  { RD_U8, RD_U8, RD_U8, RD_OPTIONAL_BASE64 } },
	{ "OPT",        41,    OPAQUE },
	{ "APL",        42,    "[[!]FAMILY:ADDRESS/LENGTH]...", { RD_PREFIXES } },
	{ "DS",         43,    DS },
	{ "SSHFP",      44,    "ALGORITHM DIGEST-TYPE HEX", { RD_U8, RD_U8, RD_SSHFP_DIGEST } },
	{ "IPSECKEY",   45,    "PRECEDENCE GATEWAY-TYPE ALGORITHM GATEWAY BASE64",
	  { RD_U8, RD_U8, RD_U8, RD_GATEWAY, RD_BASE64 } },
	{ "RRSIG",      46,    SIGNATURE },
	{ "NSEC",       47,    "NEXT-NAME TYPE...", { RD_NAME, RD_TYPES } },
	{ "DNSKEY",     48,    KEY },
	{ "DHCID",      49,    BASE64 },
	{ "NSEC3",      50,    "HASH-TYPE FLAGS ITERATIONS SALT NEXT-HASH [TYPE]...",
	  { RD_HASH_TYPE, RD_U8, RD_U16, RD_SALT, RD_NEXT_HASH, RD_TYPES } },
	{ "NSEC3PARAM", 51,    "HASH-TYPE FLAGS ITERATIONS SALT",
	  { RD_HASH_TYPE, RD_U8, RD_U16, RD_SALT } },
	{ "TLSA",       52,    TLSA },
	{ "SMIMEA",     53,    TLSA },
	{ "HIP",        55,    "ALGORITHM HIT BASE64 [SERVER]...", { RD_HIP } },
	{ "NINFO",      56,    STRINGS },
	{ "RKEY",       57,    KEY },
	{ "TALINK",     58,    "PREVIOUS-NAME NEXT-NAME", { RD_NAME, RD_NAME } },
	{ "CDS",        59,    DS },
	{ "CDNSKEY",    60,    KEY },
	{ "OPENPGPKEY", 61,    BASE64 },
	{ "CSYNC",      62,    "SERIAL FLAGS [TYPE]...", { RD_U32, RD_U16, RD_TYPES } },
	{ "ZONEMD",     63,    "SERIAL SCHEME DIGEST-TYPE HEX",
	  { RD_U32, RD_U8, RD_U8, RD_ZONEMD_DIGEST } },
	{ "SVCB",       64,    SVCB },
	{ "HTTPS",      65,    SVCB },
	{ "DSYNC",      66,    "TYPE SCHEME PORT TARGET",
	  { RD_TYPE, RD_DSYNC_SCHEME, RD_U16, RD_NAME } },
	{ "HHIT",       67,    BASE64 },
	{ "BRID",       68,    BASE64 },
	{ "SPF",        99,    STRINGS },
	{ "UINFO",      100,   OPAQUE },
	{ "UID",        101,   OPAQUE },
	{ "GID",        102,   OPAQUE },
	{ "UNSPEC",     103,   OPAQUE },
	{ "NID",        104,   "PREFERENCE NODE-ID", { RD_U16, RD_ILNP64 } },
	{ "L32",        105,   "PREFERENCE LOCATOR", { RD_U16, RD_IPV4 } },
	{ "L64",        106,   "PREFERENCE LOCATOR", { RD_U16, RD_ILNP64 } },
	{ "LP",         107,   PREFERRED },
	{ "EUI48",      108,   "one EUI-48 address", { RD_EUI48 } },
	{ "EUI64",      109,   "one EUI-64 address", { RD_EUI64 } },
	{ "TKEY",       249,   OPAQUE },
	{ "TSIG",       250,   OPAQUE },
	{ "IXFR",       251,   OPAQUE },
	{ "AXFR",       252,   OPAQUE },
	{ "MAILB",      253,   OPAQUE },
	{ "MAILA",      254,   OPAQUE },
	{ "ANY",        255,   OPAQUE },
	{ "URI",        256,   "PRIORITY WEIGHT \"TARGET\"", { RD_U16, RD_U16, RD_URI } },
	{ "CAA",        257,   "FLAGS TAG VALUE", { RD_U8, RD_CAA_TAG, RD_CAA_VALUE } },
	{ "AVC",        258,   STRINGS },
	{ "DOA",        259,   "ENTERPRISE TYPE LOCATION MEDIA-TYPE BASE64|-",
	  { RD_U32, RD_U32, RD_U8, RD_STRING, RD_DOA_DATA } },
	{ "AMTRELAY",   260,   "PRECEDENCE DISCOVERY RELAY-TYPE RELAY", { RD_U8, RD_RELAY } },
	{ "RESINFO",    261,   STRINGS },
	{ "WALLET",     262,   STRINGS },
	{ "TA",         32768, DS },
	{ "DLV",        32769, DS },
};
/* clang-format on */

const struct rrtype *rrtype_of(uint16_t type)
{
	static const struct rrtype unknown = { NULL, 0, OPAQUE };

	for (size_t i = 0; i < ARRAY_SIZE(rrtypes); i++) {
		if (rrtypes[i].number == type)
			return &rrtypes[i];
	}
	return &unknown;
}

int type_number(const char *text)
{
	struct error ignored;
	uint64_t number;

	if (!strncasecmp(text, "TYPE", 4))
		return strlen(text) > strlen("TYPE65535") ||
				       text_to_number(text + 4, UINT16_MAX, &number, &ignored)
			       ? -1
			       : (int)number;
	for (size_t i = 0; i < ARRAY_SIZE(rrtypes); i++) {
		if (!strcasecmp(text, rrtypes[i].name))
			return rrtypes[i].number;
	}
	return -1;
}

int type_parse(const char *text, uint16_t *type, struct error *error)
{
	int number = type_number(text);

	if (number <= 0 || number == DNS_ANY || DNS_TYPE_IS_META(number))
		return error_set(
			error,
			"\"%s\" is not a record type, such as A, AAAA, CNAME, MX, PTR, SRV or TXT",
			text);
	*type = (uint16_t)number;
	return 0;
}

struct type_text type_text(uint16_t type)
{
	const char *name = rrtype_of(type)->name;
	struct type_text out;

	if (name)
		snprintf(out.text, sizeof(out.text), "%s", name);
	else
		snprintf(out.text, sizeof(out.text), "TYPE%u", type);
	return out;
}
