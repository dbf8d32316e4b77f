#include "core/upstream/forward.h"

#include <sys/param.h>

#include "core/upstream/health.h"
#include "core/upstream/loops.h"
#include "core/upstream/next_servers.h"
#include "core/upstream/upstream_set.h"
#include "lib/base/clock.h"

/* After this long an upstream is probed, and the next may be asked. A late reply still counts. */
#define TIMEOUT_MS 400
/* From then on it is looked at this often, since its probe may have ended. */
#define CHECK_EVERY_MS 200
/* For an upstream that leads back here to answer by itself. */
#define LOOP_WAIT_MS 20
/* Before a question is sent again, to a server whose pace we do not know or that is slow. */
#define RESEND_MAX_MS 1200
/* For a ranked upstream that is up, before another is asked as well. */
#define LIVE_TIMEOUT_MS 3000
/* Under the five seconds that glibc and musl wait, so that they hear of the failure. */
#define DEADLINE_MS 4000
/* For a negative answer that an earlier upstream might not have given. */
#define FALLBACK_NEGATIVE_TTL 5

struct attempt {
	struct exchange exchange;
	struct forward *forward;
	uint64_t sent_ms, sent_ns;
	uint64_t replies_at_start, replies_at_repeat; /* the upstream's */
	unsigned resent;
};

struct forward {
	struct timer timer;
	struct timers *timers;
	const struct forward_handlers *handlers;
	void *context;
	const uint8_t *zone;
	enum upstream_relation relation;
	const struct upstream *first_choice;
	uint64_t started_ms;
	size_t count, started, errors;
	bool was_repeated, asks_no_more;
	struct response *fallback; /* a truncated answer, or else the last error reply */
	struct attempt attempts[];
};

#define for_each_under_way(item, forward) \
	for (struct attempt * (item) = (forward)->attempts; \
	     (item) < (forward)->attempts + (forward)->started; (item)++) \
		if (exchange_is_under_way(&(item)->exchange))

static bool has_timed_out(const struct attempt *attempt)
{
	return exchange_is_under_way(&attempt->exchange) &&
	       timers_now(attempt->forward->timers) >= attempt->sent_ms + TIMEOUT_MS;
}

static bool has_replied_since(const struct attempt *attempt)
{
	const struct upstream *upstream = attempt->exchange.upstream;

	return upstream->replies != attempt->replies_at_start && !upstream->is_down;
}

static void note_failure(const struct attempt *attempt, const char *why)
{
	const struct forward *forward = attempt->forward;

	upstream_note_failure(attempt->exchange.upstream, why);
	if (forward->handlers->failed)
		forward->handlers->failed(forward->context, attempt->exchange.upstream, why);
}

static void note_silence(const struct attempt *attempt)
{
	if (has_replied_since(attempt))
		next_server_note_reply(attempt->exchange.upstream);
	else if (has_timed_out(attempt))
		next_server_note_failure(attempt->exchange.upstream, "it does not reply", true);
}

static bool goes_last(const struct forward *forward, const struct upstream *upstream)
{
	return upstream->is_down || (!forward->zone && next_server_goes_last(upstream));
}

static void end_attempts(struct forward *forward)
{
	timer_cancel(forward->timers, &forward->timer);
	for (size_t i = 0; i < forward->count; i++) {
		struct attempt *attempt = &forward->attempts[i];

		if (has_timed_out(attempt))
			note_failure(attempt, "it did not reply in time");
		if (!forward->zone && i < forward->started)
			note_silence(attempt);
		exchange_cancel(&attempt->exchange, has_timed_out(attempt));
		upstream_release(attempt->exchange.upstream);
	}
}

void forward_cancel(struct forward *forward)
{
	end_attempts(forward);
	free(forward->fallback);
	free(forward);
}

static void finish(struct forward *forward, struct response *response)
{
	bool was_up = false;

	for (size_t i = 0; i < forward->started; i++)
		was_up |= has_replied_since(&forward->attempts[i]);
	end_attempts(forward);
	forward->handlers->done(forward->context, response, was_up);
	free(forward->fallback);
	free(forward);
}

static void probe(const struct forward *forward, struct upstream *upstream)
{
	if (forward->zone)
		health_probe_start(upstream);
}

static void note_unreached(const struct attempt *attempt, const char *why)
{
	struct upstream *upstream = attempt->exchange.upstream;

	note_failure(attempt, why);
	probe(attempt->forward, upstream);
	/* Our own lack of sockets says nothing of the server. */
	if (!attempt->forward->zone && upstream->network->sockets < upstream->network->sockets_max)
		next_server_note_failure(upstream, why, false);
}

/* A ranked upstream is waited for unless it is down. Of others, two that are up are enough. */
static bool is_waiting_for_enough(struct forward *forward)
{
	size_t live = 0;

	for_each_under_way (attempt, forward) {
		if (!has_timed_out(attempt))
			return true;
		live += forward->zone ? !attempt->exchange.upstream->is_down
				      : has_replied_since(attempt);
	}
	if (forward->relation != UPSTREAMS_RANKED)
		return live >= 2;
	return live && timers_now(forward->timers) < forward->started_ms + LIVE_TIMEOUT_MS;
}

static void ask_next(struct forward *forward)
{
	while (forward->started < forward->count && !forward->asks_no_more) {
		struct attempt *attempt = &forward->attempts[forward->started++];
		struct upstream *upstream = attempt->exchange.upstream;
		const char *failure;

		attempt->sent_ns = clock_now_ns();
		failure = exchange_start(&attempt->exchange);
		upstream->queries++;
		attempt->replies_at_start = attempt->replies_at_repeat = upstream->replies;
		if (!failure) {
			attempt->sent_ms = timers_now(forward->timers);
			timer_set(forward->timers, &forward->timer,
				  MIN(attempt->sent_ms + TIMEOUT_MS,
				      forward->started_ms + DEADLINE_MS));
			return;
		}
		note_unreached(attempt, failure);
	}
}

static bool is_under_way(struct forward *forward)
{
	for_each_under_way (attempt, forward)
		return true;
	return false;
}

/* Whether an earlier upstream has the name, or is up and may yet say so. */
static bool is_outranked(struct forward *forward, const struct attempt *later)
{
	if (response_is_answer(forward->fallback))
		return true;
	for_each_under_way (attempt, forward) {
		if (attempt < later && !attempt->exchange.upstream->is_down)
			return forward->relation == UPSTREAMS_RANKED;
	}
	return false;
}

/* Returns false if it is not the one to give. */
static bool accept_answer(struct attempt *attempt, struct response *response)
{
	struct forward *forward = attempt->forward;

	upstream_note_answer(attempt->exchange.upstream,
			     (clock_now_ns() - attempt->sent_ns) / 1000);
	if (!response_is_negative(response, attempt->exchange.question->type))
		return true;
	if (forward->relation == UPSTREAMS_RANKED &&
	    attempt->exchange.upstream != forward->first_choice) {
		vector_for_each (record, &response->sections[SECTION_AUTHORITY])
			record->ttl = MIN(record->ttl, FALLBACK_NEGATIVE_TTL);
	}
	return !is_outranked(forward, attempt);
}

/* A replica's SERVFAIL may come of its own node's trouble, so one other is asked. */
static bool is_final_error(struct forward *forward, const struct response *response)
{
	return forward->relation == UPSTREAMS_REPLICAS && !response_is_answer(response) &&
	       (response->rcode != DNS_SERVFAIL || forward->errors++);
}

static void on_reply(struct exchange *exchange, struct response *response, const char *failure)
{
	struct attempt *attempt = container_of(exchange, struct attempt, exchange);
	struct forward *forward = attempt->forward;

	if (response) {
		response->sender = exchange->upstream->spec.address;
		histogram_observe(&exchange->upstream->durations,
				  clock_now_ns() - attempt->sent_ns);
	}
	if (!response) {
		note_unreached(attempt, failure);
	} else if (!response_is_answer(response) || (response->flags & DNS_FLAG_TC)) {
		note_failure(attempt,
			     response_is_answer(response)
				     ? "its reply is truncated, and TCP does not give the rest"
				     : rcode_text(response->rcode));
		if (!response_is_answer(forward->fallback)) {
			free(forward->fallback);
			forward->fallback = response_copy(response);
		}
		if (is_final_error(forward, response))
			forward->asks_no_more = true;
	} else if (accept_answer(attempt, response)) {
		finish(forward, response);
		return;
	}
	if (!is_waiting_for_enough(forward))
		ask_next(forward);
	if (!is_under_way(forward))
		finish(forward, forward->fallback);
}

static uint64_t resend_due_ms(const struct attempt *attempt)
{
	uint64_t round_trip_us = attempt->exchange.upstream->round_trip_us;
	uint64_t wait = round_trip_us ? TIMEOUT_MS + 4 * round_trip_us / 1000 : RESEND_MAX_MS;

	return attempt->sent_ms + MIN(wait, RESEND_MAX_MS) * ((2ULL << attempt->resent) - 1);
}

static void check_attempt(struct forward *forward, struct attempt *attempt)
{
	struct upstream *upstream = attempt->exchange.upstream;
	uint64_t now = timers_now(forward->timers);

	/* It has replied to a later question, so it is not simply behind. */
	if (forward->was_repeated && upstream->loop_sources.count &&
	    upstream->replies != attempt->replies_at_repeat && forward->handlers->looped)
		forward->handlers->looped(forward->context, upstream);
	if (!has_timed_out(attempt))
		return;
	if (now >= upstream->replied_ms + TIMEOUT_MS)
		probe(forward, upstream);
	if (forward->was_repeated && forward->zone)
		loop_probe_start(upstream, forward->zone);
	if (now >= resend_due_ms(attempt)) {
		attempt->resent++;
		exchange_resend(&attempt->exchange);
	}
}

static void on_timer(struct timer *timer)
{
	struct forward *forward = container_of(timer, struct forward, timer);
	uint64_t now = timers_now(forward->timers), deadline = forward->started_ms + DEADLINE_MS;

	if (now >= deadline) {
		finish(forward, forward->fallback);
		return;
	}
	timer_set(forward->timers, timer, MIN(now + CHECK_EVERY_MS, deadline));
	for_each_under_way (attempt, forward)
		check_attempt(forward, attempt);
	if (!is_waiting_for_enough(forward))
		ask_next(forward);
	/* Last, since it may end the forward. */
	for_each_under_way (attempt, forward) {
		if (exchange_leave_silent_stream(&attempt->exchange))
			return;
	}
}

void forward_note_repeat(struct forward *forward, uint64_t sender)
{
	uint64_t due = timers_now(forward->timers) + LOOP_WAIT_MS;

	for_each_under_way (attempt, forward) {
		struct upstream *upstream = attempt->exchange.upstream;

		if (!forward->was_repeated)
			attempt->replies_at_repeat = upstream->replies;
		if (!upstream_loops_from(upstream, sender))
			continue;
		probe(forward, upstream);
		timer_set(forward->timers, &forward->timer, MIN(due, forward->timer.due_ms));
	}
	forward->was_repeated = true;
}

struct forward *forward_start(const struct forward_plan *plan, const struct query *question,
			      const struct forward_handlers *handlers, void *context)
{
	struct forward *forward;

	if (!plan->count)
		return NULL;
	forward = xzalloc(sizeof(*forward) + plan->count * sizeof(struct attempt));
	forward->timer.fire = on_timer;
	forward->timers = plan->upstreams[0]->network->timers;
	forward->handlers = handlers;
	forward->context = context;
	forward->zone = plan->zone;
	forward->relation = plan->relation;
	forward->first_choice = plan->upstreams[0];
	forward->started_ms = timers_now(forward->timers);
	for (size_t i = 0; i < 2 * plan->count; i++) {
		struct upstream *upstream = plan->upstreams[i % plan->count];

		if (goes_last(forward, upstream) != (i >= plan->count))
			continue;
		upstream->references++;
		forward->attempts[forward->count++] =
			(struct attempt){ .exchange = { .upstream = upstream,
							.question = question,
							.done = on_reply },
					  .forward = forward };
	}
	ask_next(forward);
	for (size_t i = forward->started; i < forward->count; i++)
		health_probe_add(forward->attempts[i].exchange.upstream, question);
	if (is_under_way(forward))
		return forward;
	forward_cancel(forward);
	return NULL;
}
