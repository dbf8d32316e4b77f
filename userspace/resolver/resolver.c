#include "resolver/resolver.h"

#include "base/clock.h"
#include "base/random.h"
#include "resolver/relay.h"

#define TURNS 1024
#define PARKED_MAX 8192
#define PARKED_POLL_MS 2

struct resolver {
	struct resolver_options options;
	struct resolver_stats stats;
	size_t pending_count, parked_count;
	struct list parked; /* denials that wait for the store's update to end */
	struct event *parked_timer;
	uint16_t turns[TURNS];
	uint8_t late_reply[DNS_MESSAGE_MAX];
};

/* A query that passed the checks, and how to reply to it. */
struct task {
	struct resolver *resolver;
	struct query query;
	uint32_t view;
	struct ip client;
	enum access access;
	size_t limit;
	reply_fn *reply;
	const void *route;
	size_t route_size;
};

/* A task that outlives its request. */
struct pending {
	struct list link;
	struct task task;
	struct relay relay;
	max_align_t route[];
};

static size_t finish(const struct task *task, struct writer *writer, unsigned flags, unsigned rcode)
{
	struct resolver_stats *stats = &task->resolver->stats;

	stats->answered++;
	stats->truncated += (flags & DNS_FLAG_TC) != 0;
	flags |= DNS_FLAG_QR | (task->query.flags & (DNS_OPCODE_MASK | DNS_FLAG_RD | DNS_FLAG_CD));
	return writer_finish(writer, flags | (task->access == ACCESS_RECURSION ? DNS_FLAG_RA : 0),
			     rcode);
}

static size_t reject(const struct task *task, unsigned rcode, uint8_t *out)
{
	struct resolver_stats *stats = &task->resolver->stats;
	struct writer writer;

	stats->refused += rcode == DNS_REFUSED;
	stats->malformed += rcode == DNS_FORMERR;
	writer_start(&writer, &task->query, out, task->limit);
	return finish(task, &writer, 0, rcode);
}

static struct pending *pending_new(const struct task *task)
{
	struct pending *pending = xzalloc(sizeof(*pending) + task->route_size);

	pending->task = *task;
	pending->task.route = memcpy(pending->route, task->route, task->route_size);
	task->resolver->pending_count++;
	return pending;
}

static void pending_free(struct pending *pending)
{
	pending->task.resolver->pending_count--;
	relay_free(&pending->relay);
	free(pending);
}

static void pending_reply(struct pending *pending, size_t size)
{
	if (size != RESOLVE_LATER)
		pending->task.reply(pending->route, pending->task.resolver->late_reply, size);
	pending_free(pending);
}

static size_t fail_forward(const struct task *task, uint8_t *out)
{
	task->resolver->stats.forward_failed++;
	return reject(task, DNS_SERVFAIL, out);
}

static void on_forwarded(void *context, const struct response *response)
{
	struct pending *pending = context;
	const struct task *task = &pending->task;
	uint8_t *out = task->resolver->late_reply;
	struct writer writer;
	unsigned flags;

	if (!response || !relay_accepts(&pending->relay, response)) {
		pending_reply(pending, fail_forward(task, out));
		return;
	}
	writer_start(&writer, &task->query, out, task->limit);
	flags = relay_write(&pending->relay, &writer, response);
	pending_reply(pending, finish(task, &writer, flags, response->rcode));
}

/* What only a peer knows is our own data, and so needs no recursion. */
static bool may_forward(const struct task *task, const struct answer *answer)
{
	return answer->source == FROM_PEER ||
	       (task->access == ACCESS_RECURSION &&
		(!answer->step_count || (task->query.flags & DNS_FLAG_RD)));
}

static bool goes_to_peers(const struct task *task, const struct answer *answer)
{
	const struct forwarder *peers = task->resolver->options.peers;

	if (answer->source != FROM_PEER_OR_UPSTREAM)
		return answer->source == FROM_PEER;
	/* We may be the peer's own upstream. */
	return forwarder_has_upstreams(peers) &&
	       (ip_is_loopback(&task->client) || !forwarder_has_upstream_at(peers, &task->client));
}

static size_t forward(const struct task *task, const struct answer *answer, uint8_t *out)
{
	struct resolver *resolver = task->resolver;
	bool to_peers = goes_to_peers(task, answer);
	struct forwarder *forwarder =
		to_peers ? resolver->options.peers : resolver->options.forwarder;
	struct pending *pending = pending_new(task);
	struct query question;

	relay_start(&pending->relay, &task->query, answer, to_peers, &question);
	if (!forwarder || !forwarder_ask(forwarder, &question, on_forwarded, pending)) {
		pending_free(pending);
		return fail_forward(task, out);
	}
	resolver->stats.forwarded++;
	resolver->stats.forwarded_to_peers += to_peers;
	return RESOLVE_LATER;
}

static size_t park(const struct task *task, uint8_t *out)
{
	struct resolver *resolver = task->resolver;

	if (resolver->parked_count == PARKED_MAX)
		return reject(task, DNS_SERVFAIL, out);
	if (!resolver->parked_count++)
		evtimer_add(resolver->parked_timer, AFTER_MS(PARKED_POLL_MS));
	list_append(&resolver->parked, &pending_new(task)->link);
	return RESOLVE_LATER;
}

static unsigned choose_rotation(struct resolver *resolver, const struct query *query,
				const struct answer *answer)
{
	if (!answer->last || !answer->step_count || resolver->options.order == ORDER_FIXED ||
	    answer->steps[answer->step_count - 1].rrset->count < 2)
		return 0;
	if (resolver->options.order == ORDER_RANDOM)
		return random_u32(); /* so that a truncated set is a fair sample too */
	return resolver->turns[hash_bytes(query->name, query->name_length, query->type) % TURNS]++;
}

static size_t resolve(const struct task *task, uint8_t *out)
{
	struct resolver *resolver = task->resolver;
	const struct query *query = &task->query;
	struct question question = { .store = resolver->options.store,
				     .view = task->view,
				     .name = query->name,
				     .type = query->type,
				     .has_no_peer =
					     !forwarder_has_upstreams(resolver->options.peers) };
	struct rendering rendering = { .shuffle = resolver->options.order == ORDER_RANDOM };
	struct answer answer;
	struct writer writer;

	store_answer(&question, &answer);
	if (question.store->half_updated && answer.is_negative)
		return park(task, out);
	if (answer.foreign && may_forward(task, &answer))
		return forward(task, &answer, out);
	if (answer.foreign && !answer.step_count)
		return reject(task, DNS_REFUSED, out);

	rendering.rotation = choose_rotation(resolver, query, &answer);
	writer_start(&writer, query, out, task->limit);
	render_answer(&writer, &question, &answer, &rendering);
	return finish(task, &writer,
		      (answer.authoritative ? DNS_FLAG_AA : 0) |
			      (rendering.truncated ? DNS_FLAG_TC : 0),
		      answer.rcode);
}

static void on_parked_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct resolver *resolver = context;

	if (resolver->options.store->half_updated) {
		evtimer_add(resolver->parked_timer, AFTER_MS(PARKED_POLL_MS));
		return;
	}
	list_for_each (link, &resolver->parked) {
		struct pending *pending = container_of(link, struct pending, link);

		list_remove(link);
		resolver->parked_count--;
		pending_reply(pending, resolve(&pending->task, resolver->late_reply));
	}
}

static size_t reply_limit(const struct request *request, const struct query *query)
{
	if (request->is_stream)
		return DNS_MESSAGE_MAX;
	if (!request->datagram_max || request->datagram_max > query->udp_size)
		return query->udp_size;
	return request->datagram_max > DNS_PLAIN_UDP_MAX ? request->datagram_max
							 : DNS_PLAIN_UDP_MAX;
}

size_t resolver_resolve(struct resolver *resolver, const struct request *request, uint8_t *out)
{
	struct task task;
	int rcode = query_parse(&task.query, request->wire, request->size);

	if (rcode == QUERY_IGNORE) {
		resolver->stats.malformed++;
		return 0;
	}
	task.resolver = resolver;
	task.view = request->view;
	task.client = request->client;
	task.access = access_of_client(resolver->options.access, &request->client);
	task.limit = reply_limit(request, &task.query);
	task.reply = request->reply;
	task.route = request->route;
	task.route_size = request->route_size;
	if (task.access == ACCESS_DENIED)
		rcode = DNS_REFUSED;
	return rcode ? reject(&task, (unsigned)rcode, out) : resolve(&task, out);
}

struct resolver *resolver_new(struct event_base *loop, const struct resolver_options *options)
{
	struct resolver *resolver = xzalloc(sizeof(*resolver));

	resolver->options = *options;
	resolver->parked_timer = must(evtimer_new(loop, on_parked_timer, resolver));
	list_init(&resolver->parked);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	list_for_each (link, &resolver->parked)
		pending_reply(container_of(link, struct pending, link), 0);
	event_free(resolver->parked_timer);
	free(resolver);
}

const struct resolver_stats *resolver_stats(const struct resolver *resolver)
{
	return &resolver->stats;
}

size_t resolver_pending_count(const struct resolver *resolver)
{
	return resolver->pending_count;
}
