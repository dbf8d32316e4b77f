/* A client's query, checked once on entry. */
#pragma once

#include "lib/dns/name.h"

#define SUBNET_SCOPE_AT 3

/* The data of a client-subnet option (RFC 7871). */
struct subnet_option {
	uint8_t length; /* 0: there is none */
	uint8_t data[4 + 16];
};

struct query {
	uint16_t id;
	uint16_t flags;
	uint16_t type;
	uint16_t class;
	uint16_t udp_size;   /* the longest UDP reply that the client and we both take */
	uint16_t tsig_at;    /* where its TSIG record starts; 0: it is not signed */
	uint8_t name_length; /* 0: there is no question to echo */
	bool has_edns;
	bool dnssec_ok;
	bool is_verbatim;     /* one of ours, whose reply may be about a name or type that it was
				 rewritten to */
	uint8_t edns_version; /* to write. It is 0 in one that was read, for its reply */
	struct subnet_option subnet;
	uint8_t name[DNS_NAME_MAX]; /* in lower case */
	uint8_t name_as_sent[DNS_NAME_MAX];
};

/* A question of our own, in class IN. `name` is in lower case. */
struct query query_make(const uint8_t *name, uint16_t type, uint16_t flags);

/* Looks for a client subnet in an OPT record's data. Returns false if the options are not whole. */
bool options_read(const uint8_t *options, size_t size, struct subnet_option *subnet);

#define QUERY_IGNORE (-1)
#define QUERY_UPDATE (-2)

/*
 * Returns DNS_NOERROR for a query to resolve, the rcode with which to reject it, QUERY_IGNORE for
 * what must get no reply, or QUERY_UPDATE for an UPDATE, whose zone is then the question. `query`
 * has as much as could be read.
 */
int query_parse(struct query *query, const uint8_t *wire, size_t size);
