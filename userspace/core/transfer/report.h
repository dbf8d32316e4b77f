/* What `transfer show`, `problem show` and the metrics say of transfers. */
#pragma once

#include "core/transfer/transfers.h"

extern const struct command transfer_commands[];
extern const struct metric transfer_metrics[];

/* Replaces `problems`. */
void transfers_find_problems(struct transfers *transfers);
