#include "datapath/attach/programs.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/digest.h"
#include "lib/base/file.h"
#include "lib/host/netns.h"
#include "wiredns.skel.h"

#define FIRST_PROGRAM PROGRAM_XDP

static const char *const names[OBJECT_COUNT] = {
	[SHARED_MAP] = "wiredns_shared",       [COUNTS_MAP] = "wiredns_counts",
	[LINKS_MAP] = "wiredns_links",         [CLIENTS_MAP] = "wiredns_clients",
	[BACKENDS_MAP] = "wiredns_backend",    [FLOWS_MAP] = "wiredns_flows",
	[TABLE_MAP] = "wiredns_table",         [RING_MAP] = "wiredns_ring",
	[SCRATCH_MAP] = "wiredns_scratch",     [OWNER_MAP] = OWNER_MAP_NAME,
	[TRACE_MAP] = "wiredns_trace",         [PROGRAM_XDP] = "wiredns_xdp",
	[PROGRAM_TC] = "wiredns_tc",           [PROBES_MAP] = "wiredns_probes",
	[PROGRAM_TO_PEER] = "wiredns_to_peer", [PROGRAM_TO_POD] = "wiredns_to_pod",
	[NEXT_MAP] = "wiredns_next",           [PROGRAM_SERVE] = "wiredns_serve",
};

static uint64_t build_hash(void)
{
	uint8_t digest[SHA256_SIZE];
	uint64_t hash;
	size_t size;
	const void *elf = wiredns_bpf__elf_bytes(&size);

	digest_sha256(elf, size, digest);
	memcpy(&hash, digest, sizeof(hash));
	return hash;
}

static void close_from(struct programs *programs, enum object_id first)
{
	for (enum object_id id = first; id < OBJECT_COUNT; id++) {
		if (programs->fds[id] >= 0)
			close(programs->fds[id]);
		programs->fds[id] = -1;
	}
}

/* Opens the pins from `first` up to `end`: all of them, or none. */
static bool adopt(struct programs *programs, enum object_id first, enum object_id end)
{
	for (enum object_id id = first; id < end; id++) {
		AUTO_FREE char *path = pins_layout_path(&programs->pins, names[id]);

		programs->fds[id] = bpf_obj_get(path);
		if (programs->fds[id] < 0 && id != PROGRAM_XDP) {
			close_from(programs, first);
			return false;
		}
	}
	return true;
}

/* With whichever maps are open already. */
static struct bpf_object *open_object(const struct programs *programs)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "wiredns");
	size_t size;
	const void *elf = wiredns_bpf__elf_bytes(&size);
	struct bpf_object *object = bpf_object__open_mem(elf, size, &options);

	for (enum object_id id = 0; object && id < FIRST_PROGRAM; id++) {
		if (programs->fds[id] >= 0 &&
		    bpf_map__reuse_fd(bpf_object__find_map_by_name(object, names[id]),
				      programs->fds[id])) {
			bpf_object__close(object);
			return NULL;
		}
	}
	return object;
}

static struct bpf_program *program_of(const struct bpf_object *object, enum object_id id)
{
	return bpf_object__find_program_by_name(object, names[id]);
}

struct bpf_object *programs_open_xdp_copy(const struct programs *programs)
{
	struct bpf_object *object = open_object(programs);

	for (enum object_id id = FIRST_PROGRAM; object && id < OBJECT_COUNT; id++)
		bpf_program__set_autoload(program_of(object, id), id == PROGRAM_XDP);
	return object;
}

static int load_object(struct programs *programs, bool with_xdp)
{
	struct bpf_object *object = open_object(programs);
	int err;

	if (!object)
		return -errno;
	bpf_program__set_autoload(program_of(object, PROGRAM_XDP), with_xdp);
	err = bpf_object__load(object);
	for (enum object_id id = 0; id < OBJECT_COUNT && !err; id++) {
		int fd = id < FIRST_PROGRAM ? bpf_object__find_map_fd_by_name(object, names[id])
					    : bpf_program__fd(program_of(object, id));

		if (programs->fds[id] < 0 && (with_xdp || id != PROGRAM_XDP) &&
		    (programs->fds[id] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
			err = -errno;
	}
	bpf_object__close(object);
	return err;
}

/* tc can serve any link, so XDP is not insisted on. */
static int load(struct programs *programs, struct error *error)
{
	int err = load_object(programs, true) ? load_object(programs, false) : 0;

	if (err == -EPERM)
		return error_system(error, err, "loading BPF programs needs root");
	return err ? error_system(error, err,
				  "the kernel refused the BPF programs, which need Linux 6.1 or "
				  "later (--log-level debug shows why)")
		   : 0;
}

int programs_try(bool *has_xdp, struct error *error)
{
	struct programs programs = { 0 };
	int err;

	memset(programs.fds, -1, sizeof(programs.fds));
	err = load(&programs, error);
	*has_xdp = programs.fds[PROGRAM_XDP] >= 0;
	close_from(&programs, 0);
	return err;
}

static void unpin(const struct programs *programs, enum object_id id)
{
	AUTO_FREE char *path = pins_layout_path(&programs->pins, names[id]);

	unlink(path);
}

/* The last of each group goes first and returns last, so a group cut short is never adopted. */
static int pin(const struct programs *programs, struct error *error)
{
	int err = 0;

	unpin(programs, PROGRAM_TC);
	if (!programs->adopted_maps)
		unpin(programs, RING_MAP);
	for (enum object_id id = programs->adopted_maps ? SCRATCH_MAP : 0;
	     id < OBJECT_COUNT && !err; id++) {
		AUTO_FREE char *path = pins_layout_path(&programs->pins, names[id]);

		if (programs->fds[id] < 0)
			unlink(path);
		else
			err = pin_replace(path, programs->fds[id], error);
	}
	return err;
}

static void *map_value(int fd, size_t size)
{
	void *value = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return value == MAP_FAILED ? NULL : value;
}

static int take_ownership(struct programs *programs, const struct owner *former, const char *socket,
			  struct error *error)
{
	struct netns_identity netns = netns_identify();
	AUTO_FREE char *socket_path = path_absolute(socket);
	struct owner *owner = map_value(programs->fds[OWNER_MAP], sizeof(*owner));

	programs->owner = owner;
	programs->owner_id = map_id(programs->fds[OWNER_MAP]);
	programs->shared = map_value(programs->fds[SHARED_MAP], sizeof(*programs->shared));
	if (owner) {
		owner->alive_until_ns = 0; /* the ring has no reader yet */
		owner->layout_version = LAYOUT_VERSION;
		owner->made_libxdp_folder = former->made_libxdp_folder;
		owner->programs_hash = build_hash();
		if (!programs->adopted_programs)
			owner->bypass = former->bypass;
		owner->netns_cookie = netns.cookie;
		owner->netns_inode = netns.inode;
		snprintf(owner->pin_dir, sizeof(owner->pin_dir), "%s", programs->pins.name);
		snprintf(owner->socket, sizeof(owner->socket), "%s", socket_path);
	}
	return owner && programs->shared
		       ? 0
		       : error_system(error, errno,
				      "cannot map the BPF programs' state into memory");
}

static void adopt_pins(struct programs *programs, const struct owner *former)
{
	/* Its link entries are by index, and would mean other links here. */
	if (former->netns_cookie != netns_identify().cookie) {
		pins_prune_bpf_links(&programs->pins, NULL, NULL);
		pins_remove_layouts(&programs->pins, false);
		return;
	}
	programs->adopted_maps = adopt(programs, 0, SCRATCH_MAP);
	programs->adopted_programs =
		programs->adopted_maps && former->layout_version == LAYOUT_VERSION &&
		former->programs_hash == build_hash() && adopt(programs, SCRATCH_MAP, OBJECT_COUNT);
}

int programs_open(struct programs *programs, const char *socket, struct error *error)
{
	struct owner former = { 0 };
	int err = 0;

	memset(programs->fds, -1, sizeof(programs->fds));
	if (pins_read_owner(programs->pins.path, &former))
		adopt_pins(programs, &former);
	if (!programs->adopted_programs)
		err = load(programs, error);
	if (!err)
		err = take_ownership(programs, &former, socket, error);
	if (!err && !programs->adopted_programs)
		err = pin(programs, error);
	if (!err && bpf_map_update_elem(programs->fds[NEXT_MAP], &(uint32_t){ 0 },
					&programs->fds[PROGRAM_SERVE], BPF_ANY))
		err = error_system(error, errno, "cannot set the tc program's tail call");
	if (err)
		programs_close(programs);
	return err;
}

void programs_close(struct programs *programs)
{
	if (programs->owner)
		munmap(programs->owner, sizeof(*programs->owner));
	if (programs->shared)
		munmap(programs->shared, sizeof(*programs->shared));
	programs->owner = NULL;
	programs->shared = NULL;
	close_from(programs, 0);
}

static struct query_counts queries_of(const struct counters *counters)
{
	struct query_counts queries = { 0 };

	for (unsigned type = 0; type < COUNTED_TYPES; type++) {
		queries.types[type] = counters->frames[QUERY_SLOT(type, RCODE_DROPPED)];
		for (unsigned rcode = 0; rcode < RCODE_DROPPED; rcode++) {
			queries.types[type] += counters->frames[QUERY_SLOT(type, rcode)];
			queries.rcodes[rcode] += counters->frames[QUERY_SLOT(type, rcode)];
		}
	}
	return queries;
}

int programs_read_counters(const struct programs *programs, struct counters *sum)
{
	int err, cpus = libbpf_num_possible_cpus();
	AUTO_FREE struct counters *each = NULL;

	if (cpus < 0)
		return cpus;
	each = xzalloc((size_t)cpus * sizeof(*each));
	err = bpf_map_lookup_elem(programs->fds[COUNTS_MAP], &(uint32_t){ 0 }, each);
	*sum = (struct counters){ 0 };
	for (int cpu = 0; cpu < cpus; cpu++) {
		for (size_t i = 0; i < ALL_SLOTS; i++)
			sum->frames[i] += each[cpu].frames[i];
		sum->ringed += each[cpu].ringed;
	}
	for (size_t i = COUNTER_SLOTS; i < ALL_SLOTS; i++)
		sum->frames[REASON_NONE] += sum->frames[i];
	sum->frames[REASON_NONE] -=
		sum->frames[REASON_RATE_TRUNCATED] + sum->frames[REASON_RATE_DROPPED];
	return err;
}

static void take_counts(__u64 *total, __u64 *reported, const __u64 *now, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (now[i] <= reported[i])
			continue;
		total[i] += now[i] - reported[i];
		reported[i] = now[i];
	}
}

void programs_take_queries(const struct programs *programs, struct query_counts *total)
{
	struct query_counts *reported = &programs->shared->reported;
	struct query_counts now;
	struct counters counters;

	if (programs_read_counters(programs, &counters))
		return;
	now = queries_of(&counters);
	take_counts(total->types, reported->types, now.types, COUNTED_TYPES);
	take_counts(total->rcodes, reported->rcodes, now.rcodes, COUNTED_RCODES);
}

void map_keys_add(map_keys *keys, const void *key, size_t size)
{
	vector_push(keys, (struct map_key){ 0 });
	memcpy(&keys->items[keys->count - 1], key, size);
}

static int by_bytes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct map_key));
}

void map_keep_only(int map, map_keys *keys)
{
	struct map_key key = { 0 };
	AUTO_VECTOR map_keys stale = { 0 };

	vector_sort(keys, by_bytes);
	for (const void *previous = NULL; !bpf_map_get_next_key(map, previous, &key);
	     previous = &key) {
		if (!vector_find(keys, &key, by_bytes))
			vector_push(&stale, key);
	}
	vector_for_each (old, &stale)
		bpf_map_delete_elem(map, old);
}
