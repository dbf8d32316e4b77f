/* What `transfer show`, `problem show` and the metrics say of transfers. */
#pragma once

#include "core/transfer/transfers.h"

/* For a secondary to come for the zone, once it has answered a NOTIFY. */
#define FOLLOW_MS 5000

extern const struct command transfer_commands[];
extern const struct metric transfer_metrics[];

/* Whether it has answered NOTIFY, but has not then come for the zone. */
bool secondary_stays_away(const struct secondary *secondary, const struct axfr_server *server,
			  uint64_t now_ms);
/* Replaces `problems`. */
void transfers_find_problems(struct transfers *transfers);
