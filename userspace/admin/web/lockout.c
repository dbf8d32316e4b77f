#include "admin/web/lockout.h"

#include <sys/param.h>

#include "lib/base/clock.h"

#define FAILURES_BURST 10
#define FAILURE_MS 6000ULL

/* A local user can take any loopback address. */
static struct ip network_of(const struct admin_call *call)
{
	if (ip_is_loopback(&call->client))
		return (struct ip){ 0 };
	return call->client.is_ipv6 ? prefix_make(call->client, 64).ip : call->client;
}

static struct failed_client *find(struct lockout *lockout, const struct admin_call *call)
{
	struct ip network = network_of(call);

	for (size_t i = 0; i < LOCKOUT_CLIENTS; i++) {
		struct failed_client *each = &lockout->clients[i];

		if (each->user == call->user && ip_equal(&each->network, &network))
			return each;
	}
	return NULL;
}

unsigned lockout_seconds(struct lockout *lockout, const struct admin_call *call)
{
	const struct failed_client *client = find(lockout, call);
	uint64_t allowed_ms = clock_now_ms() + (FAILURES_BURST - 1) * FAILURE_MS;

	return client && client->forgiven_ms > allowed_ms
		       ? (unsigned)howmany(client->forgiven_ms - allowed_ms, 1000)
		       : 0;
}

static struct failed_client *replace_oldest(struct lockout *lockout, const struct admin_call *call)
{
	struct failed_client *oldest = lockout->clients;

	for (size_t i = 1; i < LOCKOUT_CLIENTS; i++) {
		if (lockout->clients[i].forgiven_ms < oldest->forgiven_ms)
			oldest = &lockout->clients[i];
	}
	*oldest = (struct failed_client){ .network = network_of(call), .user = call->user };
	return oldest;
}

bool lockout_add_failure(struct lockout *lockout, const struct admin_call *call,
			 const struct token_digest *token)
{
	struct failed_client *client = find(lockout, call);
	uint64_t now_ms = clock_now_ms();

	if (!client)
		client = replace_oldest(lockout, call);
	if (token_equal(&client->last, token))
		return false;
	client->last = *token;
	client->forgiven_ms = MAX(client->forgiven_ms, now_ms) + FAILURE_MS;
	return true;
}
