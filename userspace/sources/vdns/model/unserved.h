/* What an object asks for in vain, or takes from others: the rules of view.c, put into words. */
#pragma once

#include "sources/vdns/model/model.h"

#define WARNINGS_MAX 10

/*
 * For a resolved model. `given` has the keywords of the command, since a default that has no effect
 * is no fault. `is_set` says that it was a `set`, which for a record means all of its type.
 */
void vdns_find_unserved(const struct vdns_model *model, const struct vdns_object *object,
			json_object *given, bool is_set, string_vector *warnings);
/* The records that a server's change from the `former` domain has made wrong. */
void vdns_find_left_behind(const struct vdns_model *model, const struct vdns_object *server,
			   const uint8_t *former, string_vector *warnings);

/* The VM or floating IP whose addresses are served under that name, or NULL. */
const struct vdns_object *vdns_host_named(const struct vdns_object *server, const uint8_t *name);
