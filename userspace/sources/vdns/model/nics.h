/*
 * A VM from libvirt is a NIC of a running domain. The operator may have declared a VM for it: one
 * in the same network, with its name or its MAC. That one then has the names.
 */
#pragma once

#include "sources/vdns/model/model.h"

/* For a NIC, the VM that is declared for it; for a declared VM, its NIC; or NULL. */
struct vdns_object *vdns_counterpart(const struct vdns_model *model, const struct vdns_object *vm);
