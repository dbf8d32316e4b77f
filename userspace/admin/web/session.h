/* What the console asks besides the API: /session, and the status page's commands at /data. */
#pragma once

#include "admin/web/call.h"

extern const struct admin_route session_routes[];
