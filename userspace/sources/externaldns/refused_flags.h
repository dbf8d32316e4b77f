/* The flags of ExternalDNS 0.13 to 0.22 that wiredns does not take, and what to do about each. */
#pragma once

#include "lib/config/setting.h"

extern const struct refused_flags externaldns_refused_flags[];
