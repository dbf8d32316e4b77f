/* Misses for intercepted addresses: in through a BPF ring, out through a packet socket. */
#pragma once

#include "datapath/programs.h"
#include "host/watcher.h"
#include "resolver/resolver.h"

struct ring;

/* Hands the programs a new ring. It waits for a grace period, so it is for a worker thread. */
MUST_CHECK int ring_install(const struct programs *programs, struct error *error);

/* Takes the descriptor that ring_install() returned. The ring stays idle until ring_start(). */
MUST_CHECK int ring_open(struct ring **ring, int ring_fd, struct event_base *loop,
			 const struct programs *programs, struct resolver *resolver,
			 const struct watcher *watcher, struct error *error);

/* Starts the heartbeat, and with it the flow of misses. */
void ring_start(struct ring *ring);

/* Stops the heartbeat. What is in the ring, or just on its way in, is still answered. */
void ring_stop(struct ring *ring);

/* Replies that are still pending go out later all the same. */
void ring_close(struct ring *ring);
