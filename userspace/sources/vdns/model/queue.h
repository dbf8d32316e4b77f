/* Which objects a change leaves to be resolved again, and which to be published again. */
#pragma once

#include "sources/vdns/model/model.h"

/* For an object that enters the model, and for one that leaves it. */
void vdns_queue_added(struct vdns_model *model, struct vdns_object *object);
void vdns_queue_removed(struct vdns_model *model, struct vdns_object *object);

/* Has it resolved again, together with those whose outcome cannot be told without it. */
void vdns_enqueue(struct vdns_model *model, struct vdns_object *object);
/* Enqueues the objects of every key that was touched. */
void vdns_enqueue_touched(struct vdns_model *model);

/* Has its diagnostic, and the view that it owns, published again. It may be NULL. */
void vdns_publish_again(struct vdns_model *model, struct vdns_object *object);
/* The same, and the view that it is in; and has what refers to it resolved again. */
void vdns_note_change(struct vdns_model *model, struct vdns_object *object);
/* Moves it to the view of `server`, or with NULL to none. */
void vdns_move_to_view(struct vdns_model *model, struct vdns_object *object,
		       struct vdns_object *server);

/* The key of those in the same domain, with 1 part, or in the same project, with 2. */
uint64_t vdns_scope_key(const char *name, unsigned parts);
/* The key of those whose names have the same last part. */
uint64_t vdns_last_part_key(enum vdns_kind kind, const char *name);
/* The key of those whose diagnostics are listed under the same label. */
uint64_t vdns_diagnostic_key(const struct vdns_object *object);
/* The key of the VMs with the same network and MAC, or 0 if it needs none. */
uint64_t vdns_nic_key(const struct vdns_model *model, const struct vdns_object *vm);
