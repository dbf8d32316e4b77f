#include "core/upstream/loops.h"

#include "core/upstream/exchange.h"
#include "lib/base/log.h"
#include "lib/base/random.h"

#define PROBE_TYPE 13 /* HINFO */
#define PROBE_EVERY_MS 30000
#define LOOP_SOURCES_MAX 16

struct loop_probe {
	struct exchange exchange;
	struct timer timer;
	struct query question;
	uint8_t zone[DNS_NAME_MAX];
	bool has_looped;
};

static void on_reply(struct exchange *exchange, struct response *response,
		     const char *failure UNUSED)
{
	struct loop_probe *probe = container_of(exchange, struct loop_probe, exchange);

	if (!response || probe->has_looped || !exchange->upstream->loop_sources.count)
		return;
	vector_free(&exchange->upstream->loop_sources);
	log_info("the upstream %s no longer leads back to this daemon",
		 upstream_text(&exchange->upstream->spec).text);
}

static void on_timer(struct timer *timer)
{
	struct loop_probe probe = *container_of(timer, struct loop_probe, timer);

	loop_probe_cancel(probe.exchange.upstream);
	if (probe.exchange.upstream->loop_sources.count)
		loop_probe_start(probe.exchange.upstream, probe.zone);
}

void loop_probe_start(struct upstream *upstream, const uint8_t *zone)
{
	struct timers *timers = upstream->network->timers;
	struct loop_probe *probe;
	uint8_t name[DNS_NAME_MAX];
	char label[32];

	if (upstream->loop_probe)
		return;
	upstream->loop_probe = probe = xzalloc(sizeof(*probe));
	probe->timer.fire = on_timer;
	timer_set(timers, &probe->timer, timers_now(timers) + PROBE_EVERY_MS);
	probe->exchange = (struct exchange){ .upstream = upstream,
					     .question = &probe->question,
					     .done = on_reply };
	name_copy(probe->zone, zone);

	snprintf(label, sizeof(label), "loop-%08x%08x", random_u32(), random_u32());
	if (!name_make_child(name, label, zone))
		return;
	probe->question = query_make(name, PROBE_TYPE, DNS_FLAG_RD | DNS_FLAG_AD);
	if (exchange_start(&probe->exchange))
		log_debug("cannot probe %s", upstream_text(&upstream->spec).text);
}

void loop_probe_cancel(struct upstream *upstream)
{
	if (!upstream->loop_probe)
		return;
	exchange_cancel(&upstream->loop_probe->exchange, false);
	timer_cancel(upstream->network->timers, &upstream->loop_probe->timer);
	free(upstream->loop_probe);
	upstream->loop_probe = NULL;
}

uint64_t sender_of(uint32_t view, const struct ip *client, const struct query *query)
{
	return hash_bytes(client->bytes, sizeof(client->bytes),
			  (uint64_t)view << 32 | (uint32_t)query->udp_size << 16 |
				  (query->flags & DNS_FLAG_AD));
}

/* The name alone is compared, since a resolver on the way may ask for another type. */
bool loop_probes_match(struct list *upstreams, const struct query *question, uint32_t view,
		       const struct ip *client)
{
	if (question->name[0] != sizeof("loop-") - 1 + 16)
		return false;
	list_for_each (member, upstreams) {
		struct upstream *upstream = container_of(member, struct upstream, member);

		if (!upstream->loop_probe ||
		    !name_equal(upstream->loop_probe->question.name, question->name))
			continue;
		if (!upstream->loop_sources.count)
			log_warning("the upstream %s leads back to this daemon, from %s. Queries "
				    "that come back go to the other upstreams, if there are any. "
				    "To end the loop, change where one of the two forwards",
				    upstream_text(&upstream->spec).text, ip_text(client).text);
		if (!upstream_loops_from(upstream, sender_of(view, client, question)) &&
		    upstream->loop_sources.count < LOOP_SOURCES_MAX)
			vector_push(&upstream->loop_sources, sender_of(view, client, question));
		upstream->loop_probe->has_looped = true;
		return true;
	}
	return false;
}
