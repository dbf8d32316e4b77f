#pragma once

#include "lib/base/json.h"

/* Appends Contrail's subnets to a network's spec, which has the arrays subnets, gateways, dns and
 * nameServers. */
void contrail_add_subnets(json_object *spec, json_object *subnets);
