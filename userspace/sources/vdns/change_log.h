#pragma once

#include "sources/vdns/storage.h"

/* One line for a change that is stored, with the fields that differ. */
void vdns_log_change(const struct vdns_change *change, const char *caller);
