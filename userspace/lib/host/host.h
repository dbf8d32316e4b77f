/* The host's links, addresses and directly connected networks, at one moment. */
#pragma once

#include <net/if.h>

#include "lib/base/address.h"

struct nlmsghdr;

struct host_link {
	uint32_t ifindex;
	uint32_t generation; /* tells it from an earlier link with the same index */
	uint32_t mtu;
	uint32_t master;      /* its bridge, or 0 */
	uint32_t parent;      /* a veth's peer, or the link under a VLAN */
	int32_t parent_netns; /* the id of the parent's namespace; -1: ours */
	bool is_ethernet, is_promiscuous;
	bool drops_to_peer, drops_from_peer; /* a netkit's policy for when it has no program */
	uint64_t mac;
	char name[IF_NAMESIZE];
	char kind[16]; /* "veth", "tun"; empty for a NIC */
};

struct host_address {
	uint32_t ifindex;
	struct ip ip;
};

/* Never changed once shared. Only the loop's thread takes and drops references. */
struct host {
	unsigned references;
	uint32_t overruns; /* how often events were lost, so that every link got a new generation */
	VECTOR(struct host_link) links; /* by ifindex */
	VECTOR(struct host_address) addresses;
	prefix_vector connected;
};

static inline bool link_is(const struct host_link *link, const char *kind)
{
	return !strcmp(link->kind, kind);
}

/* Whether it is one of a pair whose other end is in another namespace, as a pod's link is. */
static inline bool link_leads_to_namespace(const struct host_link *link)
{
	return (link_is(link, "veth") || link_is(link, "netkit")) && link->parent_netns >= 0;
}

/* The index of the link on which the host meets this link's neighbours. */
static inline uint32_t link_segment(const struct host_link *link)
{
	return link->master ? link->master : link->ifindex;
}

/* It blocks. Generations are left 0. */
MUST_CHECK int host_read(struct host **host, struct error *error);
/* Appends the addresses of a veth's peer in another namespace. It blocks. */
MUST_CHECK int host_read_peer_addresses(const struct host_link *veth, ip_vector *addresses);
struct host *host_retain(struct host *host);
void host_release(struct host *host);

const struct host_link *host_find_link(const struct host *host, uint32_t ifindex);
bool host_owns(const struct host *host, const struct ip *ip);

/* Whether a route's message may change the connected networks. A router sees many that do not. */
bool host_cares_for_route(const struct host *host, const struct nlmsghdr *message);
