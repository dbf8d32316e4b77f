#include "admin/web/keystone.h"

#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"

#define TIMEOUT_SECONDS 5
#define VERDICTS 128
#define VERDICT_SECONDS 30
/* They hold connections, and other callers must find one. */
#define WAITING_MAX (HTTP_CONNECTIONS_MAX / 2)

struct keystone {
	struct openstack *client;
	struct worker *worker;
	void (*resume)(void *context, struct admin_call *call);
	void *context;
	_Atomic bool is_stopping;
	struct keystone_verdict verdicts[VERDICTS];
	VECTOR(struct admin_call *) waiting;

	/* The worker's, while there is a token: */
	char *token;
	struct keystone_verdict next;
};

const struct keystone_verdict *keystone_find(const struct keystone *keystone,
					     const struct token_digest *token)
{
	uint64_t now_ms = clock_now_ms();

	for (size_t i = 0; i < VERDICTS; i++) {
		const struct keystone_verdict *each = &keystone->verdicts[i];

		if (each->until_ms > now_ms && token_equal(&each->token, token))
			return each;
	}
	return NULL;
}

static void check(void *context)
{
	struct keystone *keystone = context;
	struct keystone_verdict *next = &keystone->next;
	struct error error;

	*next = (struct keystone_verdict){ .token = token_of(keystone->token) };
	next->err =
		openstack_check_token(keystone->client, keystone->token, &next->identity, &error);
	if (next->err && next->err != -EACCES && !keystone->is_stopping)
		log_warning("--admin cannot check a caller's token: %s", error.text);
}

/* At least a second, in which the calls that waited for it are resumed. */
static uint64_t seconds_to_keep(const struct keystone_verdict *verdict)
{
	if (verdict->err)
		return verdict->err == -EACCES ? VERDICT_SECONDS : 1;
	return MAX(MIN(verdict->identity.seconds_left, VERDICT_SECONDS), 1);
}

static void on_checked(void *context)
{
	struct keystone *keystone = context;
	struct keystone_verdict *oldest = keystone->verdicts;
	AUTO_VECTOR __typeof__(keystone->waiting) due = { 0 };

	for (size_t i = 1; i < VERDICTS; i++) {
		if (keystone->verdicts[i].until_ms < oldest->until_ms)
			oldest = &keystone->verdicts[i];
	}
	*oldest = keystone->next;
	oldest->until_ms = clock_now_ms() + 1000 * seconds_to_keep(oldest);
	free(keystone->token);
	keystone->token = NULL;
	SWAP(due, keystone->waiting);
	for (size_t i = 0; i < due.count && !keystone->is_stopping; i++)
		keystone->resume(keystone->context, due.items[i]);
}

bool keystone_ask(struct keystone *keystone, const char *token, struct admin_call *call)
{
	if (keystone->waiting.count >= WAITING_MAX)
		return false;
	vector_push(&keystone->waiting, call);
	if (!keystone->token) {
		keystone->token = xstrdup(token);
		worker_submit(keystone->worker, check, on_checked, keystone);
	}
	return true;
}

struct keystone *keystone_new(const char *cloud, struct event_base *loop,
			      void (*resume)(void *context, struct admin_call *call), void *context,
			      struct error *error)
{
	struct keystone *keystone = xzalloc(sizeof(*keystone));

	keystone->client = openstack_new(cloud, TIMEOUT_SECONDS, &keystone->is_stopping, error);
	if (!keystone->client) {
		free(keystone);
		return NULL;
	}
	keystone->worker = worker_new(loop, "keystone");
	keystone->resume = resume;
	keystone->context = context;
	return keystone;
}

void keystone_free(struct keystone *keystone)
{
	if (!keystone)
		return;
	keystone->is_stopping = true;
	worker_free(keystone->worker);
	openstack_free(keystone->client);
	free(keystone);
}
