#include "datapath/table/table.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "headers/hash.h"
#include "headers/maps.h"
#include "lib/base/random.h"

#define USABLE_GRANULES ((TABLE_PAGE_SIZE - TABLE_PAGE_SLACK) / TABLE_GRANULE)
/* At half full, a run of TABLE_PROBES_MAX taken slots is as good as impossible. */
#define NAMES_PER_INDEX_PAGE (TABLE_PAGE_SLOTS / 2)
#define RESERVE_SHARE 16
#define RESERVE_MAX (1 << 20)
/* Room to spare after a rebuild: for names that come all at once, and for those that trickle in. */
#define SPARE_SHARE 64
#define GROWTH_SHARE 7

static struct table_header *header_of(const struct table *table)
{
	return (struct table_header *)table->memory;
}

size_t table_memory(struct table_shape shape)
{
	return ((size_t)shape.heap_pages + shape.index_pages) * TABLE_PAGE_SIZE;
}

/* The heap. */

static size_t granules_for(size_t size)
{
	return (size + TABLE_GRANULE - 1) / TABLE_GRANULE;
}

static void mark(struct table *table, size_t first, size_t count, bool taken)
{
	for (size_t granule = first; granule < first + count; granule++) {
		uint64_t bit = 1ULL << granule % 64;

		table->taken[granule / 64] =
			(table->taken[granule / 64] & ~bit) | (taken ? bit : 0);
	}
}

/* Next fit. No run crosses a page, because each page's slack is marked as taken. */
static size_t find_run(const struct table *table, size_t from, size_t to, size_t count)
{
	size_t start = from;

	/* Each round passes all the equal bits that follow in one word. */
	for (size_t granule = from; granule < to;) {
		uint64_t word = table->taken[granule / 64];
		bool is_taken = word >> granule % 64 & 1;
		uint64_t others = (is_taken ? ~word : word) >> granule % 64;

		granule = others ? granule + (size_t)__builtin_ctzll(others) : (granule | 63) + 1;
		if (is_taken)
			start = granule;
		else if (granule - start >= count)
			return start;
	}
	return 0;
}

bool table_admits_new_name(struct table *table, size_t size)
{
	size_t room = (size_t)table->shape.heap_pages * USABLE_GRANULES;
	bool admits = table->used_granules + granules_for(size) <=
		      room - MIN(room / RESERVE_SHARE, RESERVE_MAX / TABLE_GRANULE);

	table->heap_ran_out |= !admits;
	return admits;
}

bool table_is_crowded(const struct table *table)
{
	return table->used_granules > (size_t)table->shape.heap_pages * USABLE_GRANULES / 4 * 3 ||
	       table->names > (size_t)table->shape.index_pages * NAMES_PER_INDEX_PAGE / 4 * 3;
}

uint32_t table_store(struct table *table, const void *data, size_t size)
{
	size_t total = (size_t)table->shape.heap_pages * TABLE_PAGE_GRANULES;
	size_t count = granules_for(size), ref;

	if (table->smallest_refused && count >= table->smallest_refused)
		return 0;
	ref = find_run(table, table->cursor, total, count);
	if (!ref)
		ref = find_run(table, 0, total, count);
	if (!ref) {
		table->smallest_refused = count;
		table->heap_ran_out = true;
		return 0;
	}
	mark(table, ref, count, true);
	table->cursor = ref + count;
	table->used_granules += count;
	memcpy(table_at(table, (uint32_t)ref), data, size);
	return (uint32_t)ref;
}

void table_release(struct table *table, uint32_t ref, size_t size)
{
	mark(table, ref, granules_for(size), false);
	table->used_granules -= granules_for(size);
	table->smallest_refused = 0;
}

/* The index. */

struct lookup {
	__u64 *page;
	uint64_t hash;
	__u64 *match;  /* the slot with the hash's tag */
	__u64 *vacant; /* the first tombstone or empty slot */
};

static struct lookup look_up(const struct table *table, const struct table_name *record)
{
	const struct table_header *header = header_of(table);
	const __u64 *words = (const __u64 *)(record + 1);
	struct lookup lookup = { 0 };

	for (size_t i = 0; 8 * i < record->name_length; i++)
		lookup.hash += hash_word(&words[i], &header->keys[i]);
	lookup.hash = hash_finish(lookup.hash, record->view);
	lookup.page =
		(__u64 *)(table->memory + (size_t)hash_page(lookup.hash, header) * TABLE_PAGE_SIZE);

	for (unsigned i = 0; i < TABLE_PROBES_MAX && !lookup.match; i++) {
		__u64 *slot = &lookup.page[hash_slot(lookup.hash, i)];

		if ((*slot & SLOT_TAG_MASK) == hash_tag(lookup.hash))
			lookup.match = slot;
		else if (!lookup.vacant && !(*slot & SLOT_TAG_MASK))
			lookup.vacant = slot;
		if (!*slot)
			break;
	}
	return lookup;
}

/* Whoever sees the slot sees the record that was written before it. */
static void publish(__u64 *slot, uint64_t value)
{
	__atomic_store_n(slot, value, __ATOMIC_RELEASE);
}

static bool same_name(const struct table_name *a, const struct table_name *b)
{
	return a->view == b->view && a->name_length == b->name_length &&
	       !memcmp(a + 1, b + 1, a->name_length);
}

static bool is_bare_root(const struct table_name *record)
{
	return record->view > VIEW_EXTERNAL && record->name_length == 1 && !record->choice_count;
}

int table_insert(struct table *table, uint32_t ref, uint64_t flags)
{
	const struct table_name *record = table_at(table, ref);
	struct lookup lookup = look_up(table, record);
	size_t limit = (size_t)table->shape.index_pages * NAMES_PER_INDEX_PAGE;

	if (lookup.match && !same_name(record, table_at(table, (uint32_t)*lookup.match)))
		return -EEXIST;
	if (!lookup.match) {
		if (!lookup.vacant ||
		    (!*lookup.vacant && table->names + table->tombstones >= limit))
			return -ENOSPC;
		table->tombstones -= *lookup.vacant == SLOT_TOMBSTONE;
		table->names++;
	} else {
		table->bare_roots -= is_bare_root(table_at(table, (uint32_t)*lookup.match));
	}
	table->bare_roots += is_bare_root(record);
	publish(lookup.match ? lookup.match : lookup.vacant, hash_tag(lookup.hash) | flags | ref);
	return 0;
}

static struct lookup look_up_ref(const struct table *table, uint32_t ref)
{
	struct lookup lookup = look_up(table, table_at(table, ref));

	if (lookup.match && (*lookup.match & SLOT_REF_MASK) != ref)
		lookup.match = NULL;
	return lookup;
}

uint64_t table_slot_of(const struct table *table, uint32_t ref)
{
	struct lookup lookup = look_up_ref(table, ref);

	return lookup.match ? *lookup.match : 0;
}

void table_set_flags(struct table *table, uint32_t ref, uint64_t flags)
{
	struct lookup lookup = look_up_ref(table, ref);

	if (lookup.match)
		publish(lookup.match, hash_tag(lookup.hash) | flags | ref);
}

void table_remove(struct table *table, uint32_t ref)
{
	struct lookup lookup = look_up_ref(table, ref);
	uint64_t at;

	if (!lookup.match)
		return;
	publish(lookup.match, SLOT_TOMBSTONE);
	table->names--;
	table->bare_roots -= is_bare_root(table_at(table, ref));
	table->tombstones++;
	/* Tombstones at the end of a run are on the way to nothing. */
	for (at = (uint64_t)(lookup.match - lookup.page);
	     lookup.page[at] == SLOT_TOMBSTONE && !lookup.page[hash_slot(at, 1)];
	     at = hash_slot(at, TABLE_PAGE_SLOTS - 1)) {
		publish(&lookup.page[at], 0);
		table->tombstones--;
	}
}

void table_set_soa(struct table *table, uint32_t zone, uint32_t soa)
{
	__atomic_store_n(&((struct table_zone *)table_at(table, zone))->soa, soa, __ATOMIC_RELEASE);
}

void table_pause_negative_answers(struct table *table, bool paused)
{
	__atomic_store_n(&header_of(table)->nxdomain_paused, paused, __ATOMIC_RELEASE);
}

void table_set_state(struct table *table, uint32_t state)
{
	/* Every query reads this cache line. */
	if (header_of(table)->state != state)
		__atomic_store_n(&header_of(table)->state, state, __ATOMIC_SEQ_CST);
}

bool table_open_installed(struct table *table, int tables_fd)
{
	struct bpf_map_info info = { 0 };
	void *memory = MAP_FAILED;
	uint32_t id;
	int fd;

	if (bpf_map_lookup_elem(tables_fd, &(uint32_t){ 0 }, &id) ||
	    (fd = bpf_map_get_fd_by_id(id)) < 0)
		return false;
	if (!bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }))
		memory = mmap(NULL, (size_t)info.max_entries * TABLE_PAGE_SIZE,
			      PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		close(fd);
		return false;
	}
	*table = (struct table){ .fd = fd, .memory = memory };
	table->shape.index_pages = header_of(table)->index_pages;
	table->shape.heap_pages = info.max_entries - table->shape.index_pages;
	return true;
}

void table_pause_installed_negative_answers(int tables_fd)
{
	struct table table;

	if (!table_open_installed(&table, tables_fd))
		return;
	table_pause_negative_answers(&table, true);
	table_destroy(&table);
}

/* Building and rebuilding. */

static int map_memory(struct table *table, struct error *error)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	size_t size = table_memory(table->shape);
	int err;

	table->fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "wiredns_pages", sizeof(uint32_t),
				   TABLE_PAGE_SIZE, (uint32_t)(size / TABLE_PAGE_SIZE), &options);
	if (table->fd < 0)
		return error_system(error, table->fd, "cannot create a kernel table of %zu bytes",
				    size);
	table->memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, table->fd, 0);
	if (table->memory != MAP_FAILED)
		return 0;
	err = error_system(error, errno, "cannot map a kernel table of %zu bytes", size);
	close(table->fd);
	table->memory = NULL;
	return err;
}

static void copy_heap(struct table *table, const struct table *old)
{
	memcpy(table->memory, old->memory, (size_t)old->shape.heap_pages * TABLE_PAGE_SIZE);
	memcpy(table->taken, old->taken, (size_t)old->shape.heap_pages * TABLE_PAGE_GRANULES / 8);
	table->used_granules = old->used_granules;
	table->cursor = old->cursor;
}

static int copy_index(struct table *table, const struct table *old)
{
	const __u64 *slots =
		(const __u64 *)(old->memory + (size_t)old->shape.heap_pages * TABLE_PAGE_SIZE);
	int err = 0;

	for (size_t i = 0; i < (size_t)old->shape.index_pages * TABLE_PAGE_SLOTS && !err; i++) {
		if (slots[i] & SLOT_TAG_MASK)
			err = table_insert(table, (uint32_t)slots[i],
					   slots[i] & (SLOT_CLOSED | SLOT_WITHDRAWN));
	}
	return err;
}

int table_create(struct table *table, struct table_shape shape, const struct table *old,
		 struct error *error)
{
	struct table_header *header;
	int err;

	*table = (struct table){ .shape = shape };
	err = map_memory(table, error);
	if (err)
		return err;
	table->taken = xzalloc((size_t)shape.heap_pages * TABLE_PAGE_GRANULES / 8);
	if (old)
		copy_heap(table, old);
	for (size_t page = 0; page < shape.heap_pages; page++)
		mark(table, page * TABLE_PAGE_GRANULES + USABLE_GRANULES,
		     TABLE_PAGE_GRANULES - USABLE_GRANULES, true);
	mark(table, 0, granules_for(sizeof(*header)), true);

	header = header_of(table);
	header->index_start = shape.heap_pages;
	header->index_pages = shape.index_pages;
	/* New keys each time, so that a rebuild which meets two equal tags can be tried again. */
	random_fill(header->keys, sizeof(header->keys));
	err = old ? copy_index(table, old) : 0;
	if (err) {
		table_destroy(table);
		return error_system(error, err, "cannot rebuild the table's index");
	}
	return 0;
}

void table_destroy(struct table *table)
{
	if (!table->memory)
		return;
	munmap(table->memory, table_memory(table->shape));
	close(table->fd);
	free(table->taken);
	table->memory = NULL;
}

bool table_plan(const struct table *table, size_t names, size_t record_size, size_t memory_max,
		struct table_shape *shape)
{
	const size_t page_room = (size_t)USABLE_GRANULES * TABLE_GRANULE;
	size_t heap = table->shape.heap_pages, index = table->shape.index_pages;
	size_t pages = memory_max / TABLE_PAGE_SIZE, bytes;

	/* A table which keeps growing is rebuilt ever more rarely. */
	names = MAX(names + names / SPARE_SHARE, table->names + table->names / GROWTH_SHARE);
	bytes = names * record_size;
	bytes += MIN(bytes / (RESERVE_SHARE - 1), RESERVE_MAX);
	index = MAX(index, names / NAMES_PER_INDEX_PAGE + 1);
	heap = MAX(table->heap_ran_out ? heap + heap / 4 + 1 : heap, bytes / page_room + 1);
	if (heap + index > pages) {
		size_t share =
			pages * page_room / (page_room + NAMES_PER_INDEX_PAGE * record_size) + 1;

		index = MAX(table->shape.index_pages,
			    MIN(MIN(index, share), pages - table->shape.heap_pages));
		heap = MIN(heap, pages - index);
	}
	*shape = (struct table_shape){ (uint32_t)heap, (uint32_t)index };
	if (table->heap_ran_out && heap > table->shape.heap_pages)
		return true;
	return table->names + table->tombstones >=
		       (size_t)table->shape.index_pages * NAMES_PER_INDEX_PAGE &&
	       (index > table->shape.index_pages || table->tombstones > table->names / 8);
}
