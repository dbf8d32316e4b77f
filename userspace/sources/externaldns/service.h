/* The names and targets of a Service. */
#pragma once

#include "sources/externaldns/naming.h"

bool service_is_selected(const struct source_object *service);
void service_add_names(struct naming *naming);
void service_add_targets(struct naming *naming);
