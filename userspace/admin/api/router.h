/* From a method, a path and a body to the handler. It knows nothing of the HTTP server. */
#pragma once

#include "admin/api/request.h"

/* For a request that has what is asked. Then it can be submitted. A NUL must follow the body. */
MUST_CHECK int api_route(struct api_request *api, const char *body, size_t body_size);
