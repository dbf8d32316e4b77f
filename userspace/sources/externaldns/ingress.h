/* The names and targets of an Ingress. */
#pragma once

#include "sources/externaldns/naming.h"

bool ingress_is_selected(const struct source_object *ingress);
void ingress_add_names(struct naming *naming);
void ingress_add_targets(struct naming *naming);
