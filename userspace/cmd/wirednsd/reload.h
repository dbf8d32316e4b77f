/* Reads the config file again, and applies what needs no restart. */
#pragma once

#include "cmd/wirednsd/settings.h"

/* The env is a daemon's. The call fails if any change is not applied. */
void daemon_reload(struct env *env, struct call *call);
