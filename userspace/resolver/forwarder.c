#include "resolver/forwarder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/list.h"

/* After this long the next upstream is asked as well. A late reply still counts. */
#define PATIENCE_MS 400
/* Under the five seconds that glibc and musl wait, so that they hear of the failure. */
#define DEADLINE_MS 4000
/* How long an upstream that let another answer first stays at the back. */
#define PENALTY_MS 10000
#define RESOLV_CONF_MAX 65536

struct upstream {
	union endpoint address;
	uint64_t shunned_until_ms;
};

struct forwarder {
	struct event_base *loop;
	struct upstream upstreams[UPSTREAMS_MAX];
	size_t upstream_count, in_flight, max_in_flight;
	struct list forwards;
};

struct attempt {
	struct forward *forward;
	struct upstream *upstream;
	struct exchange *exchange; /* NULL before it starts and after it fails */
	bool unreachable;
};

struct forward {
	struct list link;
	struct forwarder *forwarder;
	struct query question;
	exchange_fn *done;
	void *context;
	struct event *timer;
	uint64_t deadline_ms;
	struct attempt attempts[UPSTREAMS_MAX];
	size_t count, started, waiting, resent;
};

static void finish(struct forward *forward, const struct response *response)
{
	for (size_t i = 0; i < forward->started; i++)
		exchange_free(forward->attempts[i].exchange);
	list_remove(&forward->link);
	forward->forwarder->in_flight--;
	forward->done(forward->context, response);
	event_free(forward->timer);
	free(forward);
}

static void on_reply(void *context, const struct response *response);

/* Returns false if no upstream is left to ask. */
static bool ask_next(struct forward *forward)
{
	while (forward->started < forward->count) {
		struct attempt *attempt = &forward->attempts[forward->started++];

		attempt->exchange =
			exchange_start(forward->forwarder->loop, &attempt->upstream->address,
				       &forward->question, on_reply, attempt);
		if (attempt->exchange) {
			forward->waiting++;
			evtimer_add(forward->timer, AFTER_MS(PATIENCE_MS));
			return true;
		}
	}
	return false;
}

static bool is_answer(const struct response *response)
{
	return response && (response->rcode == DNS_NOERROR || response->rcode == DNS_NXDOMAIN ||
			    response->rcode == DNS_YXDOMAIN);
}

static void on_reply(void *context, const struct response *response)
{
	struct attempt *attempt = context;
	struct forward *forward = attempt->forward;

	if (is_answer(response)) {
		/* An error reply may be about this one name, so it costs its sender nothing. */
		for (struct attempt *earlier = forward->attempts; earlier < attempt; earlier++) {
			if (earlier->exchange || earlier->unreachable)
				earlier->upstream->shunned_until_ms = clock_now_ms() + PENALTY_MS;
		}
		finish(forward, response);
		return;
	}
	exchange_free(attempt->exchange);
	attempt->exchange = NULL;
	attempt->unreachable = !response;
	forward->waiting--;
	if (!ask_next(forward) && !forward->waiting)
		finish(forward, response);
}

static void on_silence(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct forward *forward = context;
	uint64_t now = clock_now_ms(), wait;

	if (now >= forward->deadline_ms) {
		finish(forward, NULL);
		return;
	}
	if (ask_next(forward))
		return;
	for (size_t i = 0; i < forward->started; i++) {
		if (forward->attempts[i].exchange)
			exchange_resend(forward->attempts[i].exchange);
	}
	wait = (uint64_t)PATIENCE_MS << ++forward->resent;
	if (wait > forward->deadline_ms - now)
		wait = forward->deadline_ms - now + 10; /* the loop's clock is coarser than ours */
	evtimer_add(forward->timer, AFTER_MS(wait));
}

static void choose_order(struct forward *forward, uint64_t now)
{
	struct forwarder *forwarder = forward->forwarder;
	struct attempt *attempt = forward->attempts;

	forward->count = forwarder->upstream_count;
	for (int shunned = 0; shunned <= 1; shunned++) {
		for (size_t i = 0; i < forwarder->upstream_count; i++) {
			if ((forwarder->upstreams[i].shunned_until_ms > now) == shunned)
				*attempt++ =
					(struct attempt){ .forward = forward,
							  .upstream = &forwarder->upstreams[i] };
		}
	}
}

bool forwarder_ask(struct forwarder *forwarder, const struct query *question, exchange_fn *done,
		   void *context)
{
	uint64_t now = clock_now_ms();
	struct forward *forward;

	if (forwarder->in_flight >= forwarder->max_in_flight)
		return false;
	forward = xzalloc(sizeof(*forward));
	forward->forwarder = forwarder;
	forward->question = *question;
	forward->done = done;
	forward->context = context;
	forward->deadline_ms = now + DEADLINE_MS;
	forward->timer = must(evtimer_new(forwarder->loop, on_silence, forward));
	choose_order(forward, now);
	if (!ask_next(forward)) {
		event_free(forward->timer);
		free(forward);
		return false;
	}
	list_append(&forwarder->forwards, &forward->link);
	forwarder->in_flight++;
	return true;
}

struct forwarder *forwarder_new(struct event_base *loop, const endpoint_vector *upstreams,
				size_t max_in_flight)
{
	struct forwarder *forwarder = xzalloc(sizeof(*forwarder));

	forwarder->loop = loop;
	forwarder->max_in_flight = max_in_flight;
	list_init(&forwarder->forwards);
	forwarder_set_upstreams(forwarder, upstreams);
	return forwarder;
}

void forwarder_set_upstreams(struct forwarder *forwarder, const endpoint_vector *upstreams)
{
	forwarder->upstream_count = 0;
	for (size_t i = 0; i < upstreams->count && i < UPSTREAMS_MAX; i++)
		forwarder->upstreams[forwarder->upstream_count++] =
			(struct upstream){ .address = upstreams->items[i] };
}

bool forwarder_has_upstreams(const struct forwarder *forwarder)
{
	return forwarder && forwarder->upstream_count;
}

bool forwarder_has_upstream_at(const struct forwarder *forwarder, const struct ip *ip)
{
	for (size_t i = 0; i < forwarder->upstream_count; i++) {
		struct ip address = endpoint_ip(&forwarder->upstreams[i].address);

		if (ip_equal(&address, ip))
			return true;
	}
	return false;
}

void forwarder_free(struct forwarder *forwarder)
{
	if (!forwarder)
		return;
	forwarder->max_in_flight = 0;
	list_for_each (link, &forwarder->forwards)
		finish(container_of(link, struct forward, link), NULL);
	free(forwarder);
}

int upstreams_from_resolv_conf(const char *path, endpoint_vector *upstreams, struct error *error)
{
	byte_vector text = { 0 };
	int err = file_read(path, RESOLV_CONF_MAX, &text, error);
	char *lines, *words;

	vector_push(&text, 0);
	for (char *line = strtok_r((char *)text.items, "\n", &lines); line && !err;
	     line = strtok_r(NULL, "\n", &lines)) {
		const char *keyword = strtok_r(line, " \t", &words);
		const char *value = strtok_r(NULL, " \t\r#;", &words);
		union endpoint upstream;

		/* As in the C library, a line that makes no sense is skipped. */
		if (keyword && value && !strcmp(keyword, "nameserver") &&
		    !endpoint_parse(value, DNS_PORT, &upstream, error))
			vector_push(upstreams, upstream);
	}
	vector_free(&text);
	return err;
}
