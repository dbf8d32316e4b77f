/* The pages of Contrail's DNS server and of its agent, with their fields. */
#pragma once

#include "admin/api/request.h"
#include "core/env.h"

api_handler introspect_servers, introspect_records;
/* This one is for the answering loop. */
MUST_CHECK int introspect_trace(struct api_request *api, struct env *env);
