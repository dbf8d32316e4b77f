/* The daemon as its flags and its config file describe it. */
#pragma once

#include "core/env.h"
#include "lib/base/log.h"
#include "lib/config/config.h"

#define EXIT_USAGE 2

struct daemon {
	struct env env;
	struct config config;
	int argc;
	char **argv;
	char *config_file;
	enum log_level log_level;
	unsigned stop_delay_seconds;
	bool logs_json, check, dump, help, manual, lists_settings, version;
};

/* `daemon` is zeroed but for its arguments. Returns an exit status. It always needs daemon_free().
 */
MUST_CHECK int daemon_configure(struct daemon *daemon, struct error *error);
void daemon_free(struct daemon *daemon);
