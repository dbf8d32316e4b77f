#include "node/fallback.h"

#include "lib/base/log.h"
#include "lib/base/random.h"

#define ORIGIN "--stale-after"
/* After a reply. With the last, it makes silence known within two seconds. */
#define EVERY_MS 900
#define RESEND_MS 450
#define SILENCE_MS 880

static void turn(struct fallback *fallback, bool is_on, const char *why)
{
	changeset_vector changesets = { 0 };
	struct update *update;

	if (fallback->is_on == is_on)
		return;
	fallback->is_on = is_on;
	log_write(is_on ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s, so %s", why,
		  is_on ? "queries for names that wiredns lacks now go to the cluster's DNS"
			: "wiredns gives the negative answers for the cluster's names again");
	if (is_on)
		vector_push(&changesets, cluster_flag_changeset(fallback->env->cluster_domain,
								CLAIM_INCOMPLETE));
	update = update_new();
	update_replace_origin(update, ORIGIN, &changesets);
	updater_submit(fallback->env->updater, update, NULL, NULL);
}

static bool is_stale(const struct fallback *fallback)
{
	return fallback->after_ms && api_source_age_ms(fallback->cluster->api) > fallback->after_ms;
}

static bool is_watched(const struct fallback *fallback)
{
	return fallback->env->node_name && fallback->forwarding->cluster_dns.count;
}

static bool is_our_upstream(const struct fallback *fallback)
{
	return is_watched(fallback) && fallback->forwarding->to_cluster &&
	       !fallback->pods->datapath->shadow;
}

static void set_out_of_reach(struct fallback *fallback, bool is_out_of_reach)
{
	if (fallback->pods->dns_is_out_of_reach == is_out_of_reach)
		return;
	if (is_out_of_reach)
		log_warning(
			"the cluster's DNS does not answer this node, so the queries that wiredns "
			"cannot answer go straight to it, for as long as it answers the pods");
	else
		log_info(
			"%s, so the daemon handles the queries that the kernel cannot answer again",
			is_watched(fallback) ? "the cluster's DNS answers"
					     : "the cluster's DNS has no pod");
	pod_provider_set_dns_out_of_reach(fallback->pods, is_out_of_reach);
}

static void conclude(struct fallback *fallback, const struct response *response)
{
	bool answers = response && response->rcode == DNS_NOERROR &&
		       response->sections[SECTION_ANSWER].count;

	fallback->has_heard |= response != NULL;
	set_out_of_reach(fallback, !response && is_our_upstream(fallback));
	if (is_stale(fallback))
		turn(fallback, answers,
		     answers ? "the records from the API server are out of date"
			     : "the cluster's DNS does not answer either");
	fallback->concluded.call(fallback->concluded.context);
}

void fallback_cancel_checks(struct fallback *fallback)
{
	for (size_t i = 0; i < HEALTH_CHECKS_MAX; i++) {
		if (fallback->checks[i].forward)
			forward_cancel(fallback->checks[i].forward);
		fallback->checks[i].forward = NULL;
	}
	fallback->unanswered_ms = 0;
}

static void wake_in(struct fallback *fallback, uint64_t ms)
{
	timer_set(fallback->env->timers, &fallback->timer, timers_now(fallback->env->timers) + ms);
}

static void on_checked(void *context, struct response *response, bool was_up UNUSED)
{
	struct health_check *check = context;
	struct fallback *fallback = check->fallback;

	check->forward = NULL;
	if (!response)
		return;
	fallback_cancel_checks(fallback);
	wake_in(fallback, EVERY_MS);
	if (fallback->pods->path_check)
		path_check_note_answer(fallback->pods->path_check);
	conclude(fallback, response);
}

static void send_check(struct fallback *fallback)
{
	static const struct forward_handlers handlers = { .done = on_checked };
	struct health_check *check = fallback->checks;

	if (!fallback->unanswered_ms) {
		fallback->unanswered_ms = timers_now(fallback->env->timers);
		fallback->question =
			query_make(fallback->env->cluster_domain, DNS_SOA, DNS_FLAG_RD);
	}
	while (check < fallback->checks + HEALTH_CHECKS_MAX && check->forward)
		check++;
	if (check < fallback->checks + HEALTH_CHECKS_MAX)
		*check = (struct health_check){
			fallback, forwarder_ask(fallback->forwarding->cluster_forwarder,
						&fallback->question, &handlers, check)
		};
}

static void on_timer(struct timer *timer)
{
	struct fallback *fallback = container_of(timer, struct fallback, timer);
	bool is_silent = fallback->unanswered_ms &&
			 timers_now(fallback->env->timers) >= fallback->unanswered_ms + SILENCE_MS;
	bool is_needed = is_stale(fallback) || is_watched(fallback);

	wake_in(fallback, is_needed && !is_silent ? RESEND_MS : EVERY_MS);
	if (!is_stale(fallback))
		turn(fallback, false, "the records from the API server are up to date");
	if (is_silent || !is_needed)
		conclude(fallback, NULL);
	if (is_needed)
		send_check(fallback);
	else
		fallback_cancel_checks(fallback);
}

bool fallback_awaits_check(struct fallback *fallback)
{
	if (!is_our_upstream(fallback) || fallback->has_heard ||
	    fallback->pods->dns_is_out_of_reach)
		return false;
	if (!fallback->unanswered_ms)
		wake_in(fallback, 0);
	return true;
}

void fallback_start(struct fallback *fallback, unsigned stale_seconds)
{
	if (!fallback->cluster->api || fallback->env->is_controller)
		return;
	/* Up to half as long again, or every node would turn to the DNS pods at one moment. */
	fallback->after_ms = stale_seconds * (1000ULL + random_below(500));
	fallback->timer.fire = on_timer;
	wake_in(fallback, EVERY_MS);
}
