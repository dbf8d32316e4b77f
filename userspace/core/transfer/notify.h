/* Tells secondaries that a zone has changed (RFC 1996), until they answer. */
#pragma once

#include "core/transfer/acl.h"
#include "core/transfer/keeper.h"

enum notify_result {
	NOTIFY_ANSWERED,
	NOTIFY_REJECTED,
	NOTIFY_UNANSWERED,
	NOTIFY_RESULTS,
};

extern const char *const notify_result_names[NOTIFY_RESULTS];

struct secondary {
	struct notifier *notifier;
	const struct zone_rule *rule;
	union sockaddr_any address;
	bool has_zone; /* and `home`, as the rule had them when it last changed */
	uint32_t home;

	enum {
		SECONDARY_IDLE,
		SECONDARY_AWAITS_KERNEL,
		SECONDARY_AWAITS_REPLY,
	} state;
	bool has_news; /* that no message so far has told it of */
	bool has_result;
	enum notify_result result; /* the last */
	struct error cause;        /* unless that is NOTIFY_ANSWERED */

	uint64_t first_answer_ms, last_answer_ms; /* 0 until it has answered */

	struct timer timer;
	uint64_t sent_ms;
	unsigned tries;    /* since it last replied */
	size_t signer;     /* which of the zone's keys to try, or none */
	size_t rejections; /* in a row */
	uint16_t id;
	struct tsig tsig;
	struct error if_unanswered; /* the cause to give then */
};

struct notifier {
	struct env *env;
	const acl *acl;
	const struct keeper *keeper;
	callback_fn *changed; /* a secondary's result */
	void *context;

	VECTOR(struct secondary) secondaries;
	VECTOR(struct notify_socket *) sockets;
	uint64_t results[NOTIFY_RESULTS];
	bool is_running;
};

/* The zone as the secondary is likely to see it, or NULL. */
const struct node *secondary_find_zone(const struct secondary *secondary);

/* The rules must stay in place. */
MUST_CHECK int notifier_add(struct notifier *notifier, const zone_rules *rules,
			    struct error *error);
/* Every secondary is told, since a new daemon has new serials. */
void notifier_start(struct notifier *notifier);
void notifier_tell(struct notifier *notifier, const struct zone_serial *zone);
/* After a zone has come, or a flag has come to name it. */
void notifier_find_zones(struct notifier *notifier);
void notifier_stop(struct notifier *notifier);
void notifier_free(struct notifier *notifier);
