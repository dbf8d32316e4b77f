/* Kinds of policy that we know of and cannot evaluate. */
#pragma once

#include "base/json.h"

#define CILIUM_API "v2.cilium.io"

struct foreign_kind {
	const char *group, *version, *plural;
};

/* It ends with one that has no group. */
extern const struct foreign_kind foreign_kinds[];

/*
 * Sets "kind"; "egress" if the policy may keep a pod from the cluster's DNS; and "names" if it must
 * see the answers for outside names. Returns false if neither is so.
 */
bool foreign_policy_summarize(json_object *summary, json_object *policy);
