/* The maps, and what each CPU notes about the frame that it is working on. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "headers/dns.h"
#include "headers/maps.h"
#include "headers/table.h"

/*
 * The verifier checks a global function once, not once for each way of reaching it, and knows
 * nothing of its arguments: hence the NULL checks and masks inside. A call costs about 10 ns where
 * returns are mitigated, so these are for rare paths, and work on a copy of the frame. Being cold,
 * they also tell clang which paths need no registers.
 */
#define VERIFIED_ALONE __attribute__((noinline, cold, section(".text")))

#define READ_ONCE(value) (*(const volatile typeof(value) *)&(value))

struct query {
	__u64 question_sum;
	__u32 opt_sum;
	bool has_edns, dnssec_ok, has_subnet;
	__u8 name_length;
	__u16 flags;
	__u16 type;
	__u16 reply_limit;
};

/* What the maps of links and clients say to one client of one address on one link. */
struct client {
	__u32 view;
	__u32 generation;
	__u16 message_max; /* that the link's MTU allows */
	__u16 link_flags;  /* with LINK_NO_UDP and LINK_NO_TCP for a path that is closed */
	__u16 address_sum; /* see frame_address_sum() */
	__u8 access;
	bool intercepted;
} __attribute__((aligned(8)));

struct admission {
	__u64 addresses[4]; /* source and destination. IPv4's are in the last word */
	__u64 rest;         /* the link's index, the port and the family */
	__u64 epoch;
	struct client client;
};

#define ADMISSION_BITS 7

#define REINJECTED_SIZE_MAX 1024

/* The payload of a frame that holds several datagrams. */
struct merged {
	__u32 length, segment_size;
	__u8 messages[2 * REINJECTED_SIZE_MAX + 8]; /* for a longest read from any offset */
};

/* The verifier forgets what is stored here, so paths that differ only in that are checked once. */
struct scratch {
	struct query query;
	struct client client;
	struct table_answer answer; /* a copy of the chosen one's header */
	__u64 slot;                 /* what the look-up found */
	__u32 records_at;           /* in the answer's page */
	__be32 ttl;                 /* that is left, if the answer expires */
	__u16 message_length, reply_length;
	__u8 ip_at, udp_at; /* in the frame */
	__u8 suffix_at;     /* where in the name the look-up stands */
	__u8 name_flags;    /* of the record that the look-up found */
	bool is_ipv6, is_traced, is_truncated, checksum_unfinished;
	__u32 turn; /* of a round robin */
	/* Zero-padded, and long enough for a longest read from any offset. */
	__u8 name[2 * (DNS_NAME_MAX + 1) + 8] __attribute__((aligned(8)));
	struct trace_event trace; /* right before `packet` */
	struct miss packet;       /* only the rare paths copy the frame to here */
	struct admission
		admissions[1 << ADMISSION_BITS]; /* the latest, to spare two map look-ups */
	struct merged merged;
	struct table_name found; /* see find_in_view() */
};

#define SINGLE_VALUE_MAP(name, map_type, value_type, flags) \
	struct { \
		__uint(type, map_type); \
		__uint(map_flags, flags); \
		__uint(max_entries, 1); \
		__type(key, __u32); \
		__type(value, value_type); \
	} name SEC(".maps")

SINGLE_VALUE_MAP(wiredns_owner, BPF_MAP_TYPE_ARRAY, struct owner, BPF_F_MMAPABLE);
SINGLE_VALUE_MAP(wiredns_shared, BPF_MAP_TYPE_ARRAY, struct shared, BPF_F_MMAPABLE);
SINGLE_VALUE_MAP(wiredns_counts, BPF_MAP_TYPE_PERCPU_ARRAY, struct counters, 0);
SINGLE_VALUE_MAP(wiredns_scratch, BPF_MAP_TYPE_PERCPU_ARRAY, struct scratch, 0);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LINKS_MAX);
	__type(key, __u32);
	__type(value, struct link_entry);
} wiredns_links SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, CLIENT_PREFIXES_MAX);
	__type(key, struct client_key);
	__type(value, __u32);
} wiredns_clients SEC(".maps");

#define SET_MAP(name, key_type, size) \
	struct { \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(max_entries, size); \
		__type(key, key_type); \
		__type(value, __u8); \
	} name SEC(".maps")

SET_MAP(wiredns_backend, struct link_address, BACKENDS_MAX);
SET_MAP(wiredns_flows, struct flow_key, FLOWS_MAX);
SET_MAP(wiredns_probes, struct probe_key, PROBES_MAX);

struct table_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, TABLE_PAGE_SIZE);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct table_map);
} wiredns_table SEC(".maps");

/* Its one element is wiredns_serve. See wiredns_tc. */
SINGLE_VALUE_MAP(wiredns_next, BPF_MAP_TYPE_PROG_ARRAY, __u32, 0);

struct ring_map {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_SIZE);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct ring_map);
} wiredns_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, TRACE_RING_SIZE);
} wiredns_trace SEC(".maps");

static __always_inline void *map_element(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/* For a reason with many checks before it. Or clang loads it ahead of each. */
#define because(reason) \
	({ \
		asm volatile("" : : "i"(reason)); \
		reason; \
	})

static __always_inline __u16 get_u16(const __u8 *at)
{
	return bpf_ntohs(*(const any_u16 *)at);
}

static __always_inline void put_u16(__u8 *at, __u16 value)
{
	*(any_u16 *)at = bpf_htons(value);
}
