/*
 * The answer table: what the daemon writes and the kernel replays.
 *
 * A table is one mmap-able BPF array of pages: a heap of immutable records, then an index.
 * A change to any layout here needs a new LAYOUT_VERSION (maps.h).
 */
#pragma once

#include <linux/types.h>

#include "headers/dns.h"

#define TABLE_PAGE_SIZE 65536
#define TABLE_PAGE_SLOTS (TABLE_PAGE_SIZE / 8)
/* The end of a heap page stays empty, so that the verifier accepts a longest read from anywhere. */
#define TABLE_PAGE_SLACK 1536
/* Records are addressed in granules from the start of the table; such a number is a "ref". */
#define TABLE_GRANULE 8
#define TABLE_PAGE_GRANULES (TABLE_PAGE_SIZE / TABLE_GRANULE)

#define TABLE_PROBES_MAX 128
#define TABLE_CHOICES_MAX 32
#define TABLE_RECORD_MAX 16384
#define TABLE_NAME_WORDS 32

#define TABLE_ALIGN(size) (((size) + 7) & ~7UL)

struct table_page {
	union {
		__u8 bytes[TABLE_PAGE_SIZE];
		__u64 slots[TABLE_PAGE_SLOTS];
	};
};

enum {
	TABLE_WHOLE = 1 << 0,  /* it has all of the store's names: none is pending or too many */
	TABLE_SYNCED = 1 << 1, /* and no source has yet to bring more */
};

/* At the start of page 0. */
struct table_header {
	__u32 index_start; /* the first index page */
	__u32 index_pages;
	__u32 nxdomain_paused; /* set while the table lags behind the daemon's records */
	__u32 state;
	__u64 keys[TABLE_NAME_WORDS];
};

/* An index slot is a tag, two flags and a ref, written with one store. Zero ends a probe. */
#define SLOT_REF_MASK 0xffffffffULL
#define SLOT_CLOSED (1ULL << 32)    /* a missing descendant is NXDOMAIN */
#define SLOT_WITHDRAWN (1ULL << 33) /* only the daemon knows about this name and all below it */
#define SLOT_TAG_MASK (~0ULL << 34)
#define SLOT_TOMBSTONE SLOT_WITHDRAWN /* no name has the tag zero */

enum {
	NAME_TYPES_COMPLETE = 1 << 0, /* a type with no choice is NODATA */
	NAME_ONLY_OURS = 1 << 1,      /* the cluster's DNS does not know it */
	NAME_OURS_BELOW = 1 << 2,     /* nor the missing names below it */
	NAME_BLOCKED = 1 << 3,        /* at and below it, queries get NXDOMAIN */
	NAME_MISSING = 1 << 4,        /* its answer is NXDOMAIN, and so obeys `nxdomain_paused` */
	NAME_MATCHED = 1 << 5, /* it has its answers from a wildcard, a DNAME or a delegation */
	/* At the root of a tenant's view: */
	NAME_LEADS_ON = 1 << 6,    /* the names that it lacks go to `next_view` */
	NAME_PUBLIC_VIEW = 1 << 7, /* its clients' gateway may see any of their queries */
};

/* As a `next_view`: the host's upstreams. No view leads to the outside clients', which has it. */
#define NEXT_VIEW_UPSTREAM 1

/* Query types as flags. The rare ones share the last. */
enum {
	TYPE_BIT_A = 1 << 0,
	TYPE_BIT_AAAA = 1 << 1,
	TYPE_BIT_SRV = 1 << 2,
	TYPE_BIT_PTR = 1 << 3,
	TYPE_BIT_TXT = 1 << 4,
	TYPE_BIT_HTTPS = 1 << 5,
	TYPE_BIT_ANY = 1 << 6,
	TYPE_BIT_OTHERS = 1 << 7,
	ALL_TYPE_BITS = 0xff,
};

static inline __attribute__((always_inline)) __u8 type_bit(__u16 type)
{
	switch (type) {
	case DNS_A:
		return TYPE_BIT_A;
	case DNS_AAAA:
		return TYPE_BIT_AAAA;
	case DNS_SRV:
		return TYPE_BIT_SRV;
	case DNS_PTR:
		return TYPE_BIT_PTR;
	case DNS_TXT:
		return TYPE_BIT_TXT;
	case DNS_HTTPS:
		return TYPE_BIT_HTTPS;
	case DNS_ANY:
		return TYPE_BIT_ANY;
	default:
		return TYPE_BIT_OTHERS;
	}
}

/* Followed by the lower-case name, the choices and the answers, each zero-padded to 8 bytes. */
struct table_name {
	__u32 view;
	union {
		__u32 zone;      /* ref of a table_zone, or 0 */
		__u32 next_view; /* with NAME_LEADS_ON */
	};
	__u16 size; /* of the whole record */
	__u8 name_length;
	__u8 choice_count;
	__u8 flags;
	/* These types' queries go where they were sent: for the name, and for missing ones below.
	 */
	__u8 passed, passed_below;
	__u8 is_idle; /* the daemon sets it in names that it may evict, and a query clears it */
};

#define CHOICE_OTHER_TYPES 0 /* as a type: matches every query, and so comes last */
#define CHOICE_VARIANT(dnssec_ok, checking_disabled) \
	(1U << ((dnssec_ok) | (checking_disabled) << 1))
#define CHOICE_ALL_VARIANTS 0xf

struct table_choice {
	__u16 type;
	__u16 answer : 12; /* 8-byte words from the start of the record; 0: ask the daemon */
	__u16 variants : 4;
};

enum {
	ANSWER_AUTHORITATIVE = 1 << 0,
	ANSWER_AUTHENTIC = 1 << 1,
	ANSWER_NEEDS_RECURSION = 1 << 2,
	ANSWER_EXPIRES = 1 << 3, /* a table_expiry follows the padded records */
	ANSWER_ROTATE = 1 << 4,
	ANSWER_SHUFFLE = 1 << 5,
	ANSWER_IPV6_ADDRESSES = 1 << 6,
};

/* The sizes of an A and an AAAA record whose owner is a compression pointer. */
#define RECORD_SIZE_A 16
#define RECORD_SIZE_AAAA 28

/* Followed by the records as they stand in a reply, after the question. */
struct table_answer {
	__u32 zone;         /* ref of the table_zone whose SOA ends the reply, or 0 */
	__u16 apex_at;      /* where the reply holds that zone's name */
	__u16 length;       /* of the records */
	__u16 addresses_at; /* where, within the records, those to reorder start */
	__u8 address_count;
	__u8 answer_count;
	__u8 authority_count; /* not counting the zone's SOA */
	__u8 additional_count;
	__u8 rcode;
	__u8 flags;
};

/* Set by a program: it has given this answer. */
#define EXPIRY_USED 1ULL

struct table_expiry {
	__u64 expires_ns; /* CLOCK_MONOTONIC, with EXPIRY_USED */
	__u16 ttl_at[];   /* for each record: where, within the records, its TTL is */
};

/* Stays in place for the zone's life, so that a new serial is one write. */
struct table_zone {
	__u32 soa; /* ref of a table_soa; 0: ask the daemon */
};

/* Followed by the record, in which each of `pointers_at` is to point at the zone's name. */
struct table_soa {
	__u16 length;
	__u16 pointers_at[3];
	__u8 apex_length;
	__u8 unused[7];
};

_Static_assert(sizeof(struct table_header) == 272, "layout");
_Static_assert(sizeof(struct table_name) == 16, "layout");
_Static_assert(sizeof(struct table_choice) == 4, "layout");
_Static_assert(sizeof(struct table_answer) == 16, "layout");
_Static_assert(sizeof(struct table_soa) == 16, "layout");
_Static_assert(TABLE_RECORD_MAX / 8 <= 1 << 12, "a choice must reach the whole record");
