#include "lib/host/host.h"

#include <linux/if_link.h>
#include <linux/pkt_cls.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/host/netlink.h"

/* A burst of new pods interrupts one dump after another. */
#define DUMP_TRIES 500
#define DUMP_PAUSE_US 10000
/* A route any wider with no gateway is a default route into a tunnel, not a neighbour. */
#define CONNECTED_IPV4_LENGTH_MIN 8
#define CONNECTED_IPV6_LENGTH_MIN 32

/* Debian 12's headers are from before netkit. */
#define NETKIT_POLICY_ATTRIBUTE 3
#define NETKIT_PEER_POLICY_ATTRIBUTE 4

static void read_netkit(struct host_link *link, const struct nlattr *data)
{
	const struct nlattr *attribute;

	mnl_attr_for_each_nested (attribute, data) {
		if (mnl_attr_get_type(attribute) == NETKIT_POLICY_ATTRIBUTE)
			link->drops_to_peer = mnl_attr_get_u32(attribute) == TC_ACT_SHOT;
		if (mnl_attr_get_type(attribute) == NETKIT_PEER_POLICY_ATTRIBUTE)
			link->drops_from_peer = mnl_attr_get_u32(attribute) == TC_ACT_SHOT;
	}
}

static int add_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(message);
	const struct nlattr *name = netlink_attribute(message, sizeof(*info), IFLA_IFNAME),
			    *attribute;
	const struct nlattr *details = netlink_attribute(message, sizeof(*info), IFLA_LINKINFO);
	const struct nlattr *mac = netlink_attribute(message, sizeof(*info), IFLA_ADDRESS);
	struct host *host = context;
	struct host_link link = {
		.ifindex = (uint32_t)info->ifi_index,
		.mtu = netlink_u32(message, sizeof(*info), IFLA_MTU, 0),
		.parent = netlink_u32(message, sizeof(*info), IFLA_LINK, 0),
		.parent_netns =
			(int32_t)netlink_u32(message, sizeof(*info), IFLA_LINK_NETNSID, ~0U),
		.is_ethernet = info->ifi_type == ARPHRD_ETHER,
		.is_promiscuous = info->ifi_flags & IFF_PROMISC,
		.master = netlink_u32(message, sizeof(*info), IFLA_MASTER, 0),
	};

	snprintf(link.name, sizeof(link.name), "%s", name ? mnl_attr_get_str(name) : "");
	if (mac && mnl_attr_get_payload_len(mac) <= sizeof(link.mac))
		memcpy(&link.mac, mnl_attr_get_payload(mac), mnl_attr_get_payload_len(mac));
	if (details) {
		mnl_attr_for_each_nested (attribute, details) {
			if (mnl_attr_get_type(attribute) == IFLA_INFO_KIND)
				snprintf(link.kind, sizeof(link.kind), "%s",
					 mnl_attr_get_str(attribute));
			if (mnl_attr_get_type(attribute) == IFLA_INFO_DATA &&
			    link_is(&link, "netkit"))
				read_netkit(&link, attribute);
		}
	}
	vector_push(&host->links, link);
	return MNL_CB_OK;
}

static int add_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *info = mnl_nlmsg_get_payload(message);
	const struct nlattr *address = netlink_attribute(message, sizeof(*info), IFA_LOCAL);
	struct host *host = context;

	if (!address)
		address = netlink_attribute(message, sizeof(*info), IFA_ADDRESS);
	if (address && (info->ifa_family == AF_INET || info->ifa_family == AF_INET6))
		vector_push(&host->addresses,
			    (struct host_address){ info->ifa_index,
						   ip_from_bytes(mnl_attr_get_payload(address),
								 info->ifa_family == AF_INET6) });
	return MNL_CB_OK;
}

/* Returns false for a route that is too wide to be a connected network. */
static bool route_destination(const struct nlmsghdr *message, struct prefix *prefix)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *destination = netlink_attribute(message, sizeof(*route), RTA_DST);
	bool is_ipv6 = route->rtm_family == AF_INET6;

	if (!destination || (!is_ipv6 && route->rtm_family != AF_INET) ||
	    route->rtm_dst_len < (is_ipv6 ? CONNECTED_IPV6_LENGTH_MIN : CONNECTED_IPV4_LENGTH_MIN))
		return false;
	*prefix = prefix_make(ip_from_bytes(mnl_attr_get_payload(destination), is_ipv6),
			      route->rtm_dst_len);
	return true;
}

static bool route_is_direct(const struct nlmsghdr *message)
{
	static const uint16_t indirect[] = { RTA_GATEWAY, RTA_VIA, RTA_MULTIPATH, RTA_ENCAP };
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);

	for (size_t i = 0; i < ARRAY_SIZE(indirect); i++) {
		if (netlink_attribute(message, sizeof(*route), indirect[i]))
			return false;
	}
	return route->rtm_type == RTN_UNICAST &&
	       netlink_attribute(message, sizeof(*route), RTA_OIF);
}

bool host_cares_for_route(const struct host *host, const struct nlmsghdr *message)
{
	struct prefix prefix;

	if (!route_destination(message, &prefix))
		return false;
	/* A route that is replaced by one with a gateway goes with no message of its own. */
	vector_for_each (known, &host->connected) {
		if (known->length == prefix.length && ip_equal(&known->ip, &prefix.ip))
			return true;
	}
	return route_is_direct(message);
}

static int add_route(const struct nlmsghdr *message, void *context)
{
	struct host *host = context;
	struct prefix prefix;

	if (route_destination(message, &prefix) && route_is_direct(message))
		vector_push(&host->connected, prefix);
	return MNL_CB_OK;
}

static int by_ifindex(const void *a, const void *b)
{
	const struct host_link *left = a, *right = b;

	return (left->ifindex > right->ifindex) - (left->ifindex < right->ifindex);
}

static int dump_all(struct host *host)
{
	union netlink_request request;
	int err;

	netlink_prepare(&request, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
	mnl_attr_put_u32(&request.header, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	err = netlink_ask(&request, add_link, host);
	if (err)
		return err;
	vector_sort(&host->links, by_ifindex);

	netlink_prepare(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	err = netlink_ask(&request, add_address, host);
	if (err)
		return err;
	netlink_prepare(&request, RTM_GETROUTE, NLM_F_DUMP, sizeof(struct rtmsg));
	return netlink_ask(&request, add_route, host);
}

int host_read(struct host **out, struct error *error)
{
	int err = -EINTR;

	for (int try = 0; try < DUMP_TRIES && err == -EINTR; try++) {
		struct host *host = host_retain(xzalloc(sizeof(*host)));

		err = dump_all(host);
		if (!err) {
			*out = host;
			return 0;
		}
		host_release(host);
		usleep(DUMP_PAUSE_US);
	}
	return error_system(error, err, "cannot list the host's links, addresses and routes");
}

int host_read_peer_addresses(const struct host_link *veth, ip_vector *addresses)
{
	union netlink_request request;
	struct host there = { 0 };
	int err;

	netlink_prepare(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	mnl_attr_put_u32(&request.header, IFA_TARGET_NETNSID, (uint32_t)veth->parent_netns);
	err = netlink_ask(&request, add_address, &there);
	vector_for_each (address, &there.addresses) {
		if (address->ifindex == veth->parent)
			vector_push(addresses, address->ip);
	}
	vector_free(&there.addresses);
	return err;
}

struct host *host_retain(struct host *host)
{
	host->references++;
	return host;
}

void host_release(struct host *host)
{
	if (!host || --host->references)
		return;
	vector_free(&host->links);
	vector_free(&host->addresses);
	vector_free(&host->connected);
	free(host);
}

const struct host_link *host_find_link(const struct host *host, uint32_t ifindex)
{
	return vector_find(&host->links, &(struct host_link){ .ifindex = ifindex }, by_ifindex);
}

bool host_owns(const struct host *host, const struct ip *ip)
{
	vector_for_each (address, &host->addresses) {
		if (ip_equal(&address->ip, ip))
			return true;
	}
	return false;
}
