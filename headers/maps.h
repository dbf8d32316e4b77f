/* The keys and values of every map but the answer table. */
#pragma once

#include <linux/types.h>

#include "headers/dns.h"
#include "headers/frame.h"
#include "headers/query_counts.h"
#include "headers/rate_limit.h"
#include "headers/reasons.h"
#include "headers/rotation.h"

/* Pinned maps of another version are never read: the daemon builds its own, then takes over. */
#define LAYOUT_VERSION 3

#define OWNER_PATH_MAX 512

/* Who has asked for all traffic to bypass the programs. */
enum {
	BYPASS_COMMAND = 1 << 0,
	BYPASS_NODE = 1 << 1,
	BYPASS_CLUSTER = 1 << 2,
	BYPASS_HELD = 1 << 3, /* by wirednsctl alone: the daemon never changes it */
};

/*
 * Says whose a loaded program is. Every release must be able to read every other's, so the size
 * and the existing fields never change.
 */
struct owner {
	__u32 layout_version;
	__u32 made_libxdp_folder; /* so it is ours to remove */
	__u64 alive_until_ns;     /* the heartbeat, on CLOCK_MONOTONIC */
	__u64 programs_hash;      /* of the BPF object that the pinned programs came from */
	__u64 netns_cookie;
	__u64 netns_inode;
	__u64 bypass;
	__u64 sender_cookie; /* of the socket that writes the daemon's frames to pods */
	__u64 spare;
	char pin_dir[OWNER_PATH_MAX];
	char socket[OWNER_PATH_MAX];
};

#define RING_SIZE (2 << 20)
#define RING_LINK_BUDGET (RING_SIZE / 8)
#define RING_BUDGETS 1024 /* links whose indexes are equal modulo this share one */

#define GATEWAY_OWNERS 4096

struct shared {
	__u8 ports[65536 / 8]; /* a bit for each served port, to pass other UDP early */
	__u32 admission_epoch; /* goes up after each change to the maps of links and clients */
	__u32 checks;          /* how many of the answers were to the daemon's own checks */
	/* The heartbeat renews these. Past one, such traffic is no longer intercepted. */
	__u64 negatives_until_ns, hits_until_ns, flows_until_ns;
	__u64 restart_until_ns; /* past this, tenants' outside names no longer wait for a daemon */
	__u64 trace_until_ns;   /* 0, unless tracing is on */
	__u64 trace_drops;
	/* Running byte totals. Their difference is what a link has waiting in the ring. */
	__u32 queued[RING_BUDGETS];
	__u32 drained[RING_BUDGETS];
	struct rate_limit rate_limit;
	struct query_counts reported; /* those of the counters that a daemon has taken, or caused */
	/* That a VM spoke as its neighbours' gateway: a hash of bridge and address, and when. */
	struct gateway_owner {
		__u32 hash, seconds;
	} gateway_owners[GATEWAY_OWNERS];
	struct rotations rotations;
};

#define COUNTER_SLOTS 64
/* The table has no rcode as high as this. It stands for a query that the rate limit dropped. */
#define RCODE_DROPPED 7
#define QUERY_SLOT(type, rcode) \
	(COUNTER_SLOTS + COUNTED_TYPE(type) * (RCODE_DROPPED + 1) + ((rcode)&RCODE_DROPPED))
#define ALL_SLOTS (COUNTER_SLOTS + COUNTED_TYPES * (RCODE_DROPPED + 1))

/*
 * Each frame counts once in `frames`: a hit in its QUERY_SLOT, so that type and rcode cost no
 * further write, and any other by enum reason. A query past the rate limit counts in both.
 */
struct counters {
	__u64 frames[ALL_SLOTS];
	__u64 ringed; /* of those passed, the ones queued in the ring for the daemon */
};

#define LINKS_MAX 16384
#define LINK_ADDRESSES_MAX 32

/* Any other view is a tenant's. */
#define VIEW_HOST 0
#define VIEW_EXTERNAL 1 /* what outside clients see of the tenants' zones */

enum {
	ADDRESS_INTERCEPTED = 1 << 0,
	ADDRESS_EXTERNAL = 1 << 1, /* in VIEW_EXTERNAL, whatever the link's view */
	ADDRESS_PROXIED = 1 << 2,  /* nobody has it, so we answer ARP and neighbour discovery */
	ADDRESS_GATEWAY = 1 << 3,  /* the same, but only once a request has gone unanswered */
};

struct link_address {
	__u32 ip[4]; /* IPv4 fills the first word */
	__be16 port;
	__u8 ipv6;
	__u8 flags;
};

/* The keys of the map of backends are link_addresses too: the endpoints of the cluster's DNS. */
#define BACKENDS_MAX 16384

enum {
	LINK_GENERIC_XDP = 1 << 0,
	LINK_POD = 1 << 1, /* serves only its own addresses, and also what it sends to backends */
	LINK_NO_TCP = 1 << 2,
	LINK_OWN_NAMES = 1 << 3, /* outside names go where they were sent */
	LINK_SHADOW = 1 << 4,    /* the daemon gets a copy, and the query goes on */
	LINK_HAS_PEER = 1 << 5,  /* in another namespace, where replies are put directly */
	LINK_NETKIT = 1 << 6,
	LINK_NO_MISSES = 1 << 7, /* as LINK_OWN_NAMES, but cached answers are still given */
	LINK_NO_UDP = 1 << 8,
};

/* A path is one way for a pod to ask the cluster's DNS. Its number is a sum of these. */
enum {
	PATH_IPV6 = 1 << 0,
	PATH_BACKEND = 1 << 1, /* to a DNS pod's address, not the Service's */
	PATH_TCP = 1 << 2,
	PATH_COUNT = 1 << 3,
};

/* From here on a link's flags have a bit for each path that is not served. */
#define LINK_CLOSED_PATHS_SHIFT 16

/*
 * On a pod's link the path check's frames are known by this hop limit, which no stack uses. Only
 * they cost a look-up in the map of probes.
 */
#define PROBE_HOP_LIMIT 213
#define PROBES_MAX 4096

/* The daemon adds one for each probe's socket. Its value is a __u8 that says: it was seen. */
struct probe_key {
	__u32 ifindex;
	__be16 port; /* the source's */
	__u16 is_tcp;
};

/* Who is to answer a probe: its DNS ID, modulo PROBE_RESPONDERS. TCP is always the server's. */
enum probe_responder {
	PROBE_SERVER,
	PROBE_KERNEL,
	PROBE_DAEMON,
	PROBE_RESPONDERS = 4,
};

/* We answer a probe with its own bytes and these flags. No server sets the second. */
#define PROBE_ECHO_FLAGS (DNS_FLAG_QR | DNS_FLAG_Z)

/* By interface index. A link with no entry is not served. */
struct link_entry {
	__u32 ifindex;
	__u32 view;
	__u32 generation; /* tells apart the links that had this index */
	__u32 mtu;
	__u32 flags;
	__u32 pod_ipv4, pod_ipv6[4]; /* zero: none, which no served client has */
	__u32 address_count;
	struct link_address addresses[LINK_ADDRESSES_MAX];
	__u32 segment;                          /* its bridge's index, or its own */
	__u32 solicited_ms[LINK_ADDRESSES_MAX]; /* when a request for a gateway was last passed on
						 */
};

enum access {
	ACCESS_DENIED,
	ACCESS_LOCAL, /* our own records only */
	ACCESS_RECURSION,
};

#define CLIENT_PREFIXES_MAX 65536

/* Longest match gives an enum access, as a __u32; none means denied. */
struct client_key {
	__u32 prefix_length; /* counts the 32 bits of `ipv6` too */
	__u32 ipv6;
	__u32 ip[4];
};

#define FLOWS_MAX 8192

/* A TCP connection that began with the daemon, which adds and removes these. */
struct flow_key {
	__u32 client[4], server[4];
	__u32 ifindex, generation;
	__be16 client_port, server_port;
	__u32 ipv6;
};

enum miss_kind {
	MISS_QUERY,
	MISS_SHADOW,
	MISS_SEGMENT,
	MISS_PROBE,
};

/* A longer segment, from segmentation offload, comes in pieces that each have its headers. */
#define SEGMENT_PIECE_MAX 1984

/* One query or segment in the ring, cut off after frame.message[frame.message_length]. */
struct miss {
	__u64 time_ns;
	__u32 ifindex;
	__u32 generation;
	__u32 view;
	__be16 vlan_protocol; /* of a tag that the kernel took out of the frame, or 0 */
	__u16 vlan_tag;
	__u8 kind;
	__u8 has_more_pieces;
	__u16 piece_at; /* within the segment's data */
	__u32 unused;
	struct frame frame;
};

#define MISS_SIZE(message_length) \
	(__builtin_offsetof(struct miss, frame.message) + (message_length))

#define TRACE_RING_SIZE (1 << 20)
#define TRACE_QUERY_MAX 384
#define FRAME_MESSAGE_AT __builtin_offsetof(struct frame, message)

/* In the trace ring, followed by a `struct miss`: the reply, if `reason` has one. */
struct trace_event {
	__u8 reason;
	__u8 is_queued, is_intercepted;
	__u8 unused[5];
	__u8 query[FRAME_MESSAGE_AT + TRACE_QUERY_MAX]; /* the start of its struct frame */
};

FRAME_INLINE struct flow_key flow_key_of(const struct miss *miss)
{
	const struct frame *frame = &miss->frame;
	struct flow_key key = { .client = { frame->ipv4.source },
				.server = { frame->ipv4.destination },
				.ifindex = miss->ifindex,
				.generation = miss->generation,
				.client_port = frame->udp.source,
				.server_port = frame->udp.destination,
				.ipv6 = frame->is_ipv6 };

	if (frame->is_ipv6) {
		__builtin_memcpy(key.client, frame->ipv6.source, sizeof(key.client));
		__builtin_memcpy(key.server, frame->ipv6.destination, sizeof(key.server));
	}
	return key;
}

_Static_assert(sizeof(struct owner) == 1088, "layout");
_Static_assert(sizeof(struct link_entry) == 48 + 24 * LINK_ADDRESSES_MAX, "layout");
_Static_assert(sizeof(struct flow_key) == 48, "layout");
_Static_assert(sizeof(struct client_key) == 24, "layout");
_Static_assert(MISS_SIZE(0) == 120, "layout");
_Static_assert(REASON_COUNT <= REASON_PROBE && REASON_PROBE < COUNTER_SLOTS, "layout");
