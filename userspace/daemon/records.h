/* The store with all its sources, as both the daemon and --check load it. */
#pragma once

#include "daemon/config.h"
#include "sources/added.h"
#include "sources/files.h"

struct records {
	struct state state;
	struct store store;
	struct updater *updater;
	struct added *added;
	struct files *files;
};

/* Fills zeroed `records`, which need records_close() either way. --check writes nothing. */
MUST_CHECK int records_open(struct records *records, struct event_base *loop,
			    const struct config *config, struct error *error);
void records_close(struct records *records);

/* All of --check. Returns the exit status. */
int records_check(struct event_base *loop, const struct config *config);
