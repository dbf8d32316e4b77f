#include "datapath/attach/pins.h"

#include <bpf/bpf.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/file.h"

#define PROGRAM_MAPS_MAX 64

bool is_on_bpffs(const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	struct statfs status;

	if (!statfs(path, &status))
		return status.f_type == BPF_FS_MAGIC;
	return strcmp(parent, path) != 0 && is_on_bpffs(parent);
}

static int mount_private(struct pins *pins, struct error *error)
{
	AUTO_CLOSE int context = fsopen("bpf", FSOPEN_CLOEXEC);
	int err = 0;

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ||
	    (pins->mount = fsmount(context, FSMOUNT_CLOEXEC, 0)) < 0)
		err = error_system(
			error, errno,
			"%s is not on a BPF filesystem, and wiredns cannot mount one of its own",
			pins->name);
	pins->path = xformat("/proc/self/fd/%d", pins->mount);
	pins->is_private = true;
	return err;
}

static int lock_folder(struct pins *pins, struct error *error)
{
	int err = folder_make(pins->name, 0700, error);

	pins->path = xstrdup(pins->name);
	if (err)
		return err;
	pins->lock = folder_lock(pins->name, error);
	return pins->lock < 0 ? pins->lock : 0;
}

int pins_open(struct pins *pins, const char *folder, struct error *error)
{
	struct owner owner;
	int err;

	*pins = (struct pins){ .name = path_absolute(folder), .lock = -1, .mount = -1 };
	if (strlen(pins->name) >= OWNER_PATH_MAX)
		err = error_set(error, "the path of --pin-dir is longer than %d bytes",
				OWNER_PATH_MAX - 1);
	else
		err = is_on_bpffs(pins->name) ? lock_folder(pins, error)
					      : mount_private(pins, error);
	if (err)
		pins_close(pins);
	else
		pins->former_owner_id = pins_read_owner(pins->path, &owner);
	return err;
}

void pins_close(struct pins *pins)
{
	if (!pins->name)
		return;
	if (pins->lock >= 0)
		close(pins->lock);
	if (pins->mount >= 0)
		close(pins->mount);
	free(pins->name);
	free(pins->path);
	pins->name = pins->path = NULL;
}

char *pins_layout_path(const struct pins *pins, const char *name)
{
	return xformat("%s/v%d/%s", pins->path, LAYOUT_VERSION, name);
}

char *pins_bpf_link_path(const struct pins *pins, uint32_t ifindex, const char *suffix)
{
	return xformat("%s/links/%u%s", pins->path, ifindex, suffix);
}

int pin_replace(const char *path, int fd, struct error *error)
{
	AUTO_FREE char *folder = path_parent(path);
	int err = folder_make(folder, 0700, error);

	if (err)
		return err;
	unlink(path);
	err = bpf_obj_pin(fd, path);
	return err ? error_system(error, err, "cannot pin %s", path) : 0;
}

uint32_t map_id(int fd)
{
	struct bpf_map_info info = { 0 };

	return bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) ? 0 : info.id;
}

uint32_t program_id(int fd)
{
	struct bpf_prog_info info = { 0 };

	return bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) ? 0 : info.id;
}

/* Takes the descriptor, which may be an error. Returns the map's id if it is an owner map. */
static uint32_t read_owner(int fd, struct owner *owner)
{
	struct bpf_map_info info = { 0 };
	bool is_owner;

	if (fd < 0)
		return 0;
	is_owner = !bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) &&
		   info.type == BPF_MAP_TYPE_ARRAY && !strcmp(info.name, OWNER_MAP_NAME) &&
		   info.value_size == sizeof(*owner) &&
		   !bpf_map_lookup_elem(fd, &(uint32_t){ 0 }, owner);
	close(fd);
	owner->pin_dir[OWNER_PATH_MAX - 1] = owner->socket[OWNER_PATH_MAX - 1] = '\0';
	return is_owner ? info.id : 0;
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

/* A folder that cannot be listed has nothing for us. */
static string_vector list_or_empty(const char *folder)
{
	string_vector paths = { 0 };
	struct error ignored;

	return folder_list(folder, &paths, &ignored) ? (string_vector){ 0 } : paths;
}

static bool is_layout(const char *path)
{
	return basename(path)[0] == 'v' && is_number(basename(path) + 1);
}

uint32_t pins_read_owner(const char *folder, struct owner *owner)
{
	AUTO_STRINGS string_vector layouts = list_or_empty(folder);
	uint32_t id = 0;

	vector_for_each (layout, &layouts) {
		AUTO_FREE char *path = xformat("%s/" OWNER_MAP_NAME, *layout);

		if (!id && is_layout(*layout))
			id = read_owner(bpf_obj_get(path), owner);
	}
	return id;
}

/* In place, since a daemon may be writing its heartbeat beside it. */
static bool set_bypass(const char *path, uint64_t flags, bool is_on)
{
	AUTO_CLOSE int fd = bpf_obj_get(path);
	struct owner copy, *owner = MAP_FAILED;

	if (fd >= 0 && read_owner(dup(fd), &copy))
		owner = mmap(NULL, sizeof(*owner), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (owner == MAP_FAILED)
		return false;
	if (is_on)
		__atomic_or_fetch(&owner->bypass, flags, __ATOMIC_RELAXED);
	else
		__atomic_and_fetch(&owner->bypass, ~flags, __ATOMIC_RELAXED);
	munmap(owner, sizeof(*owner));
	return true;
}

size_t pins_set_bypass(const char *folder, uint64_t flags, bool is_on)
{
	AUTO_STRINGS string_vector layouts = list_or_empty(folder);
	size_t count = 0;

	vector_for_each (layout, &layouts) {
		AUTO_FREE char *path = xformat("%s/" OWNER_MAP_NAME, *layout);

		count += is_layout(*layout) && set_bypass(path, flags, is_on);
	}
	return count;
}

json_object *bypass_describe(uint64_t flags)
{
	json_object *out = json_object_new_object();

	json_set_bool(out, "on", flags);
	json_set_bool(out, "by_command", flags & BYPASS_COMMAND);
	json_set_bool(out, "by_hold", flags & BYPASS_HELD);
	json_set_bool(out, "by_node_label", flags & BYPASS_NODE);
	json_set_bool(out, "by_cluster_label", flags & BYPASS_CLUSTER);
	return out;
}

bool pins_find_by_socket(const char *socket, struct owner *owner)
{
	AUTO_FREE char *wanted = path_absolute(socket);
	struct owner candidate;
	bool found = false;

	/* The newest wins: an older one may only be waiting for the kernel to free it. */
	for (uint32_t id = 0; !bpf_map_get_next_id(id, &id);) {
		if (read_owner(bpf_map_get_fd_by_id(id), &candidate) &&
		    !strcmp(candidate.socket, wanted)) {
			*owner = candidate;
			found = true;
		}
	}
	return found;
}

uint32_t pins_owner_of(const struct pins *pins, uint32_t program)
{
	uint32_t maps[PROGRAM_MAPS_MAX];
	struct bpf_prog_info info = { .nr_map_ids = PROGRAM_MAPS_MAX, .map_ids = (uintptr_t)maps };
	AUTO_CLOSE int fd = program ? bpf_prog_get_fd_by_id(program) : -1;
	struct owner owner;

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) ||
	    strncmp(info.name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
		return 0;
	/* By id where the folder is mounted elsewhere now; by name where the pins are lost. */
	for (uint32_t i = 0; i < info.nr_map_ids && i < PROGRAM_MAPS_MAX; i++) {
		if (read_owner(bpf_map_get_fd_by_id(maps[i]), &owner) &&
		    (maps[i] == pins->former_owner_id || !strcmp(owner.pin_dir, pins->name)))
			return maps[i];
	}
	return 0;
}

void pins_remove_bpf_link(const char *path)
{
	AUTO_CLOSE int fd = bpf_obj_get(path);

	/* Unpinning alone detaches only later, and not at all while someone holds the link. */
	if (fd >= 0)
		bpf_link_detach(fd);
	unlink(path);
}

void pins_prune_bpf_links(const struct pins *pins,
			  bool (*keep)(uint32_t ifindex, const void *context), const void *context)
{
	AUTO_FREE char *folder = xformat("%s/links", pins->path);
	AUTO_STRINGS string_vector paths = list_or_empty(folder);

	vector_for_each (path, &paths) {
		uint32_t ifindex = (uint32_t)strtoul(basename(*path), NULL, 10);

		if (ifindex && !(keep && keep(ifindex, context)))
			pins_remove_bpf_link(*path);
	}
	rmdir(folder);
}

static void remove_layout(const char *folder)
{
	AUTO_STRINGS string_vector paths = list_or_empty(folder);

	vector_for_each (path, &paths) {
		if (!strncmp(basename(*path), NAME_PREFIX, strlen(NAME_PREFIX)))
			unlink(*path);
	}
	rmdir(folder);
}

void pins_remove_layouts(const struct pins *pins, bool keep_current)
{
	AUTO_STRINGS string_vector layouts = list_or_empty(pins->path);

	vector_for_each (layout, &layouts) {
		if (is_layout(*layout) &&
		    !(keep_current && strtoul(basename(*layout) + 1, NULL, 10) == LAYOUT_VERSION))
			remove_layout(*layout);
	}
}
