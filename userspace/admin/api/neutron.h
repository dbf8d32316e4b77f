/* Contrail's `ipams` resource of the Neutron API. */
#pragma once

#include "admin/api/request.h"

api_handler neutron_extensions, neutron_list, neutron_read, neutron_create, neutron_update,
	neutron_delete;

/* The body for a request that has failed. */
NEVER_NULL json_object *neutron_error(const struct api_request *api);
