/* Answers AXFR (RFC 5936), and IXFR (RFC 1995) with the SOA alone or else in AXFR's form. */
#pragma once

#include "core/resolver/reply.h"
#include "core/transfer/acl.h"
#include "core/transfer/versions.h"

enum transfer_result {
	TRANSFER_SENT,
	TRANSFER_UP_TO_DATE,
	TRANSFER_AHEAD, /* the client's serial is newer than ours */
	TRANSFER_FAILED,
	TRANSFER_REFUSED,
	TRANSFER_RESULTS,
};

extern const char *const transfer_result_names[TRANSFER_RESULTS];

/* How the last request of a client that may transfer the zone has ended. */
struct last_transfer {
	const struct zone_serial *zone;
	struct ip client;
	enum transfer_result result;
	uint32_t serial;     /* that the client has, unless it failed */
	const char *failure; /* a static text */
	uint64_t at_ms;
};

struct axfr_server {
	struct env *env;
	acl acl;
	struct versions versions;
	struct list transfers;
	size_t transfer_count;
	VECTOR(struct last_transfer) history;
	uint64_t results[TRANSFER_RESULTS];
};

/* `env` and `acl` are set. */
void axfr_server_init(struct axfr_server *server, const struct keeper *keeper);
/* For the resolver. */
size_t axfr_answer(void *server, const struct task *task, const struct request *request,
		   uint8_t *out);
/* Cuts the transfers that are under way. */
void axfr_server_stop(struct axfr_server *server);
void axfr_server_free(struct axfr_server *server);
