/* Texts that tell this boot's network namespace, and each link in it, from any other. */
#pragma once

#include <stdint.h>

#include "lib/base/alloc.h"

NEVER_NULL char *boot_identify(void);
/* The kernel does not give an index to a second link by itself. */
NEVER_NULL char *link_identify(const char *boot, uint32_t ifindex);
