/* What the programs hand to the daemon: misses, TCP segments, and the copies of shadow mode. */
#pragma once

#include "core/env.h"
#include "core/resolver/shadow.h"
#include "datapath/attach/programs.h"

struct miss_handler;

/* Takes over an earlier daemon's ring, or else makes one. It blocks. NULL on failure. */
struct miss_handler *miss_handler_install(const struct programs *programs, struct error *error);
/* Then in the loop. On failure the handler is closed. */
MUST_CHECK int miss_handler_open(struct miss_handler *handler, const struct env *env,
				 struct shadow *shadow, struct error *error);

/* The rest take NULL. This one is for when the links' entries are ours, and may be repeated. */
void miss_handler_start(struct miss_handler *handler);
/* Tenants' new connections are left to the next daemon. */
void miss_handler_fall_back(struct miss_handler *handler);
/* Answers what is in the ring. Whatever comes later stays there for the next daemon. */
void miss_handler_stop(struct miss_handler *handler);
/* It stops first. Pending replies go out later. */
void miss_handler_close(struct miss_handler *handler);
/* NULL unless TCP could not be set up. */
const char *miss_handler_tcp_failure(const struct miss_handler *handler);
/* Whether a connection that is not closed yet began within the last `ms`. */
bool miss_handler_has_connection(const struct miss_handler *handler, uint64_t ms);
