/* --help and the man page: the settings' rows, grouped by the job that they are for. */
#pragma once

#include "lib/config/config.h"

void daemon_print_help(const struct config *config);
void daemon_print_manual(const struct config *config);
