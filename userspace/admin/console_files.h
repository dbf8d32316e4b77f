/* The files of admin/console/, which are built in. The console and the status page share them. */
#pragma once

#include "admin/web/call.h"

#define CONSOLE_PREFIX "/console/"

struct console_file {
	const char *text; /* NULL: there is no such file */
	const char *type;
};

/* The file at a request's path, where "/" is `page`. Adds the headers that its reply needs. */
struct console_file console_file_find(const char *path, const char *page,
				      struct evkeyvalq *reply_headers);

/* They need no token, since the sign-in screen is among them. */
extern const struct admin_route console_routes[];
