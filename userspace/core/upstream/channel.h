/* A UDP, TCP or TLS socket to one server. It carries messages, and does not read them. */
#pragma once

#include <event2/bufferevent.h>

#include "core/upstream/forward_zone.h"
#include "core/upstream/tls.h"
#include "lib/base/bucket.h"
#include "lib/base/list.h"
#include "lib/base/timers.h"

#define SILENT_SERVERS 256

/* What all upstreams draw on. */
struct network {
	struct timers *timers;
	size_t sockets, sockets_max;
	struct bucket fresh_ports;
	/* Tenants' servers that did not reply of late. Their upstreams last only while asked. */
	struct silent_server {
		uint64_t hash, until_ms;
		union sockaddr_any address;
		uint64_t failed_ms, logged_ms;
		char failure[64]; /* empty once it has replied */
	} silent[SILENT_SERVERS];
};

void network_init(struct network *network, struct timers *timers, size_t sockets_max);

struct channel;

struct channel_options {
	struct network *network;
	bool is_stream;
	void (*received)(struct channel *channel, const uint8_t *wire, size_t size, bool is_cut);
	void (*failed)(struct channel *channel, const char *why);
};

struct channel {
	struct channel_options options;
	struct channel **current; /* where new questions find it; NULL once it is retired */
	struct list exchanges;
	size_t waiting, uses;
	uint64_t replies; /* that matched a question */
	bool is_closed_by_peer;
	bool is_busy; /* its own callback runs, and closes it if need be */

	struct event *datagrams;
	byte_vector unsent; /* on a shared port: questions to send after this round of events */
	struct bufferevent *stream;
	struct timer idle;
};

/* These two return why they failed, or NULL. The new channel replaces `*current`. */
const char *channel_open(struct channel **current, const struct upstream_spec *spec, SSL_CTX *tls,
			 const struct channel_options *options);
/* `wire` starts with the length, as on a stream. */
const char *channel_send(struct channel *channel, const uint8_t *wire, size_t size);
/* It takes no new questions from here on. */
void channel_retire(struct channel *channel);
/* Closes it if it has no more use. */
void channel_tidy(struct channel *channel);
/* Both. If its own callback is running, it closes when that ends. It may be NULL. */
void channel_release(struct channel *channel);
