/* The calls of Contrail's config API that write. */
#pragma once

#include "admin/api/objects.h"

api_handler api_create, api_update, api_delete, api_ref_update;

/* The steps that Neutron's calls share. Each gives what it has stored, for the caller to free. */
MUST_CHECK int api_add(struct api_request *api, json_object *json, struct vdns_object **stored);
MUST_CHECK int api_set(struct api_request *api, json_object *json, struct vdns_object **stored);
