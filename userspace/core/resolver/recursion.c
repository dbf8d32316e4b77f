#include "core/resolver/recursion.h"

#include "core/resolver/answering.h"
#include "core/resolver/chain.h"
#include "core/upstream/loops.h"
#include "lib/base/slice.h"

#define DEFERRED_MAX 8192
#define DEFERRED_POLL_MS 2

static size_t resolve(struct recursion *recursion, const struct task *task, struct relay *relay,
		      const uint8_t *name, uint8_t *out);

static size_t defer(struct recursion *recursion, const struct task *task, uint8_t *out)
{
	if (recursion->deferred_count == DEFERRED_MAX || recursion->fetcher.is_stopping)
		return task_fail(task, DNS_SERVFAIL, EDE_NOT_READY, "the zone is being updated",
				 out);
	if (!recursion->deferred_count++)
		evtimer_add(recursion->deferred_timer, AFTER_MS(DEFERRED_POLL_MS));
	list_append(&recursion->deferred, &pending_new(task)->waiter.member);
	return RESOLVE_LATER;
}

static void on_deferred_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct recursion *recursion = context;
	struct slice slice = slice_start(SLICE_MS);

	list_for_each (member, &recursion->deferred) {
		struct pending *pending = container_of(member, struct pending, waiter.member);
		const struct task *task = &pending->task;

		if (recursion->options.store->half_updated || slice_is_over(&slice)) {
			evtimer_add(recursion->deferred_timer, AFTER_MS(DEFERRED_POLL_MS));
			return;
		}
		list_remove(member);
		recursion->deferred_count--;
		pending_reply(pending,
			      recursion_resolve(recursion, task, task->responder->late_reply));
	}
}

static size_t use_fetched(struct recursion *recursion, const struct task *task, struct relay *relay,
			  const struct fetched *fetched, uint8_t *out)
{
	struct question question =
		question_in(&recursion->options, task->view, NULL, task->query.type);
	struct fetched trimmed = *fetched;
	uint8_t target[DNS_NAME_MAX];
	struct response response;
	size_t count = chain_find_exit(&recursion->options, &question, fetched->response, target);

	if (count && relay->restarts == RESTARTS_MAX)
		return task_fail(task, DNS_SERVFAIL, EDE_OTHER,
				 "the CNAME chain loops, or is too long", out);
	if (count) {
		relay_restart(relay, fetched, count);
		return resolve(recursion, task, relay, target, out);
	}
	if (fetched->response && additional_is_ours(&question, fetched->response)) {
		response = *fetched->response;
		response.sections[SECTION_ADDITIONAL].count = 0;
		trimmed.response = &response;
	}
	return write_fetched(task, relay, &trimmed, out);
}

static void on_fetched(struct waiter *waiter, const struct fetched *fetched)
{
	struct pending *pending = container_of(waiter, struct pending, waiter);
	const struct task *task = &pending->task;

	pending_reply(pending, use_fetched(pending->recursion, task, &pending->relay, fetched,
					   task->responder->late_reply));
}

static size_t ask(struct recursion *recursion, const struct task *task, struct fetch *fetch,
		  struct relay *relay, uint8_t *out)
{
	struct pending *pending = pending_new(task);
	struct fetched fetched;

	/* With no RD an upstream may tell only what it happens to have. */
	fetch->is_uncached |= !(task->query.flags & DNS_FLAG_RD);
	pending->waiter.done = on_fetched;
	if (!fetcher_ask(&recursion->fetcher, fetch, &pending->waiter, &fetched)) {
		pending_free(pending);
		return use_fetched(recursion, task, relay, &fetched, out);
	}
	task->responder->stats.forwarded++;
	task->responder->stats.forwarded_to_cluster_dns += relay->is_from_cluster_dns;
	pending->recursion = recursion;
	pending->relay = *relay;
	*relay = (struct relay){ 0 };
	return RESOLVE_LATER;
}

static size_t forward(struct recursion *recursion, const struct task *task, struct relay *relay,
		      const struct answer *answer, uint8_t *out)
{
	const struct resolver_options *options = &recursion->options;
	const struct special_zone *special = special_zone_for(options, answer);
	struct fetch fetch = plan_fetch(options, task, answer);
	struct special_response own;
	struct fetched fetched;

	relay_start(relay, answer, fetch.forwarder == options->cluster_dns);
	if (special) {
		special_respond(special, answer->forward_name, task->query.type, &own);
		relay->rejects_negative = false;
		return write_fetched(task, relay,
				     &(struct fetched){ .response = &own.response, .ttl = -1 },
				     out);
	}
	if (fetcher_from_cache(&recursion->fetcher, &fetch, &fetched))
		return use_fetched(recursion, task, relay, &fetched, out);
	return ask(recursion, task, &fetch, relay, out);
}

/* What only the cluster's DNS knows is our own data, and so needs no recursion. */
static bool may_forward(const struct task *task, const struct answer *answer, bool has_aliases)
{
	if (answer->target == TO_CLUSTER_DNS)
		return !task->is_from_cluster_dns;
	return task->access == ACCESS_RECURSION &&
	       (!has_aliases || (task->query.flags & DNS_FLAG_RD));
}

static bool is_loop_probe(const struct resolver_options *options, const struct task *task)
{
	struct forwarder *all[] = { options->forwarder, options->cluster_dns, options->direct };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i] &&
		    loop_probes_match(&all[i]->upstreams, &task->query, task->view, &task->client))
			return true;
	}
	return false;
}

/* The relay has the aliases that led to the name, if any. */
static size_t resolve(struct recursion *recursion, const struct task *task, struct relay *relay,
		      const uint8_t *name, uint8_t *out)
{
	const struct resolver_options *options = &recursion->options;
	struct question question = question_in(options, task->view, name, task->query.type);
	struct answer answer;
	bool has_aliases;

	question.skips_rules = options->store->rules && client_is_cluster_dns(options, task);
	store_answer(&question, &answer);
	has_aliases = answer.step_count || relay->aliases.count;
	if (options->store->half_updated && answer.is_negative && !answer.blocked)
		return defer(recursion, task, out);
	if (recursion->demand.asked && !task->is_stream && !relay->restarts &&
	    answer_is_worth_publishing(&answer))
		recursion->demand.asked(recursion->demand.context, task);
	if (!answer.forward_name)
		return write_own_answer(task, relay, &question, &answer, out);
	if (is_loop_probe(options, task))
		return task_reject(task, DNS_REFUSED, out);
	if (answer.incomplete && answer.view != VIEW_HOST)
		return task_fail(task, DNS_SERVFAIL, EDE_NOT_READY,
				 "the zone has not been read yet", out);
	if (may_forward(task, &answer, has_aliases))
		return forward(recursion, task, relay, &answer, out);
	return has_aliases ? write_own_answer(task, relay, &question, &answer, out)
			   : task_fail(task, DNS_REFUSED, EDE_NOT_AUTHORITATIVE, NULL, out);
}

size_t recursion_resolve(struct recursion *recursion, const struct task *task, uint8_t *out)
{
	struct relay relay = { 0 };
	size_t size = resolve(recursion, task, &relay, task->query.name, out);

	relay_free(&relay);
	return size;
}

static void plan_refresh(struct fetcher *fetcher, struct fetch *fetch)
{
	struct recursion *recursion = container_of(fetcher, struct recursion, fetcher);
	struct answer *answer = &recursion->refreshed;

	store_answer(&(struct question){ .store = recursion->options.store,
					 .view = fetch->key.view,
					 .name = fetch->key.name,
					 .type = fetch->key.type },
		     answer);
	if (answer_is_cacheable(answer) && !answer->step_count)
		choose_servers(&recursion->options, answer, fetch);
}

static bool is_final(void *fetcher, const struct question *question,
		     const struct response *response)
{
	const struct recursion *recursion = container_of(fetcher, struct recursion, fetcher);
	uint8_t target[DNS_NAME_MAX];

	return !chain_find_exit(&recursion->options, question, response, target) &&
	       !additional_is_ours(question, response);
}

void recursion_start(struct recursion *recursion, const struct resolver_options *options)
{
	recursion->options = *options;
	recursion->deferred_timer =
		must(evtimer_new(timers_loop(options->timers), on_deferred_timer, recursion));
	list_init(&recursion->deferred);
	recursion->fetcher.cache = options->cache;
	recursion->fetcher.timers = options->timers;
	recursion->fetcher.plan_refresh = plan_refresh;
	recursion->fetcher.rate.per_second = options->upstream_rate;
	fetcher_start(&recursion->fetcher);
	options->cache->is_final = is_final;
}

void recursion_stop(struct recursion *recursion)
{
	fetcher_stop(&recursion->fetcher);
	list_for_each (member, &recursion->deferred)
		pending_reply(container_of(member, struct pending, waiter.member), 0);
	event_free(recursion->deferred_timer);
}
