/*
 * Which of a tenant's queries may go on to whoever has the address, once the daemon has been away
 * for longer than a restart takes. Only those that the table proves to hold no private name.
 */
#pragma once

#include "bpf/admit.h"
#include "bpf/answer.h"
#include "bpf/miss.h"

#define OUTAGE_HOPS_MAX 8

static __always_inline bool is_outage(void)
{
	const struct shared *shared = map_element(&wiredns_shared, 0);

	return shared && bpf_ktime_get_coarse_ns() > READ_ONCE(shared->restart_until_ns);
}

/*
 * Sets `s->found` from the closest record at or above the suffix, or to zeros if there is none.
 * Returns false if the table cannot tell.
 */
VERIFIED_ALONE int find_in_view(struct scratch *s, __u32 view, __u32 suffix_at)
{
	struct walk walk = { .table = map_element(&wiredns_table, 0), .s = s };
	const struct table_name *record;
	const struct table_page *page;
	__u32 own_view;
	bool is_found;

	walk.header = walk.table ? map_element(walk.table, 0) : NULL;
	if (!s || !walk.header || !(READ_ONCE(walk.header->state) & TABLE_WHOLE))
		return false;
	own_view = s->client.view;
	s->client.view = view;
	s->suffix_at = suffix_at;
	bpf_loop(DNS_LABELS_MAX + 1, try_suffix, &walk, 0);
	page = s->slot && !(s->slot & SLOT_WITHDRAWN) ? ref_page(walk.table, s->slot) : NULL;
	record = page ? page_at(page, ref_offset(s->slot)) : NULL;
	is_found = record && is_suffix_record(s, record);
	s->client.view = own_view;
	s->found = is_found ? *record : (struct table_name){ 0 };
	return is_found || !s->slot;
}

static __always_inline bool find_root(struct scratch *s, __u32 view)
{
	return find_in_view(s, view, s->query.name_length - 1U);
}

/* For what has no name that we could read. */
VERIFIED_ALONE int is_public_view(struct scratch *s)
{
	if (!s)
		return false;
	*(any_u64 *)s->name = 0;
	s->query.name_length = 1;
	return find_root(s, s->client.view) && (s->found.flags & NAME_PUBLIC_VIEW);
}

static __always_inline bool view_lacks_name(struct scratch *s, __u32 view)
{
	return find_in_view(s, view, 0) && !(s->found.flags & NAME_MATCHED) &&
	       !(s->found.flags & (s->suffix_at ? NAME_OURS_BELOW : NAME_ONLY_OURS));
}

/* The host shares names with the cluster's DNS, which may also have any address's name. */
static __always_inline bool host_lacks_name(struct scratch *s)
{
	void *table = map_element(&wiredns_table, 0);
	const struct table_header *header = table ? map_element(table, 0) : NULL;

	return header && (READ_ONCE(header->state) & TABLE_SYNCED) && s->query.type != DNS_PTR &&
	       view_lacks_name(s, VIEW_HOST) &&
	       !(s->found.zone || s->found.passed || s->found.passed_below);
}

/* Whether the daemon would send the name to the host's upstreams, or to the gateway itself. */
VERIFIED_ALONE int is_outside_name(struct scratch *s)
{
	__u32 view;

	/* A single label gains the view's domain. */
	if (!s || s->name[0] + 2 >= s->query.name_length)
		return false;
	fold_name(s);
	view = s->client.view;
	for (int hop = 0; hop < OUTAGE_HOPS_MAX; hop++) {
		if (view == VIEW_HOST)
			return host_lacks_name(s);
		if (!view_lacks_name(s, view) || !find_root(s, view))
			return false;
		if (s->found.flags & NAME_LEADS_ON ? s->found.next_view == NEXT_VIEW_UPSTREAM
						   : !hop && (s->found.flags & NAME_PUBLIC_VIEW))
			return find_in_view(s, VIEW_HOST, 0) && !(s->found.flags & NAME_BLOCKED);
		if (!(s->found.flags & NAME_LEADS_ON))
			return false;
		view = s->found.next_view;
	}
	return false;
}

/* The reasons that come only once the name has been read. */
static __always_inline bool is_plain_miss(enum reason why)
{
	return why >= REASON_UNKNOWN_NAME && why <= REASON_NO_ROOM && why != REASON_UPDATING;
}

static __always_inline bool miss_falls_back(struct scratch *s, enum reason why)
{
	return is_from_tenant(s) && is_plain_miss(why) && is_outage() && is_outside_name(s);
}
