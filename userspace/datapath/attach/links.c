#include "datapath/attach/links.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "datapath/attach/admission.h"
#include "lib/base/clock.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/host/netns.h"

#define BACK_OFF_STEPS 5
#define QDISC_PAUSE_US 250000

/*
 * Native XDP costs a veth or a tap its offloads, and a NIC may strip VLAN tags before XDP sees
 * them, so it is only for a NIC that carries no other link's traffic.
 */
static enum hook preferred_hook(const struct host *host, const struct host_link *link,
				enum hook wanted)
{
	if (wanted != HOOK_AUTO)
		return wanted;
	if (*link->kind || link->master)
		return HOOK_TC;
	vector_for_each (upper, &host->links) {
		if (upper->parent == link->ifindex && upper->parent_netns < 0 && upper != link)
			return HOOK_TC;
	}
	return HOOK_NATIVE;
}

static int write_entry(const struct programs *programs, const struct link_plan *plan,
		       struct link_state *state, enum hook hook, struct error *error)
{
	struct link_entry entry;
	uint64_t hash;
	int err;

	admission_make_entry(&entry, plan, state, hook);
	hash = hash_bytes(&entry, sizeof(entry), 0);
	if (hash == state->entry_hash)
		return 0;
	err = bpf_map_update_elem(programs->fds[LINKS_MAP], &entry.ifindex, &entry, BPF_ANY);
	if (err)
		return error_system(error, err, "cannot add the link to the kernel's map of links");
	admission_changed(programs->shared);
	state->entry_hash = hash;
	return 0;
}

static int attach_hook(struct programs *programs, const struct link_plan *plan,
		       struct link_state *state, enum hook hook, struct error *error)
{
	const struct host_link *link = &state->link;
	int err;

	if (!link->is_ethernet)
		return error_set(error, "it is not an Ethernet link");
	if (hook == HOOK_NATIVE && link_is(link, "veth") && veth_check_peer(link, error))
		return error_wrap(error, "native XDP");
	err = write_entry(programs, plan, state, hook, error);
	if (err)
		return err;
	err = hook == HOOK_TC
		      ? tc_attach(programs, link, !state->spec.spares_qdisc, &state->how, error)
		      : xdp_attach(programs, link->ifindex, hook == HOOK_NATIVE,
				   hook == state->preferred, &state->how, error);
	if (err)
		error_prepend(error, "%s%s", hook_names[hook], hook == HOOK_TC ? "" : " XDP");
	else
		state->hook = hook;
	return err;
}

static void attach(struct programs *programs, const struct link_plan *plan,
		   struct link_state *state)
{
	struct error error;
	int err;

	state->hook = HOOK_NONE;
	err = attach_hook(programs, plan, state, state->preferred, &error);
	if (err && state->spec.hook == HOOK_AUTO && state->preferred != HOOK_TC) {
		log_debug("%s: %s; trying tc", state->link.name, error.text);
		err = attach_hook(programs, plan, state, HOOK_TC, &error);
	}
	/* It is slow for bulk traffic, but needs no qdisc and comes before every filter. */
	if ((err == -EBUSY || err == -EOPNOTSUPP) && state->spec.hook == HOOK_AUTO &&
	    (link_is(&state->link, "veth") || link_is(&state->link, "tun"))) {
		log_debug("%s: %s; trying generic XDP", state->link.name, error.text);
		err = attach_hook(programs, plan, state, HOOK_GENERIC, &error);
	}
	if (err) {
		state->error = xstrdup(error.text);
		state->entry_hash = 0;
	}
	hooks_detach_all_but(&programs->pins, state->link.ifindex, state->hook);
}

/* A veth's peer can lose its GRO with no word to us. A failed try may cost a verifier's run. */
static void plan_resync(struct link_state *state, const struct link_state *old)
{
	if (state->error && state->spec.is_being_set_up) {
		state->resync_at_ms = clock_now_ms();
	} else if (state->error && state->link.is_ethernet) {
		state->failures = old ? old->failures + (old->failures <= BACK_OFF_STEPS) : 1;
		state->resync_at_ms =
			clock_now_ms() + ((uint64_t)LINKS_RESYNC_MS << (state->failures - 1));
	} else if (state->hook == HOOK_NATIVE && link_is(&state->link, "veth")) {
		state->resync_at_ms = clock_now_ms() + LINKS_RESYNC_MS;
	}
}

static bool is_settled(const struct link_plan *plan, const struct link_state *old,
		       const struct link_state *state)
{
	if (old->link.generation != state->link.generation || old->spec.hook != state->spec.hook ||
	    old->preferred != state->preferred ||
	    old->spec.spares_qdisc != state->spec.spares_qdisc)
		return false;
	/* A move of the peer, or a smaller MTU, may be what a refused hook was waiting for. */
	return !old->resync_at_ms || (!plan->is_forced && clock_now_ms() < old->resync_at_ms &&
				      old->link.mtu == state->link.mtu &&
				      old->link.parent_netns == state->link.parent_netns);
}

static bool is_in_place(const struct programs *programs, const struct link_state *state)
{
	uint32_t ifindex = state->link.ifindex;
	bool is_filter = text_equal(state->how, "clsact");
	char name[IF_NAMESIZE];

	if (state->error || (state->hook == HOOK_TC ? tc_is_attached(programs, &state->link)
						    : xdp_is_attached(programs, ifindex,
								      state->hook == HOOK_NATIVE)))
		return true;
	if (!if_indextoname(ifindex, name))
		return true; /* it has gone, which the next plan will say */
	log_warning("wiredns's program was detached from %s%s, and is put back", state->link.name,
		    is_filter ? " or lost first place there" : "");
	/* Whoever deleted a tap's qdisc is about to add their own, and would fail on ours. */
	if (is_filter && link_is(&state->link, "tun"))
		usleep(QDISC_PAUSE_US);
	return false;
}

static void report(const struct link_state *old, const struct link_state *state)
{
	if (old && (old->link.generation != state->link.generation ||
		    (old->error && old->spec.is_being_set_up)))
		old = NULL;
	if (state->error && !state->spec.is_being_set_up &&
	    !(old && old->error && !strcmp(old->error, state->error)))
		log_warning("cannot attach to %s: %s", state->link.name, state->error);
	if (!state->error && !(old && old->hook == state->hook))
		log_info("attached to %s: %s (%s)", state->link.name, hook_names[state->hook],
			 state->how);
}

/* `state` has all that the plan says of the link. */
static void follow_link(struct programs *programs, const struct link_plan *plan,
			const struct link_state *old, struct link_state *state)
{
	struct error error;

	state->preferred = preferred_hook(plan->host, &state->link, state->spec.hook);
	state->entry_hash = old ? old->entry_hash : 0;
	if (old && is_settled(plan, old, state) && is_in_place(programs, old)) {
		state->hook = old->hook;
		state->how = old->how;
		state->failures = old->failures;
		state->resync_at_ms = old->resync_at_ms;
		state->error = old->error ? xstrdup(old->error) : NULL;
		if (state->error || !write_entry(programs, plan, state, state->hook, &error))
			return;
	}
	attach(programs, plan, state);
	plan_resync(state, old);
	report(old, state);
}

static bool is_attached(uint32_t ifindex, const void *states)
{
	const struct link_state *state = link_states_find(states, ifindex);

	return state && state->hook != HOOK_NONE;
}

static void prune(struct programs *programs, const link_states *states)
{
	AUTO_VECTOR map_keys attached = { 0 };
	uint64_t hash = 1;

	/* A failed try leaves an entry too. */
	vector_for_each (state, states)
		hash = hash_bytes(
			(uint64_t[]){ state->link.ifindex, state->hook, state->resync_at_ms },
			3 * sizeof(uint64_t), hash);
	if (hash == programs->links_hash)
		return;
	programs->links_hash = hash;
	vector_for_each (state, states) {
		if (state->hook != HOOK_NONE)
			map_keys_add(&attached, &state->link.ifindex, sizeof(uint32_t));
	}
	map_keep_only(programs->fds[LINKS_MAP], &attached);
	admission_changed(programs->shared);
	pins_prune_bpf_links(&programs->pins, is_attached, states);
}

static void reconcile_link(struct programs *programs, const struct link_plan *plan,
			   const struct link_state *old, struct link_state *state)
{
	if (state->spec.hook != HOOK_NONE) {
		follow_link(programs, plan, old, state);
		return;
	}
	if ((old && old->spec.hook != HOOK_NONE) || plan->is_first)
		hooks_detach_all_but(&programs->pins, state->link.ifindex, HOOK_NONE);
	if (old && old->hook != HOOK_NONE)
		log_info("detached from %s", state->link.name);
}

void links_reconcile(struct programs *programs, const link_providers *providers,
		     const struct link_plan *plan, const link_states *before, link_states *after)
{
	admission_update(programs, plan);
	providers_call(providers, scan, plan);
	vector_for_each (link, &plan->host->links) {
		const struct link_state *old = link_states_find(before, link->ifindex);
		struct link_state state = { .link = *link,
					    .spec.hook = HOOK_NONE,
					    .hook = HOOK_NONE };

		providers_call(providers, describe, plan, old, &state);
		reconcile_link(programs, plan, old, &state);
		if (state.spec.hook != HOOK_NONE || state.spec.is_listed)
			vector_push(after, state);
		else
			free(state.data);
	}
	prune(programs, after);
	if (plan->is_first)
		pins_remove_layouts(&programs->pins, true);
}
