/* A reply made of our aliases, if there are any, and an upstream's answer for where they lead. */
#pragma once

#include "dns/response.h"
#include "store/answer.h"

struct relay {
	bool authoritative;
	bool is_from_peer;
	bool takes_no_denial;
	uint8_t *denying_zone;         /* not NULL: a denial must have this zone's SOA */
	VECTOR(struct record) aliases; /* copies: the store may change while we wait */
};

/* Fills a zeroed relay, and the `question` to put to the upstream. */
void relay_start(struct relay *relay, const struct query *query, const struct answer *answer,
		 bool is_from_peer, struct query *question);
void relay_free(struct relay *relay);

/* Whether the response's rcode means the same to our client as it did to us. */
bool relay_accepts(const struct relay *relay, const struct response *response);

/* Writes as many whole records as fit, and returns the reply's AA, AD and TC flags. */
unsigned relay_write(const struct relay *relay, struct writer *writer,
		     const struct response *response);
