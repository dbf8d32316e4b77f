/*
 * The control socket. A connection carries one request and its reply, each a line of JSON:
 *
 *   {"command": "record add", "arguments": {"name": "..."}}
 *   {"result": ...}  or  {"error": "..."}
 *
 * A result may come with "warnings", a list of texts, and an error with the "field" at fault.
 * A long list comes in pages: a reply with a "cursor" is asked for again with that argument.
 */
#pragma once

#include <sys/un.h>

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/version.h"

#define SOCKET_DEFAULT "/run/wiredns/wirednsd.sock"
#define REQUEST_MAX (1 << 20)

MUST_CHECK int control_address(struct sockaddr_un *address, const char *path, struct error *error);

/* Returns a blocking socket. -ENOENT and -ECONNREFUSED mean that no daemon is there. */
MUST_CHECK int control_connect(const char *path, struct error *error);

/* Gives the whole reply, which the caller owns. An "error" in it is returned as -EINVAL. */
MUST_CHECK int control_ask(const char *path, const char *command, json_object *arguments,
			   json_object **reply, struct error *error);
