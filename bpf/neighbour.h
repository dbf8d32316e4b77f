/* ARP and neighbour discovery for a tenant's DNS address or gateway, if no machine has it. */
#pragma once

#include "bpf/admit.h"
#include "bpf/parse.h"

#define ARP_ETHERNET_IPV4 0x0001080006040000ULL /* its first 8 bytes, less the operation */
#define ARP_REQUEST 1
#define ARP_REPLY 2
#define ICMPV6_SOLICITATION 135
#define ICMPV6_ADVERTISEMENT 136
#define ADVERTISEMENT_ROUTER 0x80000000
#define ADVERTISEMENT_SOLICITED 0x40000000
#define ADVERTISEMENT_OVERRIDE 0x20000000
#define OPTION_TARGET_ADDRESS 2

/* Stacks repeat an unanswered request after a second. */
#define REPEAT_MIN_MS 400
/* Linux ignores a new MAC for a second after it starts a check, so two of those go on. */
#define CHECK_MIN_MS 1400
#define REPEAT_MAX_MS 2500
/* A router that has been heard keeps its address while it restarts. */
#define OWNER_SECONDS 600

/* 02:77:64:6e:73:35 */
#define PROXY_MAC bpf_cpu_to_be64(0x0277646e73350000ULL)

struct arp {
	__be64 form_and_operation;
	struct arp_address {
		__u8 mac[ETH_ALEN];
		__u8 ip[4];
	} sender, target;
};

#define ARP_SIZE (8 + 2 * sizeof(struct arp_address))

/* With its one option, the sender's MAC, so an advertisement has the same size. */
struct solicitation {
	struct ipv6_header ip;
	__u8 type, code;
	__u16 checksum;
	__be32 flags;
	__u32 target[4];
	__u8 option_type, option_words, mac[ETH_ALEN];
};

#define SOLICITATION_SIZE (sizeof(struct solicitation) - sizeof(struct ipv6_header))

struct neighbour_frame {
	__u8 padding[2];
	__u8 destination[ETH_ALEN], source[ETH_ALEN];
	__be16 protocol;
	union {
		struct arp arp;
		struct solicitation solicitation;
	};
};

enum neighbour_action {
	NEIGHBOUR_PASS,
	NEIGHBOUR_ASK_ALL,  /* the request was for our MAC, and goes on to everybody instead */
	NEIGHBOUR_STAND_IN, /* reply, for a gateway */
	NEIGHBOUR_REPLY,
};

/* What a frame says about one address. */
struct neighbour_message {
	__u32 ip[4];
	__u32 ifindex;
	bool is_ipv6;
	bool is_from_owner; /* else it is a request */
	bool is_to_all, is_to_us;
};

/*
 * A first request always goes on, for a real router to answer. Only its repetition is ours to
 * answer, and only if no VM on the bridge has spoken as the gateway.
 */
static __always_inline enum neighbour_action
decide_for_gateway(const struct neighbour_message *message, __u32 segment, __u32 *solicited_ms)
{
	struct shared *shared = map_element(&wiredns_shared, 0);
	const __u32 *ip = message->ip;
	__u32 hash = hash_finish(((__u64)(ip[0] ^ ip[2]) << 32) + (ip[1] ^ ip[3]), segment);
	__u64 now_ms = bpf_ktime_get_ns() / 1000000;
	__u32 seconds = now_ms / 1000, waited_ms = (__u32)now_ms - *solicited_ms;
	struct gateway_owner *owner;

	if (!shared)
		return NEIGHBOUR_PASS;
	owner = &shared->gateway_owners[hash % GATEWAY_OWNERS];
	if (message->is_from_owner)
		*owner = (struct gateway_owner){ hash, seconds };
	if (!message->is_to_all && !message->is_to_us)
		return NEIGHBOUR_PASS;
	if (waited_ms > REPEAT_MAX_MS) {
		*solicited_ms = now_ms;
	} else if (waited_ms >= (message->is_to_us ? CHECK_MIN_MS : REPEAT_MIN_MS) &&
		   (owner->hash != hash || seconds - owner->seconds > OWNER_SECONDS)) {
		*solicited_ms = now_ms - REPEAT_MAX_MS - 1;
		return NEIGHBOUR_STAND_IN;
	}
	return message->is_to_us ? NEIGHBOUR_ASK_ALL : NEIGHBOUR_PASS;
}

VERIFIED_ALONE int decide_for_address(const struct neighbour_message *message)
{
	struct link_entry *link = message ? map_element(&wiredns_links, message->ifindex) : NULL;

	for (__u32 i = 0; link && i < LINK_ADDRESSES_MAX && i < link->address_count; i++) {
		const struct link_address *address = &link->addresses[i];

		if (!(address->flags & (ADDRESS_PROXIED | ADDRESS_GATEWAY)) ||
		    address->ipv6 != message->is_ipv6 || !is_same_ipv6(address->ip, message->ip))
			continue;
		if (is_bypassed())
			break;
		if (address->flags & ADDRESS_GATEWAY)
			return decide_for_gateway(message, link->segment, &link->solicited_ms[i]);
		return message->is_from_owner ? NEIGHBOUR_PASS : NEIGHBOUR_REPLY;
	}
	return NEIGHBOUR_PASS;
}

static __always_inline void note_owner(__u32 ifindex, const void *ip, bool is_ipv6)
{
	struct neighbour_message message = { .ifindex = ifindex,
					     .is_ipv6 = is_ipv6,
					     .is_from_owner = true };

	__builtin_memcpy(message.ip, ip, is_ipv6 ? 16 : 4);
	decide_for_address(&message);
}

/* A machine that asks with no address of its own is about to take this one. */
static __always_inline enum neighbour_action decide_for_request(const struct neighbour_frame *frame,
								__u32 ifindex, const void *ip,
								bool is_ipv6, bool has_address)
{
	struct neighbour_message message = { .ifindex = ifindex, .is_ipv6 = is_ipv6 };
	__u64 destination = 0;

	__builtin_memcpy(&destination, frame->destination, ETH_ALEN);
	__builtin_memcpy(message.ip, ip, is_ipv6 ? 16 : 4);
	message.is_to_all = has_address & frame->destination[0];
	message.is_to_us = has_address && destination == PROXY_MAC;
	return decide_for_address(&message);
}

static __always_inline void put_proxy_mac(__u8 *to)
{
	const __u64 mac = PROXY_MAC;

	__builtin_memcpy(to, &mac, ETH_ALEN);
}

static __always_inline enum neighbour_action edit_arp(struct neighbour_frame *frame, __u32 ifindex)
{
	struct arp *arp = &frame->arp;
	struct arp_address requester = arp->sender;
	__u32 own = *(const any_u32 *)arp->sender.ip, wanted = *(const any_u32 *)arp->target.ip;
	enum neighbour_action action;

	note_owner(ifindex, &own, false);
	if (arp->form_and_operation != bpf_cpu_to_be64(ARP_ETHERNET_IPV4 | ARP_REQUEST) ||
	    own == wanted)
		return NEIGHBOUR_PASS;
	action = decide_for_request(frame, ifindex, &wanted, false, own);
	if (action == NEIGHBOUR_ASK_ALL) {
		__builtin_memset(frame->destination, 0xff, ETH_ALEN);
	} else {
		arp->form_and_operation = bpf_cpu_to_be64(ARP_ETHERNET_IPV4 | ARP_REPLY);
		put_proxy_mac(arp->sender.mac);
		__builtin_memcpy(arp->sender.ip, &wanted, sizeof(wanted));
		arp->target = requester;
	}
	return action;
}

/* Only to a solicitation for its multicast group must an owner reply with its MAC (RFC 4861). */
static __always_inline void address_to_group(struct neighbour_frame *frame)
{
	__u32 *group = frame->solicitation.ip.destination;

	group[0] = bpf_htonl(0xff020000);
	group[1] = 0;
	group[2] = bpf_htonl(1);
	group[3] = frame->solicitation.target[3] | bpf_htonl(0xff000000);
	frame->destination[0] = frame->destination[1] = 0x33;
	__builtin_memcpy(frame->destination + 2, &group[3], sizeof(*group));
}

static __always_inline void advertise(struct solicitation *message, __u32 flags)
{
	struct ipv6_header *ip = &message->ip;

	__builtin_memcpy(ip->destination, ip->source, sizeof(ip->source));
	__builtin_memcpy(ip->source, message->target, sizeof(ip->source));
	message->type = ICMPV6_ADVERTISEMENT;
	message->flags = bpf_htonl(ADVERTISEMENT_SOLICITED | flags);
	message->option_type = OPTION_TARGET_ADDRESS;
	message->option_words = 1;
	put_proxy_mac(message->mac);
}

static __always_inline enum neighbour_action edit_solicitation(struct neighbour_frame *frame,
							       __u32 ifindex)
{
	struct solicitation *message = &frame->solicitation;
	struct ipv6_header *ip = &message->ip;
	enum neighbour_action action;

	note_owner(ifindex, message->type == ICMPV6_ADVERTISEMENT ? message->target : ip->source,
		   true);
	if (message->type != ICMPV6_SOLICITATION || message->code ||
	    ip->payload_length != bpf_htons(SOLICITATION_SIZE) || !ip->source[0])
		return NEIGHBOUR_PASS;
	action = decide_for_request(frame, ifindex, message->target, true, true);
	if (action == NEIGHBOUR_ASK_ALL)
		address_to_group(frame);
	else
		advertise(message, action == NEIGHBOUR_STAND_IN ? ADVERTISEMENT_ROUTER
								: ADVERTISEMENT_OVERRIDE);
	message->checksum = 0;
	/* The two addresses lie right before the message. */
	message->checksum = ~checksum_fold(checksum_words(ip->source, 8 + SOLICITATION_SIZE / 4) +
					   ip->payload_length + bpf_htons(FRAME_PROTOCOL_ICMPV6));
	return action;
}

/* Turns the copy into the frame that is to go on, or back. After NEIGHBOUR_PASS it is of no use. */
VERIFIED_ALONE int edit_neighbour_frame(struct neighbour_frame *frame, __u32 ifindex)
{
	enum neighbour_action action = NEIGHBOUR_PASS;

	if (!frame)
		return action;
	if (frame->protocol == bpf_htons(ETH_P_ARP))
		action = edit_arp(frame, ifindex);
	else if (frame->protocol == bpf_htons(ETH_P_IPV6))
		action = edit_solicitation(frame, ifindex);
	if (action != NEIGHBOUR_ASK_ALL) {
		__builtin_memcpy(frame->destination, frame->source, ETH_ALEN);
		put_proxy_mac(frame->source);
	}
	return action;
}

/* Returns whether the frame is now a reply. */
static __always_inline bool serve_neighbour(const struct hook *hook)
{
	struct scratch *s = map_element(&wiredns_scratch, 0);
	struct neighbour_frame *frame =
		s ? (struct neighbour_frame *)s->packet.frame.message : NULL;
	enum neighbour_action action;
	__u64 length;

	if (!frame || !hook_load(hook, 0, frame->destination, ETH_HLEN))
		return false;
	length = ETH_HLEN +
		 (frame->protocol == bpf_htons(ETH_P_ARP) ? ARP_SIZE : sizeof(struct solicitation));
	if (!hook_load(hook, 0, frame->destination, length))
		return false;
	action = edit_neighbour_frame(frame, hook_ifindex(hook));
	return action != NEIGHBOUR_PASS && hook_store(hook, frame->destination, length) &&
	       action != NEIGHBOUR_ASK_ALL;
}
