/*
 * Once our records have long been stale, the cluster's DNS may know names that we would deny. The
 * zone is then marked incomplete, as before the first sync, for as long as that server answers.
 */
#include "daemon/daemon.h"

#include "base/random.h"

#define ORIGIN "--stale-after"
#define EVERY_MS 1000

static void turn(struct daemon *daemon, bool is_on, const char *why)
{
	draft_vector drafts = { 0 };
	struct update *update;

	if (daemon->handback.is_on == is_on)
		return;
	daemon->handback.is_on = is_on;
	log_write(is_on ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s, so denials are %s", why,
		  is_on ? "left to the cluster's DNS" : "ours again");
	if (is_on)
		vector_push(&drafts, cluster_role_draft(daemon->records.domain, ROLE_INCOMPLETE));
	update = update_new();
	update_replace_origin(update, ORIGIN, &drafts);
	updater_submit(daemon->records.updater, update, NULL, NULL);
}

static void on_probed(void *context, struct response *response)
{
	struct daemon *daemon = context;
	bool answers = response && response->rcode == DNS_NOERROR &&
		       response->sections[SECTION_ANSWER].count;

	daemon->handback.probe = NULL;
	turn(daemon, answers,
	     answers ? "our records are stale" : "the cluster's DNS does not answer either");
}

static void probe(struct daemon *daemon)
{
	struct handback *handback = &daemon->handback;
	struct query *question = &handback->question;

	*question = (struct query){ .flags = DNS_FLAG_RD,
				    .type = DNS_SOA,
				    .class = DNS_CLASS_IN,
				    .name_length = (uint8_t)name_length(daemon->records.domain) };
	name_copy(question->name, daemon->records.domain);
	name_copy(question->name_as_sent, daemon->records.domain);
	handback->probe = forwarder_ask(daemon->peers, question, on_probed, daemon);
	if (!handback->probe)
		on_probed(daemon, NULL);
}

static void on_timer(struct timer *timer)
{
	struct daemon *daemon = container_of(timer, struct daemon, handback.timer);
	struct handback *handback = &daemon->handback;

	timer_set(daemon->timers, timer, timers_now(daemon->timers) + EVERY_MS);
	if (handback->probe) {
		forward_cancel(handback->probe);
		on_probed(daemon, NULL);
	}
	if (api_source_age_ms(daemon->records.api) > handback->after_ms)
		probe(daemon);
	else
		turn(daemon, false, "our records are current");
}

void daemon_open_handback(struct daemon *daemon)
{
	struct handback *handback = &daemon->handback;
	uint64_t seconds = daemon->config->node.stale_seconds;

	if (!daemon->records.api || !seconds || daemon->config->is_controller)
		return;
	/* Up to half as long again, or every node would turn to the DNS pods at one moment. */
	handback->after_ms = seconds * (1000 + random_below(500));
	handback->timer.fire = on_timer;
	timer_set(daemon->timers, &handback->timer, timers_now(daemon->timers) + EVERY_MS);
}

void daemon_close_handback(struct daemon *daemon)
{
	if (daemon->handback.probe)
		forward_cancel(daemon->handback.probe);
}
