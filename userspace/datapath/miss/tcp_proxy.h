/*
 * TCP for intercepted addresses. Each connection's segments come through the ring, get an address
 * of their own, and go into the proxy's namespace; what that sends goes back onto the client's
 * link. So clients with the same address on different links stay apart, with no NAT rule or route.
 */
#pragma once

#include "core/server/server.h"
#include "datapath/miss/egress.h"
#include "datapath/miss/proxy_netns.h"

struct tcp_proxy;

/* It takes `netns`. `egress` must outlive it. */
NEVER_NULL struct tcp_proxy *tcp_proxy_new(struct event_base *loop, struct proxy_netns netns,
					   int flows_map, const struct egress *egress,
					   struct tcp_server *server);
void tcp_proxy_close(struct tcp_proxy *proxy);

void tcp_proxy_take(struct tcp_proxy *proxy, const struct miss *segment);
/* From now on it ignores tenants' new connections. The next daemon gets their repeated SYNs. */
void tcp_proxy_fall_back(struct tcp_proxy *proxy);

/* Whether a connection that is not closed yet began within the last `ms`. */
bool tcp_proxy_has_connection(const struct tcp_proxy *proxy, uint64_t ms);
