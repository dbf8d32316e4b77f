/*
 * The table's hash, over a zero-padded name taken 8 bytes at a time.
 *
 * Clients choose the names, so this is NH (RFC 4418), a keyed universal hash: without the keys,
 * no pair of names collides more often than another. BPF has no 128-bit product for better ones.
 */
#pragma once

#include "headers/frame.h"
#include "headers/table.h"

static inline __attribute__((always_inline)) __u64 hash_word(const void *word, const void *key)
{
	__u32 low = ((const any_u32 *)word)[0] + ((const any_u32 *)key)[0];
	__u32 high = ((const any_u32 *)word)[1] + ((const any_u32 *)key)[1];

	return (__u64)low * high;
}

/* `sum` adds up hash_word() over the name. */
static inline __attribute__((always_inline)) __u64 hash_finish(__u64 sum, __u32 view)
{
	sum += view * 0x9e3779b97f4a7c15ULL;
	sum = (sum ^ sum >> 32) * 0xd6e8feb86659fd93ULL;
	return sum ^ sum >> 32;
}

static inline __attribute__((always_inline)) __u64 hash_tag(__u64 hash)
{
	return (hash & SLOT_TAG_MASK) | 1ULL << 63;
}

/* A probe wraps around within one index page. */
static inline __attribute__((always_inline)) __u32 hash_page(__u64 hash,
							     const struct table_header *header)
{
	return header->index_start + (__u32)((hash >> 13 & 0x1fffff) * header->index_pages >> 21);
}

static inline __attribute__((always_inline)) __u64 hash_slot(__u64 hash, __u64 probe)
{
	return (hash + probe) % TABLE_PAGE_SLOTS;
}
