/* The links that --attach and `link attach` name. It comes last, to overrule other providers. */
#pragma once

#include "core/store/problems.h"
#include "datapath/attach/provider.h"
#include "datapath/attach/rules.h"

struct rule_provider {
	struct link_provider provider;
	rule_vector configured, overrides;
	rule_vector planned_overrides; /* the worker's copy */
	struct problems absent;
};

void rule_provider_init(struct rule_provider *rules);
/* The interfaces that --attach names and the host lacks. The list lasts until the next call. */
const struct problems *rule_provider_find_absent(struct rule_provider *rules,
						 const struct host *host);
