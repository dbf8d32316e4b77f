/* The calls of Contrail's config API that read one thing. */
#pragma once

#include "admin/api/objects.h"

api_handler api_home, api_read, api_name_to_id, api_id_to_name;
