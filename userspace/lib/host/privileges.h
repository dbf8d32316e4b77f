/* Gives up the capabilities that the settings never need: see docs/operating/security.md. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

#define CAPABILITY(number) (1ULL << (number))

/* What it takes, beyond an owner's rights, to write or to make it. `path` may be NULL. */
uint64_t capabilities_to_write(const char *path, bool is_replaced);
/* Before any thread is started, since each has capabilities of its own. */
MUST_CHECK int privileges_drop(uint64_t kept, struct error *error);
