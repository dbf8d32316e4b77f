/* Which of a name's endpoints is served, where they cannot all be: the first. */
#pragma once

#include "lib/base/json.h"

/*
 * Sorts one name's endpoints, which must have the last written first. Sorting again changes
 * nothing, so the order is all that needs to be stored.
 */
void sort_by_precedence(json_object *endpoints);
