/* The protocols of sd_notify(3) and sd_listen_fds(3). Without systemd they all do nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vector.h"

struct stored_descriptor {
	char *name;
	int fd;
};

typedef VECTOR(struct stored_descriptor) stored_descriptors;

/* It never waits, so a message is lost if systemd's queue is full. Returns false then. */
bool systemd_notify(const char *format, ...) PRINTF_LIKE(1);
/* How soon WATCHDOG=1 is due after the last one. 0: never. */
uint64_t systemd_watchdog_ms(void);

/*
 * The rest are for the start, and may block. systemd holds a copy until the unit is stopped, and
 * passes it to each new process.
 */
void systemd_store(const char *name, int fd);
/* What was passed to this one. Call it once. */
stored_descriptors systemd_receive(void);
/* -1 if there is none of that name. */
int systemd_take(stored_descriptors *stored, const char *name);
/* Closes those that were not taken, here and in systemd, and returns their number. */
size_t systemd_discard(stored_descriptors *stored);
