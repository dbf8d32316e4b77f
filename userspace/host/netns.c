#include "host/netns.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/net_namespace.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bpf/libbpf.h>

#include "host/netlink.h"

#define OWN_NETNS "/proc/thread-self/ns/net"

struct netns_identity netns_identify(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct netns_identity identity = { 0 };
	socklen_t size = sizeof(identity.cookie);
	struct stat status;

	if (fd >= 0) {
		getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &identity.cookie, &size);
		close(fd);
	}
	identity.inode = stat(OWN_NETNS, &status) ? 0 : status.st_ino;
	return identity;
}

/* Returns a descriptor of the first named or inhabited namespace that `matches`, or -ENOENT. */
static int find_netns(bool (*matches)(int fd, uint64_t wanted), uint64_t wanted)
{
	glob_t found = { 0 };
	int fd = -ENOENT;

	glob("{/run/netns/*,/run/docker/netns/*,/proc/[0-9]*/ns/net}", GLOB_BRACE | GLOB_NOSORT,
	     NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && fd < 0; i++) {
		fd = open(found.gl_pathv[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0 && !matches(fd, wanted)) {
			close(fd);
			fd = -1;
		}
	}
	globfree(&found);
	return fd < 0 ? -ENOENT : fd;
}

static int enter(int fd)
{
	int err;

	if (fd < 0)
		return fd;
	err = setns(fd, CLONE_NEWNET) ? -errno : 0;
	close(fd);
	return err;
}

static bool has_inode(int fd, uint64_t inode)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_ino == inode;
}

int netns_enter(const struct netns_identity *identity)
{
	return netns_identify().cookie == identity->cookie
		       ? 0
		       : enter(find_netns(has_inode, identity->inode));
}

static int read_id(const struct nlmsghdr *message, void *id)
{
	*(uint32_t *)id = netlink_u32(message, sizeof(struct rtgenmsg), NETNSA_NSID, ~0U);
	return MNL_CB_OK;
}

static bool has_id(int fd, uint64_t wanted)
{
	union netlink_request request;
	uint32_t id = ~0U;

	netlink_prepare(&request, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(&request.header, NETNSA_FD, (uint32_t)fd);
	return !netlink_ask(&request, read_id, &id) && id == wanted;
}

static bool takes_xdp_frames(uint32_t ifindex)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_value gro = { .cmd = ETHTOOL_GGRO };
	struct ifreq request = { .ifr_data = (void *)&gro };
	uint32_t program = 0;

	if (fd >= 0) {
		if (if_indextoname(ifindex, request.ifr_name))
			ioctl(fd, SIOCETHTOOL, &request);
		close(fd);
	}
	return gro.data ||
	       (!bpf_xdp_query_id((int)ifindex, XDP_FLAGS_DRV_MODE, &program) && program);
}

int veth_check_peer(const struct host_link *veth, struct error *error)
{
	int err = 0, home = -1;
	bool takes = false;

	if (veth->parent_netns >= 0) {
		home = open(OWN_NETNS, O_RDONLY | O_CLOEXEC);
		err = home < 0 ? -errno : enter(find_netns(has_id, (uint64_t)veth->parent_netns));
	}
	if (!err)
		takes = takes_xdp_frames(veth->parent);
	/* Left in the peer's namespace, this thread would go on to attach to the wrong links. */
	if (home >= 0 && enter(home) && !err)
		abort();

	if (err)
		return error_system(error, err,
				    "cannot look at its peer, which needs GRO or XDP on");
	if (!takes)
		return error_set(error,
				 "its peer would drop the replies: turn GRO on there, or use tc");
	return 0;
}
