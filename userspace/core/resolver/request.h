/* What a transport gives the resolver. */
#pragma once

#include "core/resolver/query_event.h"

/* `reply_context` is the request's copy. `size` is 0 if there will be no reply after all. */
typedef void reply_fn(void *reply_context, const uint8_t *wire, size_t size);

/* A reply of many messages, which a stream takes as it has room for them. */
struct reply_stream {
	/* Returns the message's size, 0 after the last, or RESOLVE_LATER until `wake` is called. */
	size_t (*next)(struct reply_stream *stream, uint8_t *out);
	/* Frees it. `failure` is a static text, or NULL once all is sent. */
	void (*end)(struct reply_stream *stream, const char *failure);

	/* The transport sets these. `cut` closes the connection, and so calls `end`. */
	void (*wake)(void *transport);
	void (*cut)(void *transport, const char *why);
	void *transport;
};

struct request {
	const uint8_t *wire;
	size_t size;
	uint64_t received_ns; /* as clock_now_ns(); 0: just now */
	uint32_t view;
	struct ip client;
	uint32_t ifindex; /* on which a socket got it; 0 if that is not known */
	bool is_stream;
	bool may_be_forged;       /* it is a datagram for one of our sockets */
	bool is_from_cluster_dns; /* so it must not be sent to the cluster's DNS again */
	struct client_flow flow;  /* its link always, and the rest while replies are traced */
	size_t datagram_max;      /* what the return path can carry; 0 for no limit of its own */
	struct reply_stream **stream; /* is set in place of a reply; NULL: it cannot take one */

	/* For a reply that comes later: the transport's own bytes, copied only then. */
	reply_fn *reply;
	const void *reply_context;
	size_t reply_context_size;
};

#define RESOLVE_LATER SIZE_MAX
