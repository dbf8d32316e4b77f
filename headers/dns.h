/* The DNS wire constants that the kernel and the daemon both need. */
#pragma once

#define DNS_PORT 53
#define DNS_HEADER_SIZE 12
#define DNS_NAME_MAX 255
#define DNS_LABEL_MAX 63
#define DNS_LABELS_MAX 128 /* the root included */
#define DNS_PLAIN_UDP_MAX 512
#define DNS_RECORD_FIXED_SIZE 10 /* type, class, TTL and length */
#define DNS_OPT_SIZE 11
#define DNS_POINTER 0xc000
#define DNS_CLASS_IN 1
#define DNS_CLASS_CH 3
#define DNS_CLASS_NONE 254
#define DNS_CLASS_ANY 255

#define DNS_FLAG_QR 0x8000
#define DNS_OPCODE_MASK 0x7800
#define DNS_OPCODE_UPDATE 0x2800
#define DNS_FLAG_AA 0x0400
#define DNS_FLAG_TC 0x0200
#define DNS_FLAG_RD 0x0100
#define DNS_FLAG_RA 0x0080
#define DNS_FLAG_Z 0x0040
#define DNS_FLAG_AD 0x0020
#define DNS_FLAG_CD 0x0010
#define DNS_RCODE_MASK 0x000f

#define EDNS_FLAG_DO 0x8000
#define EDNS_OPTION_SUBNET 8
#define EDNS_OPTION_ERROR 15

enum dns_rcode {
	DNS_NOERROR = 0,
	DNS_FORMERR = 1,
	DNS_SERVFAIL = 2,
	DNS_NXDOMAIN = 3,
	DNS_NOTIMP = 4,
	DNS_REFUSED = 5,
	DNS_YXDOMAIN = 6,
	DNS_YXRRSET = 7,
	DNS_NXRRSET = 8,
	DNS_NOTAUTH = 9,
	DNS_NOTZONE = 10,
	DNS_BADVERS = 16,
};

enum dns_type {
	DNS_A = 1,
	DNS_NS = 2,
	DNS_MD = 3,
	DNS_MF = 4,
	DNS_CNAME = 5,
	DNS_SOA = 6,
	DNS_MB = 7,
	DNS_MG = 8,
	DNS_MR = 9,
	DNS_PTR = 12,
	DNS_MINFO = 14,
	DNS_MX = 15,
	DNS_TXT = 16,
	DNS_RP = 17,
	DNS_AFSDB = 18,
	DNS_RT = 21,
	DNS_SIG = 24,
	DNS_KEY = 25,
	DNS_PX = 26,
	DNS_AAAA = 28,
	DNS_NXT = 30,
	DNS_SRV = 33,
	DNS_NAPTR = 35,
	DNS_KX = 36,
	DNS_DNAME = 39,
	DNS_OPT = 41,
	DNS_DS = 43,
	DNS_RRSIG = 46,
	DNS_NSEC = 47,
	DNS_DNSKEY = 48,
	DNS_DHCID = 49,
	DNS_NSEC3 = 50,
	DNS_RKEY = 57,
	DNS_SVCB = 64,
	DNS_HTTPS = 65,
	DNS_TSIG = 250,
	DNS_IXFR = 251,
	DNS_AXFR = 252,
	DNS_ANY = 255,
};

/* Types that name an operation rather than data (RFC 6895), ANY aside. */
#define DNS_TYPE_IS_META(type) ((type) == DNS_OPT || ((type) >= 128 && (type) < DNS_ANY))
