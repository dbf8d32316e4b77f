/*
 * `set` on a server, an IPAM or a network of libvirt's stores a whole copy, which notes the fields
 * that were set. Its other fields follow libvirt's. Another host's libvirt may have something else
 * of that name, so neither the copy nor what is made within it is shared.
 */
#pragma once

#include "sources/vdns/storage.h"

/* Whether it is such an object or such a copy, or leads to one. It may be NULL. */
bool vdns_rests_on_libvirt(const struct vdns_object *object);
/* `json` is to replace `old`, with these arguments of `set`. */
void vdns_note_refined(json_object *json, const struct vdns_object *old, json_object *arguments);
/* Brings the copies up to date. Returns whether the model must be resolved again. */
bool vdns_follow_libvirt(struct vdns_model *model, const struct vdns_storage *folder);
