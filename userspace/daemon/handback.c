/*
 * Two things that are handed back while the daemon is well, each by a probe of the cluster's DNS.
 *
 * Once our records have long been stale, that server may know names that we would deny. The zone is
 * then marked incomplete, as before the first sync, for as long as it answers.
 *
 * And a node may have no way to the DNS pods though its pods have, so outside names pass through
 * until we have heard from one. Later silence is an outage, in which our cache is the better bet.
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

static bool is_stale(const struct daemon *daemon)
{
	return daemon->handback.after_ms &&
	       api_source_age_ms(daemon->records.api) > daemon->handback.after_ms;
}

static bool needs_proof(const struct daemon *daemon)
{
	return daemon->node_watch && daemon->config->forwarding.to_cluster && !daemon->shadow &&
	       daemon->cluster_dns.count && !daemon->handback.has_heard;
}

static void note_reach(struct daemon *daemon, bool has_heard)
{
	struct handback *handback = &daemon->handback;

	if (handback->is_out_of_reach == has_heard)
		log_write(has_heard ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "%s",
			  has_heard
				  ? "the cluster's DNS answers, so outside names are served"
				  : "the cluster's DNS does not answer this node, so outside names "
				    "pass through until it does");
	handback->has_heard = has_heard;
	handback->is_out_of_reach = !has_heard;
	datapath_host_changed(daemon->datapath);
}

static void on_probed(void *context, struct response *response)
{
	struct daemon *daemon = context;
	bool answers = response && response->rcode == DNS_NOERROR &&
		       response->sections[SECTION_ANSWER].count;

	daemon->handback.probe = NULL;
	if (needs_proof(daemon))
		note_reach(daemon, response);
	if (is_stale(daemon))
		turn(daemon, answers,
		     answers ? "our records are stale"
			     : "the cluster's DNS does not answer either");
	daemon_start_datapath(daemon);
}

static void probe(struct daemon *daemon)
{
	struct handback *handback = &daemon->handback;

	handback->question = query_make(daemon->records.domain, DNS_SOA, DNS_FLAG_RD);
	handback->probe = forwarder_ask(daemon->peers, &handback->question, on_probed, daemon);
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
	if (!is_stale(daemon))
		turn(daemon, false, "our records are current");
	if (is_stale(daemon) || needs_proof(daemon))
		probe(daemon);
	daemon_start_datapath(daemon); /* the server that it waited for may have gone */
}

bool daemon_awaits_probe(struct daemon *daemon)
{
	struct handback *handback = &daemon->handback;

	if (!needs_proof(daemon) || handback->is_out_of_reach)
		return false;
	if (!handback->probe)
		timer_set(daemon->timers, &handback->timer, timers_now(daemon->timers));
	return true;
}

void daemon_open_handback(struct daemon *daemon)
{
	struct handback *handback = &daemon->handback;
	uint64_t seconds = daemon->config->node.stale_seconds;

	if (!daemon->records.api || daemon->config->is_controller)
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
