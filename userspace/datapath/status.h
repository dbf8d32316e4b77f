/* How the datapath is doing, for `status` and as metrics. */
#pragma once

#include "core/component.h"
#include "headers/reasons.h"

struct datapath;

extern const struct metric datapath_metrics[];
extern const struct public_keys datapath_public_keys[];

void datapath_describe(void *datapath, json_object *status);
uint64_t datapath_count_attached(const struct datapath *datapath);
/* REASON_NONE has no name. */
const char *reason_name(enum reason reason);
