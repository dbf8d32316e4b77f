/* The running daemon: its parts, as its commands see them. */
#pragma once

#include "control/server.h"
#include "daemon/records.h"
#include "datapath/datapath.h"
#include "server/server.h"

struct daemon {
	struct event_base *loop;
	const struct config *config;
	struct records records;
	struct watcher *watcher;
	struct access_policy access;
	endpoint_vector upstreams;
	struct forwarder *forwarder;
	struct resolver *resolver;
	struct udp_server *udp;
	struct tcp_server *tcp;
	VECTOR(int) udp_sockets, tcp_sockets; /* bound, and not served yet */
	struct control *control;

	struct datapath *datapath;
	rule_vector overrides; /* from `link attach` and `link detach` */
	char *overrides_path;  /* NULL: they cannot be stored */
	struct worker *disk;

	struct event *signals[2], *timer;
	uint64_t started_ms, stopping_ms;
	bool is_serving;
};

/* Serves until SIGTERM or SIGINT. Returns the exit status. */
int daemon_run(struct event_base *loop, const struct config *config);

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
