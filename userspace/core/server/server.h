/* The daemon's own UDP and TCP sockets. */
#pragma once

#include "core/resolver/resolver.h"
#include "lib/base/socket.h"

#define TCP_CONNECTIONS_MAX 1024
/* A client may open this many at once, and not lose them to others' older ones. */
#define TCP_CONNECTIONS_FEW 8

struct udp_server;
struct tcp_server;

/* Whom a socket is for. */
enum listener_kind {
	LISTENER_HOST,
	LISTENER_CLUSTER_DNS, /* as a request's `is_from_cluster_dns` */
	LISTENER_EXTERNAL,
};

/* A bound socket. Its owner keeps it in place while it is served, and frees what it holds. */
struct listener {
	union sockaddr_any address;
	int fd, type;
	enum listener_kind kind;
	void *server;
	struct event *readable;    /* for UDP */
	struct acceptor *acceptor; /* for TCP; it takes `fd` */
};

static inline uint32_t listener_view(const struct listener *listener)
{
	return listener->kind == LISTENER_EXTERNAL ? VIEW_EXTERNAL : VIEW_HOST;
}

NEVER_NULL struct udp_server *udp_server_new(struct event_base *loop, struct resolver *resolver);
void udp_server_add(struct udp_server *server, struct listener *listener);
/* Answers what has arrived, and takes no more queries. Replies that are still due go out. */
void udp_listener_stop(struct listener *listener);
/* Before its sockets are closed. No reply may be pending. */
void udp_server_free(struct udp_server *server);

NEVER_NULL struct tcp_server *tcp_server_new(struct event_base *loop, struct resolver *resolver,
					     size_t max_connections, unsigned idle_seconds);
void tcp_server_add(struct tcp_server *server, struct listener *listener);

struct tcp_client {
	struct ip ip;
	uint32_t view, ifindex;
	bool is_cluster_dns;
	struct client_flow flow;
};

/* Takes a connection that was accepted elsewhere. */
void tcp_server_adopt(struct tcp_server *server, int fd, const struct tcp_client *client);
/* Whether a connection that began within the last `ms` has not asked yet. */
bool tcp_server_awaits_query(const struct tcp_server *server, uint64_t ms);
/* Its connections take no more queries. */
void tcp_server_stop(struct tcp_server *server);
void tcp_server_free(struct tcp_server *server);
