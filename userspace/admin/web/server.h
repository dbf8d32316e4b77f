/* The server of --admin, in a thread of its own. It checks each request, and finds its route. */
#pragma once

#include "admin/web/call.h"

struct admin_settings {
	union sockaddr_any address; /* with no family: there is no server */
	char *token_file, *certificate, *key;
	string_vector hosts;
	bool is_insecure;
};

struct admin_server;

/*
 * `tables` ends with NULL, and each of them with a zeroed route. They and the settings must outlast
 * the server, which needs closing even after a failure.
 */
MUST_CHECK int admin_server_open(struct admin_server **server, struct env *env,
				 const struct admin_settings *settings,
				 const struct admin_route *const *tables, struct error *error);
void admin_server_start(struct admin_server *server);
/* Refuses new requests from now on. */
void admin_server_drain(struct admin_server *server);
bool admin_server_is_busy(const struct admin_server *server);
void admin_server_stop(struct admin_server *server);
void admin_server_close(struct admin_server *server);
