/* What tells a host from another of its name, and stays when its name changes. */
#pragma once

#include "core/state.h"
#include "sources/vdns/model/model.h"

/* Sets `host_id`, from the state folder, where it is made at the first start. */
void host_id_load(const struct state *state, struct vdns_settings *settings);
