/*
 * The programs, and the links that they are attached to. What blocks is for a worker, and meanwhile
 * the loop may only read `links`.
 */
#pragma once

#include "core/env.h"
#include "datapath/attach/rule_provider.h"

struct attach {
	struct env *env;
	char *pin_dir;            /* NULL: the default */
	link_providers providers; /* an earlier one has first pick of the links */
	struct rule_provider rules;
	bool passes_misses; /* on the links of the host's view, since we cannot forward them */

	struct programs programs;
	link_states links;
	bool has_reconciled;    /* since the programs were loaded */
	bool links_pass_misses; /* `passes_misses`, as the kernel has it by now */

	struct link_plan plan;
	link_states new_links;
};

/* Once the other providers are in the list. */
void attach_start(struct attach *attach, struct env *env);
const char *attach_pin_dir(const struct attach *attach);

/* The first provider that needs the programs, of all or of those that intercept; or NULL. */
const struct link_provider *attach_needed_by(const struct attach *attach, bool must_intercept);

/* These three block. A failed load leaves nothing attached, not even by an earlier daemon. */
MUST_CHECK int attach_load(struct attach *attach, struct error *error);
/* The programs go on without us, unless `unloads`. */
void attach_close(struct attach *attach, bool unloads);
/* Removes an earlier daemon's programs, while ours are not loaded. */
void attach_remove_leftovers(const struct attach *attach);

/* In the loop, once nothing is attached. */
void attach_forget_links(struct attach *attach);

/* A reconcile, whose second step blocks. The last leaves `pause_ms` and `is_pending` in `plan`. */
void attach_prepare(struct attach *attach, bool is_shadow, bool is_forced);
void attach_reconcile(struct attach *attach);
void attach_finish(struct attach *attach);

struct link_client attach_find_client(const struct attach *attach, uint32_t ifindex);
/* Each link that has a state, and then each client that has no link. */
link_reports attach_report(const struct attach *attach, struct link_limits limits);
