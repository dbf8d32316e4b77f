/* What a service manager needs: word of the daemon's state, a watchdog, and reloading. */
#include "core/env.h"
#include "lib/base/clock.h"
#include "lib/host/systemd.h"

/* One message may be lost, and the next be late. */
#define PINGS_PER_DEADLINE 4
#define RETRY_MS 50

struct service {
	struct env *env;
	struct event *timer; /* in the loop that answers queries, so a frozen one is restarted */
};

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *self)
{
	const struct service *service = self;
	uint64_t pause_ms = systemd_watchdog_ms() / PINGS_PER_DEADLINE;

	if (!systemd_notify(service->env->stop_stage ? "STOPPING=1" : "READY=1\nWATCHDOG=1"))
		pause_ms = RETRY_MS;
	if (pause_ms)
		evtimer_add(service->timer, AFTER_MS(pause_ms));
}

static void start(void *self)
{
	struct service *service = self;

	service->timer = must(evtimer_new(service->env->loop, on_timer, service));
}

static void notify(void *self, enum env_event event)
{
	if (event == EVENT_SERVING || event == EVENT_STOPPING)
		on_timer(-1, 0, self);
}

static void close_service(void *self)
{
	const struct service *service = self;

	if (service->timer)
		event_free(service->timer);
}

static void reload(void *self, struct call *call)
{
	struct env *env = ((struct service *)self)->env;

	env->reload(env, call);
}

static const struct command commands[] = {
	{ "reload", "",
	  "Read the config file again and apply the changed keys. It fails, and names "
	  "them, if some need a restart",
	  .examples = TEXTS("reload"), .summary = "Read the daemon's config file again", .since = 2,
	  .run = reload, .changes_state = true },
	{ 0 },
};

const struct component service_component = {
	.size = sizeof(struct service),
	.commands = commands,
	.start = start,
	.close = close_service,
	.notify = notify,
};
