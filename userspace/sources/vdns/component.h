#pragma once

#include "core/env.h"
#include "sources/vdns/request.h"

/* The first is opened before the files, which may have its objects, and the second after them. */
extern const struct component vdns_component, vdns_loader_component;

struct vdns_inbox *vdns_inbox_of(const struct env *env);
/* A server whose VMs get its own answer for the name, and never the host's; or NULL. */
const char *vdns_server_for(const struct env *env, const uint8_t *name);
/* For a `record` command with a `vdns`. */
void vdns_run_command(const struct env *env, struct call *call);
/* The request must stay in place until it is done. */
void vdns_submit(const struct env *env, struct vdns_request *request);
