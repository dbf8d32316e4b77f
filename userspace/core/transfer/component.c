#include "core/transfer/component.h"

#include "core/resolver/component.h"
#include "core/transfer/report.h"
#include "lib/base/log.h"

#define REVIEW_MS 1000

void transfers_keep_serials(const struct env *env, zone_rules *rules)
{
	struct transfers *transfers = env_find(env, &transfers_component);

	if (rules->count)
		vector_push(&transfers->keeper.rules, rules);
}

void transfers_await_files(const struct env *env, const zone_rules *unread)
{
	((struct transfers *)env_find(env, &transfers_component))->keeper.unread = unread;
}

const char *transfers_unread_file(const struct env *env, uint32_t home, const uint8_t *apex)
{
	const struct transfers *transfers = env_find(env, &transfers_component);

	return keeper_unread_file(&transfers->keeper, home, apex);
}

static bool was_logged(const struct transfers *transfers, const char *message)
{
	vector_for_each (logged, &transfers->logged.messages) {
		if (!strcmp(*logged, message))
			return true;
	}
	return false;
}

static void log_new_problems(struct transfers *transfers)
{
	transfers_find_problems(transfers);
	vector_for_each (message, &transfers->problems.messages) {
		if (!was_logged(transfers, *message))
			log_warning("%s", *message);
	}
	problems_clear(&transfers->logged);
	vector_for_each (message, &transfers->problems.messages)
		problems_add(&transfers->logged, false, *message);
}

static void review_soon(void *self)
{
	struct transfers *transfers = self;
	struct timers *timers = transfers->env->timers;

	if (!transfers->review_timer.place && !transfers->keeper.is_stopped)
		timer_set(timers, &transfers->review_timer, timers_now(timers) + REVIEW_MS);
}

static bool has_recent_answer(const struct notifier *notifier)
{
	vector_for_each (secondary, &notifier->secondaries) {
		if (secondary->last_answer_ms &&
		    clock_now_ms() - secondary->last_answer_ms < FOLLOW_MS)
			return true;
	}
	return false;
}

/* Until the sources have been read, a missing zone may be still to come. */
static void review(struct timer *timer)
{
	struct transfers *transfers = container_of(timer, struct transfers, review_timer);
	AUTO_STRINGS string_vector notes = { 0 };
	struct error why;

	if (has_recent_answer(&transfers->notifier))
		review_soon(transfers);
	if (env_check_ready(transfers->env, &notes, &why))
		review_soon(transfers);
	else
		log_new_problems(transfers);
}

static void on_raised(void *self, const struct zone_serial *zone)
{
	notifier_tell(&((struct transfers *)self)->notifier, zone);
	review_soon(self);
}

static void on_written(void *self)
{
	versions_resume(&((struct transfers *)self)->server.versions);
	review_soon(self);
}

static void on_zones_changed(void *self)
{
	notifier_find_zones(&((struct transfers *)self)->notifier);
	review_soon(self);
}

static int configure(void *self, struct error *error)
{
	struct transfers *transfers = self;
	struct env *env = transfers->env;

	transfers->keeper.env = transfers->server.env = transfers->notifier.env = env;
	transfers->problems.origin = "transfers";
	transfers_keep_serials(env, &transfers->allowed);
	transfers_keep_serials(env, &transfers->notified);
	if (acl_build(&transfers->server.acl, &transfers->allowed, &forwarding_of(env)->keys,
		      error))
		return -EINVAL;
	return notifier_add(&transfers->notifier, &transfers->notified, error);
}

static int open_transfers(void *self, struct error *error UNUSED)
{
	struct transfers *transfers = self;
	struct keeper *keeper = &transfers->keeper;

	if (!keeper->rules.count)
		return 0;
	if (transfers->env->report) {
		zone_rules_find(transfers->env, &transfers->allowed);
		zone_rules_find(transfers->env, &transfers->notified);
		log_new_problems(transfers);
		return 0;
	}
	transfers->is_on = true;
	transfers->review_timer.fire = review;
	transfers->notifier.acl = &transfers->server.acl;
	transfers->notifier.keeper = keeper;
	transfers->notifier.changed = review_soon;
	transfers->notifier.context = keeper->context = transfers;
	keeper->raised = on_raised;
	keeper->written = on_written;
	keeper->zones_changed = on_zones_changed;
	axfr_server_init(&transfers->server, keeper);
	keeper_open(keeper);
	if (transfers->allowed.count)
		forwarding_of(transfers->env)->resolver->transfers =
			(struct request_handler){ axfr_answer, &transfers->server };
	return 0;
}

static void notify(void *self, enum env_event event)
{
	struct transfers *transfers = self;

	if (!transfers->is_on)
		return;
	if (event == EVENT_SERVING)
		notifier_start(&transfers->notifier);
	else if (event == EVENT_READY)
		review(&transfers->review_timer);
	else if (event == EVENT_VIEWS_CHANGED)
		keeper_find_zones(&transfers->keeper);
	else if (event == EVENT_FALLING_BACK)
		notifier_stop(&transfers->notifier);
	else if (event == EVENT_CLOSING_CONNECTIONS)
		axfr_server_stop(&transfers->server); /* a slow one would hold up the next daemon */
}

static void stop(void *self)
{
	struct transfers *transfers = self;

	if (!transfers->is_on)
		return;
	keeper_stop(&transfers->keeper);
	notifier_stop(&transfers->notifier);
	axfr_server_stop(&transfers->server);
	timer_cancel(transfers->env->timers, &transfers->review_timer);
	forwarding_of(transfers->env)->resolver->transfers = (struct request_handler){ 0 };
}

static void close_transfers(void *self)
{
	struct transfers *transfers = self;

	keeper_close(&transfers->keeper);
	axfr_server_free(&transfers->server);
	notifier_free(&transfers->notifier);
	problems_clear(&transfers->problems);
	problems_clear(&transfers->logged);
}

static void list_problems(void *self, problem_lists *lists)
{
	struct transfers *transfers = self;

	transfers_find_problems(transfers);
	vector_push(lists, &transfers->problems);
}

#define SETTINGS struct transfers
static const struct setting settings[] = {
	{ "allow-transfer", "ZONE=KEY|CIDR",
	  "Let this TSIG key or network transfer the zone; a tenant's zone is written "
	  "DOMAIN@SERVER",
	  ADD_ZONE_RULE(allowed) },
	{ "notify", "ZONE=ADDR[:PORT]", "Send NOTIFY to this secondary when the zone changes",
	  ADD_ZONE_RULE(notified) },
	{ 0 },
};

const struct component transfers_component = {
	.size = sizeof(struct transfers),
	.is_source = true,
	.settings = settings,
	.commands = transfer_commands,
	.metrics = transfer_metrics,
	.configure = configure,
	.open = open_transfers,
	.stop = stop,
	.close = close_transfers,
	.notify = notify,
	.problems = list_problems,
};
