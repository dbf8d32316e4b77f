/* Round-robin positions, which the programs on every CPU and the daemon share. */
#pragma once

#include "headers/hash.h"

#define ROTATIONS 16384

struct rotations {
	__u32 turns[ROTATIONS]; /* by a hash of the client and its question */
};

/* `client` is the last four bytes of its address. */
FRAME_INLINE __u64 rotation_key(__u32 client, __u16 type)
{
	return (__u64)client << 16 | type;
}

/* For each word of the zero-padded name, in either case. */
FRAME_INLINE __u64 rotation_add_word(__u64 key, __u64 word)
{
	return key * 0x9e3779b97f4a7c15ULL + (word | 0x2020202020202020ULL);
}

/* Each key starts elsewhere, or clients that ask only once would all get the same address first. */
FRAME_INLINE __u32 rotation_next(struct rotations *rotations, __u64 key, __u32 view)
{
	__u64 hash = hash_finish(key, view);

	return __sync_fetch_and_add(&rotations->turns[hash % ROTATIONS], 1) + (__u32)(hash >> 48);
}
