/* The daemon's side of an answer table (headers/table.h): its memory, its heap and its index. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "headers/table.h"
#include "lib/base/error.h"

#define TABLE_MEMORY_MIN (2ULL * TABLE_PAGE_SIZE)
#define TABLE_MEMORY_MAX (32ULL << 30)

struct table_shape {
	uint32_t heap_pages, index_pages;
};

struct table {
	int fd;
	uint8_t *memory;
	struct table_shape shape;
	size_t names, tombstones;
	size_t bare_roots; /* of `names`: those that only say where a tenant's view leads */
	size_t used_granules;
	uint64_t *taken; /* a bit for each granule of the heap */
	size_t cursor;
	bool heap_ran_out;
	size_t smallest_refused; /* granules; 0 if nothing was since the last release */
};

/*
 * With `old`, the new table holds the same records under the same refs, and no tombstones. That
 * takes a while, and `old` must not change meanwhile.
 */
MUST_CHECK int table_create(struct table *table, struct table_shape shape, const struct table *old,
			    struct error *error);
void table_destroy(struct table *table);

size_t table_memory(struct table_shape shape);

/*
 * The shape to rebuild a table in that ran out of room, with `names` of `record_size` to come in
 * all. Returns false if no rebuild within `memory_max` would help.
 */
bool table_plan(const struct table *table, size_t names, size_t record_size, size_t memory_max,
		struct table_shape *shape);

static inline void *table_at(const struct table *table, uint32_t ref)
{
	return table->memory + (size_t)ref * TABLE_GRANULE;
}

static inline const struct table_choice *table_choices(const struct table_name *record)
{
	return (const void *)((const uint8_t *)(record + 1) + TABLE_ALIGN(record->name_length));
}

static inline const struct table_answer *table_answer_of(const struct table_name *record,
							 const struct table_choice *choice)
{
	return (const void *)((const uint8_t *)record + (size_t)choice->answer * 8);
}

/* The last of the heap is kept for new versions of names, so that a change evicts nothing. */
bool table_admits_new_name(struct table *table, size_t size);

/* Whether the heap or the index is over three quarters full. */
bool table_is_crowded(const struct table *table);

/* Returns the copy's ref, or 0 if there is no room. */
MUST_CHECK uint32_t table_store(struct table *table, const void *data, size_t size);
/* Only once no program can be reading it. */
void table_release(struct table *table, uint32_t ref, size_t size);

/*
 * Makes the stored table_name the one that its name finds, with these SLOT_ flags. Fails with
 * -ENOSPC, or with -EEXIST for the one name in a billion whose tag a neighbour has.
 */
MUST_CHECK int table_insert(struct table *table, uint32_t ref, uint64_t flags);

/* These do nothing, or give 0, if the name does not find this record. */
void table_set_flags(struct table *table, uint32_t ref, uint64_t flags);
void table_remove(struct table *table, uint32_t ref);
uint64_t table_slot_of(const struct table *table, uint32_t ref);

void table_set_soa(struct table *table, uint32_t zone, uint32_t soa);
void table_pause_negative_answers(struct table *table, bool paused);
/* Takes TABLE_WHOLE and TABLE_SYNCED. */
void table_set_state(struct table *table, uint32_t state);
/* Maps the table that an earlier daemon left in the map-in-map. Returns false if there is none. */
bool table_open_installed(struct table *table, int tables_fd);
void table_pause_installed_negative_answers(int tables_fd);
