/* Why a record that was added to the host's view does not reach those it was meant for. */
#pragma once

#include "core/env.h"

/* For a record that `origin` has in the store. Returns NULL if all is well. */
char *why_unserved(const struct env *env, const char *origin, const struct record *record,
		   bool is_for_host);
