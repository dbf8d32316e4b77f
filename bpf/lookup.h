/* Finds a query's name in the table or, failing that, its closest ancestor there. */
#pragma once

#include "bpf/state.h"
#include "headers/hash.h"

/* Any read that starts at the result and is no longer than the page's slack is in bounds. */
static __always_inline const void *page_at(const struct table_page *page, __u64 at)
{
	KEEP_IN_REGISTER(at);
	if (at > TABLE_PAGE_SIZE - TABLE_PAGE_SLACK)
		return NULL;
	return page->bytes + at;
}

static __always_inline struct table_page *ref_page(void *table, __u32 ref)
{
	return map_element(table, ref / TABLE_PAGE_GRANULES);
}

static __always_inline __u64 ref_offset(__u32 ref)
{
	return (__u64)(ref % TABLE_PAGE_GRANULES) * TABLE_GRANULE;
}

static __always_inline __u64 hash_suffix(struct scratch *s, const struct table_header *header)
{
	const __u8 *suffix = s->name + s->suffix_at;
	__u64 sum = 0;

	for_each_step (at, (__u8)(s->query.name_length - s->suffix_at - 1), 8)
		sum += hash_word(suffix + at, (const __u8 *)header->keys + at);
	return hash_finish(sum, s->packet.view);
}

/* Returns the slot with the hash's tag, or 0 if there is none. A probe has each tag only once. */
static __always_inline __u64 probe_index(const struct table_page *page, __u64 hash)
{
	__u64 tag = hash_tag(hash);

	if (!page)
		return SLOT_WITHDRAWN;
	for (__u64 probe = 0; probe < TABLE_PROBES_MAX; probe++) {
		__u64 slot = READ_ONCE(page->slots[hash_slot(hash, probe)]);

		if (!slot || (slot & SLOT_TAG_MASK) == tag)
			return slot;
	}
	return SLOT_WITHDRAWN;
}

struct walk {
	void *table;
	const struct table_header *header;
	struct scratch *s;
};

/* One bpf_loop() step: tries the current suffix, then drops its first label. */
static __always_inline long walk_step(__u32 step, struct walk *walk)
{
	struct scratch *s = walk->s;
	__u64 hash = hash_suffix(s, walk->header);
	__u8 label;

	(void)step;
	s->slot = probe_index(map_element(walk->table, hash_page(hash, walk->header)), hash);
	label = s->name[s->suffix_at];
	if (s->slot || !label)
		return 1;
	s->suffix_at += 1 + label;
	return 0;
}

/* Whether the record at `at` is that of the current suffix: a tag alone proves nothing. */
static __always_inline bool is_suffix_record(struct scratch *s, const struct table_page *page,
					     __u64 at)
{
	const struct table_name *record = page_at(page, at);
	const __u8 *stored, *suffix;
	__u64 length, difference = 0;

	if (!record)
		return false;
	/* Starts the fetch of the answer, which would otherwise wait for that of the name. */
	(void)READ_ONCE(((const __u8 *)record)[64]);
	(void)READ_ONCE(((const __u8 *)record)[111]);
	length = record->name_length;
	if (record->view != s->packet.view || length + s->suffix_at != s->query.name_length)
		return false;
	stored = (const __u8 *)(record + 1);
	suffix = s->name + s->suffix_at;
	for_each_step (i, (__u8)(length - 1), 8)
		difference |= *(const any_u64 *)(stored + i) ^ *(const any_u64 *)(suffix + i);
	return !difference;
}

#define NO_CHOICE (-1)

/* Returns the `answer` of the first choice that fits the query, or NO_CHOICE. */
static __always_inline int choose_answer(struct scratch *s, const struct table_page *page, __u64 at)
{
	const struct table_name *record = page_at(page, at);
	const struct table_choice *choices;
	__u32 variant;

	if (!record)
		return 0;
	variant = CHOICE_VARIANT(s->query.dnssec_ok & 1U, (s->query.flags / DNS_FLAG_CD) & 1U);
	choices = (const void *)((const __u8 *)(record + 1) + TABLE_ALIGN(record->name_length));
	for (__u32 i = 0; i < TABLE_CHOICES_MAX && i < record->choice_count; i++) {
		if ((choices[i].type == s->query.type || choices[i].type == CHOICE_OTHER_TYPES) &&
		    (choices[i].variants & variant))
			return choices[i].answer;
	}
	return NO_CHOICE;
}
