/* Tenants' own servers are not probed, so all that is known of them comes from their queries. */
#pragma once

#include "core/upstream/upstream.h"

/* A timeout also has it asked last for a while. */
void next_server_note_failure(const struct upstream *upstream, const char *why, bool is_timeout);
void next_server_note_reply(const struct upstream *upstream);
bool next_server_goes_last(const struct upstream *upstream);
/* Why its last query got no reply; NULL if it got one, or if that was long ago. */
const char *next_server_failure(const struct network *network, const union sockaddr_any *address);
