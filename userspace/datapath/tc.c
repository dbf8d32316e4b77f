/* The tc hook: first place with tcx, or on kernels before 6.6 a clsact filter. */
#include "datapath/hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/pkt_sched.h>
#include <unistd.h>

#include "host/netlink.h"

#define TCX_BEFORE_ALL (1U << 3)

#define FILTER_PRIORITY 1
/* The handle records whether the qdisc is ours to remove. */
#define HANDLE_IN_FOUND_QDISC 0x7764
#define HANDLE_IN_OWN_QDISC 0x7765

/* A tcx link reports its interface where an XDP link does: 0 once it is detached. */
static bool tcx_is_on(int fd, uint32_t ifindex, struct bpf_link_info *info)
{
	memset(info, 0, sizeof(*info));
	return !bpf_obj_get_info_by_fd(fd, info, &(uint32_t){ sizeof(*info) }) &&
	       info->xdp.ifindex == ifindex;
}

static bool tcx_adopt(const struct programs *programs, const char *path, uint32_t ifindex)
{
	struct bpf_link_info info;
	int fd = bpf_obj_get(path);
	bool adopted;

	if (fd < 0)
		return false;
	adopted = tcx_is_on(fd, ifindex, &info) &&
		  (pins_owner_of(&programs->pins, info.prog_id) == programs->owner_id ||
		   !bpf_link_update(fd, programs->fds[PROGRAM_TC], NULL));
	close(fd);
	return adopted;
}

/* Returns -EOPNOTSUPP on a kernel with no tcx. */
static int tcx_attach(const struct programs *programs, uint32_t ifindex, struct error *error)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .flags = TCX_BEFORE_ALL);
	char *path = pins_link_path(&programs->pins, ifindex);
	int err = 0;

	if (!tcx_adopt(programs, path, ifindex)) {
		int fd;

		pins_remove_link(path);
		fd = bpf_link_create(programs->fds[PROGRAM_TC], (int)ifindex,
				     (enum bpf_attach_type)TCX_INGRESS_TYPE, &options);
		if (fd < 0) {
			err = error_system(error, fd == -EINVAL ? EOPNOTSUPP : fd, "tcx");
		} else {
			err = pin_replace(path, fd, error);
			close(fd);
		}
	}
	free(path);
	return err;
}

static struct bpf_tc_hook ingress_of(uint32_t ifindex)
{
	struct bpf_tc_hook hook;

	memset(&hook, 0, sizeof(hook)); /* libbpf checks the padding too */
	hook.sz = sizeof(hook);
	hook.ifindex = (int)ifindex;
	hook.attach_point = BPF_TC_INGRESS;
	return hook;
}

/* Returns the id of our filter's owner map, or 0 if we have no filter there. */
static uint32_t find_filter(const struct pins *pins, const struct bpf_tc_hook *hook,
			    uint32_t *handle)
{
	for (*handle = HANDLE_IN_FOUND_QDISC; *handle <= HANDLE_IN_OWN_QDISC; ++*handle) {
		LIBBPF_OPTS(bpf_tc_opts, filter, .handle = *handle, .priority = FILTER_PRIORITY);
		uint32_t owner =
			bpf_tc_query(hook, &filter) ? 0 : pins_owner_of(pins, filter.prog_id);

		if (owner)
			return owner;
	}
	return 0;
}

static int count_filter(const struct nlmsghdr *message UNUSED, void *count)
{
	++*(size_t *)count;
	return MNL_CB_OK;
}

static void remove_qdisc_if_empty(struct bpf_tc_hook *hook)
{
	static const uint32_t sides[] = { TC_H_MIN_INGRESS, TC_H_MIN_EGRESS };
	size_t filters = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		union netlink_request request;
		struct tcmsg *header =
			netlink_prepare(&request, RTM_GETTFILTER, NLM_F_DUMP, sizeof(*header));

		header->tcm_ifindex = hook->ifindex;
		header->tcm_parent = TC_H_MAKE(TC_H_CLSACT, sides[i]);
		if (netlink_ask(&request, count_filter, &filters) || filters)
			return;
	}
	hook->attach_point = BPF_TC_INGRESS | BPF_TC_EGRESS;
	bpf_tc_hook_destroy(hook);
}

static int clsact_attach(const struct programs *programs, uint32_t ifindex, struct error *error)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = programs->fds[PROGRAM_TC],
		    .priority = FILTER_PRIORITY);
	struct bpf_tc_hook hook = ingress_of(ifindex);
	uint32_t owner = find_filter(&programs->pins, &hook, &filter.handle);
	bool made_qdisc = false;
	int err;

	if (owner == programs->owner_id)
		return 0;
	if (owner) {
		filter.flags = BPF_TC_F_REPLACE;
	} else {
		err = bpf_tc_hook_create(&hook);
		if (err && err != -EEXIST)
			return error_system(error, err, "cannot add a clsact qdisc");
		made_qdisc = !err;
		filter.handle = made_qdisc ? HANDLE_IN_OWN_QDISC : HANDLE_IN_FOUND_QDISC;
	}
	err = bpf_tc_attach(&hook, &filter);
	if (err && made_qdisc)
		remove_qdisc_if_empty(&hook);
	return err ? error_system(error, err, "cannot add a filter at priority %d", FILTER_PRIORITY)
		   : 0;
}

int tc_attach(const struct programs *programs, uint32_t ifindex, const char **how,
	      struct error *error)
{
	int err = tcx_attach(programs, ifindex, error);

	*how = err == -EOPNOTSUPP ? "clsact" : "tcx";
	return err == -EOPNOTSUPP ? clsact_attach(programs, ifindex, error) : err;
}

bool tc_is_attached(const struct programs *programs, uint32_t ifindex)
{
	struct bpf_tc_hook hook = ingress_of(ifindex);
	char *path = pins_link_path(&programs->pins, ifindex);
	int fd = bpf_obj_get(path);
	struct bpf_link_info info;
	uint32_t handle;
	bool is_attached =
		fd >= 0 ? tcx_is_on(fd, ifindex, &info)
			: find_filter(&programs->pins, &hook, &handle) == programs->owner_id;

	if (fd >= 0)
		close(fd);
	free(path);
	return is_attached;
}

void tc_detach(const struct pins *pins, uint32_t ifindex)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .priority = FILTER_PRIORITY);
	struct bpf_tc_hook hook = ingress_of(ifindex);
	char *path = pins_link_path(pins, ifindex);

	pins_remove_link(path);
	free(path);
	if (find_filter(pins, &hook, &filter.handle) && !bpf_tc_detach(&hook, &filter) &&
	    filter.handle == HANDLE_IN_OWN_QDISC)
		remove_qdisc_if_empty(&hook);
}
