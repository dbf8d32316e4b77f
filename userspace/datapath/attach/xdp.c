#include "datapath/attach/xdp.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xdp/libxdp.h>

static uint32_t mode_flag(bool is_native)
{
	return is_native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
}

static enum xdp_attach_mode libxdp_mode(bool is_native)
{
	return is_native ? XDP_MODE_NATIVE : XDP_MODE_SKB;
}

static uint32_t attached_id(uint32_t ifindex, bool is_native)
{
	uint32_t id = 0;

	return bpf_xdp_query_id((int)ifindex, (int)mode_flag(is_native), &id) ? 0 : id;
}

/* Fails if someone has changed the program since we looked. `fd` is -1 to detach. */
static int replace(uint32_t ifindex, bool is_native, uint32_t old_id, int fd)
{
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = bpf_prog_get_fd_by_id(old_id));
	int err;

	if (options.old_prog_fd < 0)
		return options.old_prog_fd;
	err = bpf_xdp_attach((int)ifindex, fd, mode_flag(is_native) | XDP_FLAGS_REPLACE, &options);
	close(options.old_prog_fd);
	return err;
}

/* NULL if the link has no dispatcher. */
static struct xdp_multiprog *open_dispatcher(uint32_t ifindex)
{
	struct xdp_multiprog *dispatcher = xdp_multiprog__get_from_ifindex((int)ifindex);

	if (libxdp_get_error(dispatcher) || !dispatcher)
		return NULL;
	if (!xdp_multiprog__is_legacy(dispatcher))
		return dispatcher;
	xdp_multiprog__close(dispatcher);
	return NULL;
}

/* Removes our programs from the link's dispatcher, except the one that uses `kept_owner`. */
static void leave_dispatcher(const struct pins *pins, uint32_t ifindex, bool is_native,
			     uint32_t kept_owner)
{
	struct xdp_multiprog *dispatcher = open_dispatcher(ifindex);
	struct xdp_program *program = NULL;

	while (dispatcher && (program = xdp_multiprog__next_prog(program, dispatcher))) {
		uint32_t owner = pins_owner_of(pins, xdp_program__id(program));

		if (owner && owner != kept_owner)
			xdp_program__detach(program, (int)ifindex, libxdp_mode(is_native), 0);
	}
	xdp_multiprog__close(dispatcher);
}

static bool dispatches_to_us(const struct programs *programs,
			     const struct xdp_multiprog *dispatcher)
{
	struct xdp_program *program = NULL;

	while ((program = xdp_multiprog__next_prog(program, dispatcher))) {
		if (pins_owner_of(&programs->pins, xdp_program__id(program)) == programs->owner_id)
			return true;
	}
	return false;
}

/* A dispatcher takes a program of another type, so it needs a copy of its own. */
static int attach_copy(const struct programs *programs, uint32_t ifindex, bool is_native)
{
	struct bpf_object *object = programs_open_xdp_copy(programs);
	struct xdp_program *program;
	int err;

	if (!object)
		return -ENOMEM;
	if (!mkdir(LIBXDP_FOLDER, 0700))
		programs->owner->made_libxdp_folder = true;
	program = xdp_program__from_bpf_obj(object, "xdp");
	err = (int)libxdp_get_error(program);
	if (!err) {
		err = xdp_program__attach(program, (int)ifindex, libxdp_mode(is_native), 0);
		xdp_program__close(program);
	}
	bpf_object__close(object);
	return err;
}

static int join_dispatcher(const struct programs *programs, uint32_t ifindex, bool is_native,
			   struct error *error)
{
	struct xdp_multiprog *dispatcher = open_dispatcher(ifindex);
	int err;

	if (!dispatcher)
		return error_system(error, EBUSY,
				    "the link has another XDP program, which was not loaded "
				    "through libxdp's dispatcher (the hook tc can work beside it)");
	err = dispatches_to_us(programs, dispatcher) ? 0
						     : attach_copy(programs, ifindex, is_native);
	xdp_multiprog__close(dispatcher);
	if (err)
		return error_system(error, err,
				    "the kernel does not let wiredns join the link's XDP "
				    "dispatcher (the hook tc can work beside it)");
	leave_dispatcher(&programs->pins, ifindex, is_native, programs->owner_id);
	return 0;
}

static int attach_first(struct programs *programs, uint32_t ifindex, bool is_native,
			bool makes_dispatcher, struct error *error)
{
	int err;

	/* A dispatcher's parts live only as long as their pins. */
	if (makes_dispatcher && !programs->lacks_dispatcher && !programs->pins.is_private &&
	    !attach_copy(programs, ifindex, is_native)) {
		programs->lacks_dispatcher =
			pins_owner_of(&programs->pins, attached_id(ifindex, is_native));
		return 0;
	}
	err = bpf_xdp_attach((int)ifindex, programs->fds[PROGRAM_XDP],
			     mode_flag(is_native) | XDP_FLAGS_UPDATE_IF_NOEXIST, NULL);
	if (err == -EEXIST || err == -EBUSY)
		return error_system(
			error, EBUSY,
			"the link has another XDP program (the hook tc can work beside it)");
	if (err)
		return error_system(
			error, err,
			"the link's driver or MTU does not allow this hook (try the hook tc)");
	/* Some kernels, 6.12 among them, let no program that resizes frames into a dispatcher. */
	programs->lacks_dispatcher |= makes_dispatcher;
	return 0;
}

int xdp_attach(struct programs *programs, uint32_t ifindex, bool is_native, bool makes_dispatcher,
	       const char **how, struct error *error)
{
	uint32_t id, owner;
	int err = 0;

	if (programs->fds[PROGRAM_XDP] < 0)
		return error_set(error, "the kernel refused the XDP program");
	/* A link cannot have both kinds at once. */
	xdp_detach(&programs->pins, ifindex, !is_native);
	id = attached_id(ifindex, is_native);
	owner = pins_owner_of(&programs->pins, id);
	if (!id)
		err = attach_first(programs, ifindex, is_native, makes_dispatcher, error);
	else if (!owner)
		err = join_dispatcher(programs, ifindex, is_native, error);
	else if (owner != programs->owner_id &&
		 (err = replace(ifindex, is_native, id, programs->fds[PROGRAM_XDP])))
		error_format(error, -err, "cannot replace wiredns's earlier program");
	*how = pins_owner_of(&programs->pins, attached_id(ifindex, is_native)) ? "direct"
									       : "dispatcher";
	return err;
}

bool xdp_is_attached(const struct programs *programs, uint32_t ifindex, bool is_native)
{
	uint32_t id = attached_id(ifindex, is_native);
	struct xdp_multiprog *dispatcher;
	bool is_attached;

	if (!id || pins_owner_of(&programs->pins, id))
		return id;
	dispatcher = open_dispatcher(ifindex);
	is_attached = dispatcher && dispatches_to_us(programs, dispatcher);
	xdp_multiprog__close(dispatcher);
	return is_attached;
}

void xdp_detach(const struct pins *pins, uint32_t ifindex, bool is_native)
{
	uint32_t id = attached_id(ifindex, is_native);

	if (pins_owner_of(pins, id))
		replace(ifindex, is_native, id, -1);
	else if (id)
		leave_dispatcher(pins, ifindex, is_native, 0);
}
