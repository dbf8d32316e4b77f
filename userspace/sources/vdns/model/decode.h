/* Every source makes our CRDs' JSON. This checks each field, and keeps it in canonical form. */
#pragma once

#include "sources/vdns/model/object.h"

/* Leaves room for a host's name, and for the zone's own. */
#define DOMAIN_MAX 180

/* A failure gives one that `is_refused`, with a FIELD_FAULT. Outside a model, free() frees it. */
NEVER_NULL struct vdns_object *vdns_decode(enum vdns_kind kind, json_object *json, const char *id);
NEVER_NULL struct vdns_object *vdns_refused(enum vdns_kind kind, const char *id, const char *fault);
