#include "datapath/attach/tc.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "lib/base/file.h"

#define BEFORE_ALL (1U << 3)

struct attachment {
	const char *pin_suffix;
	int type;
	enum object_id program;
};

static const struct attachment on_tcx[] = { { "", TCX_INGRESS_TYPE, PROGRAM_TC }, { 0 } };

/*
 * A CNI's program on netkit's peer hook may send a query on before tc sees it. The ways back come
 * first, so that no reply is made that could not be delivered.
 */
static const struct attachment on_netkit[] = {
	{ "-to-peer", TCX_INGRESS_TYPE, PROGRAM_TO_PEER },
	{ "-to-pod", NETKIT_PRIMARY_TYPE, PROGRAM_TO_POD },
	{ "", NETKIT_PEER_TYPE, PROGRAM_TC },
	{ 0 },
};

static const struct attachment *attachments_of(const struct host_link *link)
{
	return link_is(link, "netkit") ? on_netkit : on_tcx;
}

/* Returns the pinned BPF link if it is on the interface, and else a negative code. */
static int open_bpf_link(const struct pins *pins, const struct host_link *link,
			 const struct attachment *attachment, uint32_t *running_id)
{
	AUTO_FREE char *path = pins_bpf_link_path(pins, link->ifindex, attachment->pin_suffix);
	uint32_t ifindex = attachment->type == NETKIT_PEER_TYPE ? link->parent : link->ifindex;
	struct bpf_link_info info = { 0 };
	int fd = bpf_obj_get(path);

	if (fd < 0)
		return fd;
	/* These links report their interface where an XDP link does: 0 once it is detached. */
	if (bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) ||
	    info.xdp.ifindex != ifindex) {
		close(fd);
		return -ENOLINK;
	}
	*running_id = info.prog_id;
	return fd;
}

static bool adopt(const struct programs *programs, const struct host_link *link,
		  const struct attachment *attachment)
{
	int program = programs->fds[attachment->program];
	uint32_t running_id;
	AUTO_CLOSE int fd = open_bpf_link(&programs->pins, link, attachment, &running_id);

	return fd >= 0 &&
	       (running_id == program_id(program) || !bpf_link_update(fd, program, NULL));
}

/* Returns -EOPNOTSUPP on a kernel with no tcx. */
static int attach(const struct programs *programs, uint32_t ifindex,
		  const struct attachment *attachment, struct error *error)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .flags = BEFORE_ALL);
	AUTO_FREE char *path = pins_bpf_link_path(&programs->pins, ifindex, attachment->pin_suffix);
	AUTO_CLOSE int fd = -1;

	pins_remove_bpf_link(path);
	fd = bpf_link_create(programs->fds[attachment->program], (int)ifindex,
			     (enum bpf_attach_type)attachment->type, &options);
	if (fd < 0)
		return error_system(error, fd == -EINVAL ? EOPNOTSUPP : fd, "%s",
				    attachment->type == TCX_INGRESS_TYPE ? "tcx" : "netkit");
	return pin_replace(path, fd, error);
}

static bool has_foreign_program(const struct pins *pins, uint32_t ifindex, int type)
{
	uint32_t ids[HOOK_PROGRAMS_MAX], count = HOOK_PROGRAMS_MAX;

	if (bpf_prog_query((int)ifindex, (enum bpf_attach_type)type, 0, NULL, ids, &count))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		if (!pins_owner_of(pins, ids[i]))
			return true;
	}
	return false;
}

/* netkit applies its default policy only to a hook with no program, and ours would pass all. */
static bool would_lift_policy(const struct pins *pins, const struct host_link *link)
{
	return (link->drops_from_peer &&
		!has_foreign_program(pins, link->ifindex, NETKIT_PEER_TYPE)) ||
	       (link->drops_to_peer &&
		!has_foreign_program(pins, link->ifindex, NETKIT_PRIMARY_TYPE));
}

int tc_attach(const struct programs *programs, const struct host_link *link, bool may_use_qdisc,
	      const char **how, struct error *error)
{
	const struct attachment *attachment = attachments_of(link);
	int err = 0;

	if (would_lift_policy(&programs->pins, link))
		return error_set(error, "the link drops all traffic until its CNI adds a program, "
					"so wiredns waits for that");
	*how = attachment == on_netkit ? "netkit" : "tcx";
	for (; attachment->pin_suffix && !err; attachment++) {
		if (!adopt(programs, link, attachment))
			err = attach(programs, link->ifindex, attachment, error);
	}
	if (err != -EOPNOTSUPP || !may_use_qdisc || link_is(link, "netkit"))
		return err;
	*how = "clsact";
	return filter_attach(programs, link, error);
}

bool tc_is_attached(const struct programs *programs, const struct host_link *link)
{
	for (const struct attachment *each = attachments_of(link); each->pin_suffix; each++) {
		AUTO_CLOSE int fd = open_bpf_link(&programs->pins, link, each, &(uint32_t){ 0 });

		if (fd < 0)
			return each == on_tcx && filter_is_first(programs, link->ifindex);
	}
	return !would_lift_policy(&programs->pins, link);
}

void tc_detach(const struct pins *pins, uint32_t ifindex)
{
	/* These have every pin that a link can have. */
	for (size_t i = ARRAY_SIZE(on_netkit) - 1; i--;) {
		AUTO_FREE char *path = pins_bpf_link_path(pins, ifindex, on_netkit[i].pin_suffix);

		pins_remove_bpf_link(path);
	}
	filter_detach(pins, ifindex);
}
