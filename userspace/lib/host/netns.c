#include "lib/host/netns.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/net_namespace.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <bpf/libbpf.h>

#include "lib/base/file.h"
#include "lib/host/netlink.h"

#define OWN_NETNS "/proc/thread-self/ns/net"

struct netns_identity netns_identify(void)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct netns_identity identity = { 0 };
	socklen_t size = sizeof(identity.cookie);
	struct stat status;

	if (fd >= 0)
		getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &identity.cookie, &size);
	identity.inode = stat(OWN_NETNS, &status) ? 0 : status.st_ino;
	return identity;
}

static void list_paths(glob_t *found)
{
	glob("{/run/netns/*,/run/docker/netns/*,/proc/[0-9]*/ns/net}", GLOB_BRACE | GLOB_NOSORT,
	     NULL, found);
}

/* Returns -ENOENT unless the file is the namespace with this inode. */
static int open_netns(const char *path, uint64_t inode)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return errno == EMFILE || errno == ENFILE ? -errno : -ENOENT;
	if (!fstat(fd, &status) && status.st_ino == inode)
		return fd;
	close(fd);
	return -ENOENT;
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

int netns_enter(const struct netns_identity *identity)
{
	glob_t found = { 0 };
	int fd = -ENOENT;

	if (netns_identify().cookie == identity->cookie)
		return 0;
	list_paths(&found);
	for (size_t i = 0; i < found.gl_pathc && fd < 0; i++)
		fd = open_netns(found.gl_pathv[i], identity->inode);
	globfree(&found);
	return enter(fd);
}

static int read_id(const struct nlmsghdr *message, void *id)
{
	*(uint32_t *)id = netlink_u32(message, sizeof(struct rtgenmsg), NETNSA_NSID, ~0U);
	return MNL_CB_OK;
}

/* Returns -1 if our namespace has no id for it. */
static int32_t id_of(const struct netns_file *file)
{
	AUTO_CLOSE int fd = open_netns(file->path, file->inode);
	union netlink_request request;
	uint32_t id = ~0U;

	if (fd < 0)
		return -1;
	netlink_prepare(&request, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(&request.header, NETNSA_FD, (uint32_t)fd);
	return netlink_ask(&request, read_id, &id) ? -1 : (int32_t)id;
}

void netns_list(netns_files *files)
{
	glob_t found = { 0 };

	list_paths(&found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct netns_file file;
		struct stat status;
		bool is_new = !stat(found.gl_pathv[i], &status) &&
			      strlen(found.gl_pathv[i]) < sizeof(file.path);

		for (size_t j = 0; is_new && j < files->count; j++)
			is_new = files->items[j].inode != status.st_ino;
		if (!is_new)
			continue;
		file.inode = status.st_ino;
		snprintf(file.path, sizeof(file.path), "%s", found.gl_pathv[i]);
		file.id = id_of(&file);
		vector_push(files, file);
	}
	globfree(&found);
}

const struct netns_file *netns_files_find(const netns_files *files, int32_t id)
{
	vector_for_each (file, files) {
		if (file->id == id)
			return file;
	}
	return NULL;
}

/* Returns the thread's original namespace, for leave(). */
static int enter_file(const struct netns_file *file)
{
	int err, original = open(OWN_NETNS, O_RDONLY | O_CLOEXEC);

	if (original < 0)
		return -errno;
	err = file ? enter(open_netns(file->path, file->inode)) : -ENOENT;
	if (err)
		close(original);
	return err ? err : original;
}

static void leave(int original)
{
	/* Left in a pod's namespace, this thread would go on to act on the wrong links. */
	if (enter(original))
		abort();
}

int netns_socket(const struct netns_file *file, int family, int type)
{
	int fd, original = enter_file(file);

	if (original < 0)
		return original;
	fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	fd = fd < 0 ? -errno : fd;
	leave(original);
	return fd;
}

int netns_run(const struct netns_file *file, void (*run)(void *context), void *context)
{
	int original = enter_file(file);

	if (original < 0)
		return original;
	run(context);
	leave(original);
	return 0;
}

static bool takes_xdp_frames(uint32_t ifindex)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_value gro = { .cmd = ETHTOOL_GGRO };
	struct ifreq request = { .ifr_data = (void *)&gro };
	uint32_t program = 0;

	if (fd >= 0 && if_indextoname(ifindex, request.ifr_name))
		ioctl(fd, SIOCETHTOOL, &request);
	return gro.data ||
	       (!bpf_xdp_query_id((int)ifindex, XDP_FLAGS_DRV_MODE, &program) && program);
}

int veth_check_peer(const struct host_link *veth, struct error *error)
{
	AUTO_VECTOR netns_files files = { 0 };
	int original = -1;
	bool takes;

	if (veth->parent_netns >= 0) {
		netns_list(&files);
		original = enter_file(netns_files_find(&files, veth->parent_netns));
		if (original < 0)
			return error_system(error, original,
					    "cannot check that the veth's peer has GRO or XDP on, "
					    "without which it drops the replies");
	}
	takes = takes_xdp_frames(veth->parent);
	if (original >= 0)
		leave(original);
	if (!takes)
		return error_set(error, "the veth's peer would drop the replies: turn GRO on there "
					"(ethtool -K PEER gro on), or use the hook tc");
	return 0;
}
