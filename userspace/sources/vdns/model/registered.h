/* Records that a VM has registered by UPDATE. They name it in `vm`, and last only as it does. */
#pragma once

#include "sources/vdns/model/model.h"

/* Whether the VM has the address that an A or AAAA record's data is, within its network. */
bool vm_has_address(const struct vdns_object *vm, uint16_t type, const uint8_t *rdata);
/* Whether its server is dynamic, and its VM runs there and still has its address. */
bool registered_is_current(const struct vdns_model *model, const struct vdns_object *record);
