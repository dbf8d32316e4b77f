/* The names and targets of a Gateway API route, of any kind. */
#pragma once

#include "sources/externaldns/naming.h"

NEVER_NULL struct resource *route_decode(struct source_object *route);
void route_add_names(struct naming *naming);
