/* Which files another one stands for: by a link, by $INCLUDE, or by having the same zone. */
#pragma once

#include "sources/files/record_file.h"

/*
 * Sets each file's `skipped`, and withdraws those that have it. Returns whether that has changed
 * for any. The files are in the order of their ranks.
 */
bool skipping_decide(const file_vector *files, const struct state *state);
