/* The running daemon: its parts, as its commands see them. */
#pragma once

#include "control/server.h"
#include "daemon/records.h"
#include "datapath/datapath.h"
#include "server/http.h"
#include "server/server.h"

struct daemon {
	struct event_base *loop;
	const struct config *config;
	struct records records;
	struct watcher *watcher;
	struct access_policy access;
	endpoint_vector upstreams, cluster_dns;
	struct forwarder *forwarder, *peers; /* to each of those */
	struct resolver *resolver;
	struct udp_server *udp;
	struct tcp_server *tcp;
	VECTOR(int) udp_sockets, tcp_sockets; /* bound, and not served yet */
	struct control *control;
	struct http_server *http;

	struct datapath *datapath;
	rule_vector overrides; /* from `link attach` and `link detach` */
	char *overrides_path;  /* NULL: they cannot be stored */
	struct worker *disk;

	struct event *signals[2], *timer;
	uint64_t started_ms, stopping_ms;
	bool is_serving, is_ready;
	bool has_synced, sync_is_published; /* with the cluster */
};

/* Serves until SIGTERM or SIGINT. Returns the exit status. */
int daemon_run(struct event_base *loop, const struct config *config);

/* In upstreams.c. */
void daemon_choose_upstreams(struct daemon *daemon);
void daemon_choose_cluster_dns(struct daemon *daemon);

/* In health.c. Their context is the daemon. */
extern const struct http_route health_routes[];

/* The commands. Each `context` is the daemon. */
void command_record_add(void *context, struct call *call);
void command_record_del(void *context, struct call *call);
void command_record_show(void *context, struct call *call);
void command_map_dump(void *context, struct call *call);
void command_link_attach(void *context, struct call *call);
void command_link_detach(void *context, struct call *call);
void command_link_show(void *context, struct call *call);
void command_unload(void *context, struct call *call);
void command_stats_show(void *context, struct call *call);
void command_status(void *context, struct call *call);

/* As a callback: ends the call, which is its context, with no result. */
void command_done(void *call);
