/* The way back to an intercepted client: whole frames, written onto the link that it came from. */
#pragma once

#include "headers/maps.h"
#include "host/watcher.h"
#include "resolver/sighting.h"

/* Returns a packet socket. */
MUST_CHECK int egress_open(struct error *error);

/* NULL if the frame's link is gone: its index may be another tenant's now. */
const struct host_link *miss_link(const struct watcher *watcher, const struct miss *miss);
struct ip miss_client(const struct miss *miss);
/* Of a frame that is not turned around. */
struct way frame_way(const struct frame *frame, uint32_t ifindex, bool is_tcp);

/* Sends the frame, which is turned around already. It may write over the headers. */
void egress_send(int socket, struct miss *reply);
