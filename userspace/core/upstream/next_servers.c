#include "core/upstream/next_servers.h"

#include <stdio.h>

#include "lib/base/hashmap.h"
#include "lib/base/log.h"

#define ASKED_LAST_MS 30000
/* A server that nobody asks any more may be nobody's next. */
#define REMEMBERED_MS 300000

static uint64_t hash_of(const union sockaddr_any *address)
{
	return hash_bytes(address, sockaddr_size(address), 0);
}

/* Its own slot, or else the one to take: an unused one, or that of the oldest failure. */
static size_t find_slot(const struct network *network, const union sockaddr_any *address)
{
	uint64_t hash = hash_of(address);
	size_t oldest = 0;

	for (size_t i = 0; i < SILENT_SERVERS; i++) {
		if (network->silent[i].hash == hash || !network->silent[i].hash)
			return i;
		if (network->silent[i].failed_ms < network->silent[oldest].failed_ms)
			oldest = i;
	}
	return oldest;
}

static struct silent_server *slot_of(const struct upstream *upstream)
{
	return &upstream->network->silent[find_slot(upstream->network, &upstream->spec.address)];
}

void next_server_note_failure(const struct upstream *upstream, const char *why, bool is_timeout)
{
	const union sockaddr_any *address = &upstream->spec.address;
	uint64_t now = timers_now(upstream->network->timers);
	struct silent_server *slot = slot_of(upstream);

	if (slot->hash != hash_of(address))
		*slot = (struct silent_server){ hash_of(address), .address = *address };
	if (!slot->logged_ms || now >= slot->logged_ms + REMEMBERED_MS) {
		log_warning("the next server %s of a virtual DNS server is down: %s",
			    sockaddr_text(address).text, why);
		slot->logged_ms = now;
	}
	if (is_timeout)
		slot->until_ms = now + ASKED_LAST_MS;
	slot->failed_ms = now;
	snprintf(slot->failure, sizeof(slot->failure), "%s", why);
}

void next_server_note_reply(const struct upstream *upstream)
{
	struct silent_server *slot = slot_of(upstream);

	if (slot->hash != hash_of(&upstream->spec.address))
		return;
	slot->until_ms = 0;
	*slot->failure = '\0';
}

bool next_server_goes_last(const struct upstream *upstream)
{
	const struct silent_server *slot = slot_of(upstream);

	return slot->hash == hash_of(&upstream->spec.address) &&
	       timers_now(upstream->network->timers) < slot->until_ms;
}

const char *next_server_failure(const struct network *network, const union sockaddr_any *address)
{
	const struct silent_server *slot = &network->silent[find_slot(network, address)];

	return slot->hash == hash_of(address) && *slot->failure &&
			       timers_now(network->timers) < slot->failed_ms + REMEMBERED_MS
		       ? slot->failure
		       : NULL;
}
