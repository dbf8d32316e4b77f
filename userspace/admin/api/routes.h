#pragma once

#include "admin/web/call.h"

/* The last of them takes every path. */
extern const struct admin_route api_routes[];
