/* ExternalDNS's flags. */
#pragma once

#include "core/env.h"
#include "sources/externaldns/options.h"

/* The start of the component's `self`. */
struct externaldns_settings {
	struct env *env;
	struct externaldns_options options;
	bool has_txt_registry, has_no_registry, prints_plan;
	uint32_t min_ttl;              /* 0: none */
	bool has_unused_domain_filter; /* --regex-domain-filter took its place */
	uint32_t interval;             /* these two change nothing */
	bool follows_events;
};

extern const struct setting externaldns_settings[];
