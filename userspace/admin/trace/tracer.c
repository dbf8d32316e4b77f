#include "admin/trace/tracer.h"

#include "core/resolver/component.h"
#include "datapath/component.h"
#include "lib/base/clock.h"
#include "lib/base/random.h"

#define HINTS 8192

struct hint {
	uint32_t check;
	enum reason why;
};

#define reader_of(at) container_of(at, struct reader, member)

int query_event_rcode(const struct query_event *event)
{
	return event->reply_size >= DNS_HEADER_SIZE ? event->reply[3] & DNS_RCODE_MASK : -1;
}

static bool filter_matches(const struct trace_filter *filter, const struct query_event *event,
			   const uint8_t *name)
{
	struct ip ip = sockaddr_ip(&event->flow.client);

	return (!filter->has_client || prefix_holds(&filter->client, &ip)) &&
	       (!filter->ifindex || filter->ifindex == event->flow.ifindex) &&
	       (!filter->has_view || filter->view == event->view) &&
	       (!filter->has_rcode || (int)filter->rcode == query_event_rcode(event)) &&
	       name_is_within(name, filter->name);
}

static size_t queued_size(const struct query_event *event)
{
	return sizeof(struct queued_event) + event->query_size + event->reply_size;
}

static void enqueue(struct reader *reader, const struct query_event *event)
{
	struct queued_event *queued;

	while (reader->keeps_recent && reader->backlog_bytes > RECENT_BYTES)
		free(reader_take(reader));
	if (reader->backlog_bytes > READER_BACKLOG_BYTES) {
		reader->dropped++;
		return;
	}
	reader->backlog_bytes += queued_size(event);
	queued = xzalloc(queued_size(event));
	queued->event = *event;
	queued->event.query = memcpy(queued->messages, event->query, event->query_size);
	queued->event.reply =
		memcpy(queued->messages + event->query_size, event->reply, event->reply_size);
	list_append(&reader->backlog, &queued->member);
}

struct queued_event *reader_take(struct reader *reader)
{
	struct list *first = list_shift(&reader->backlog);
	struct queued_event *queued =
		first ? container_of(first, struct queued_event, member) : NULL;

	reader->backlog_bytes -= queued ? queued_size(&queued->event) : 0;
	return queued;
}

static void count(struct reader *reader, const struct query_event *event, const uint8_t *name)
{
	size_t name_size = offsetof(struct name_topk_key, name) + name_length(name);
	struct name_topk_key asked = { .view = event->view };
	struct ip ip = sockaddr_ip(&event->flow.client);
	struct client_topk_key client;

	memset(&client, 0, sizeof(client));
	client.ifindex = event->flow.ifindex;
	client.view = event->view;
	client.ip.is_ipv6 = ip.is_ipv6;
	memcpy(client.ip.bytes, ip.bytes, ip_size(&ip));
	name_copy(asked.name, name);
	reader->queries++;
	reader->kernel_hits += event->by == BY_KERNEL;
	topk_add(&reader->clients, &client, sizeof(client));
	topk_add(&reader->names, &asked, name_size);
	if (query_event_rcode(event) == DNS_NXDOMAIN)
		topk_add(&reader->nxdomain_names, &asked, name_size);
}

void reader_reset_counts(struct reader *reader)
{
	reader->counted_since_ns = clock_now_ns();
	reader->queries = reader->kernel_hits = 0;
	topk_clear(&reader->clients);
	topk_clear(&reader->names);
	topk_clear(&reader->nxdomain_names);
}

static void show_readers(struct tracer *tracer, const struct query_event *event)
{
	const uint8_t *name;
	struct query query;

	if (query_parse(&query, event->query, event->query_size) == QUERY_IGNORE)
		return;
	name = query.name_length ? query.name : NAME_ROOT;
	list_for_each (member, &tracer->readers) {
		struct reader *reader = reader_of(member);

		if (!filter_matches(&reader->filter, event, name))
			continue;
		if (reader->sink.see)
			reader->sink.see(reader->sink.context, event);
		else if (reader->only_counts)
			count(reader, event, name);
		else
			enqueue(reader, event);
	}
}

/* A socket may see another link than the programs did, so the link is no part of it. */
static uint64_t hint_key(const struct query_event *event)
{
	struct ip ip = sockaddr_ip(&event->flow.client);

	return hash_bytes(event->query,
			  event->query_size < TRACE_QUERY_MAX ? event->query_size : TRACE_QUERY_MAX,
			  hash_bytes(ip.bytes, ip_size(&ip), sockaddr_port(&event->flow.client)));
}

static void on_kernel_event(void *context, const struct query_event *event)
{
	struct tracer *tracer = context;
	uint64_t key = event->by == BY_DAEMON ? hint_key(event) : 0;

	if (event->by == BY_DAEMON)
		tracer->hints[key % HINTS] = (struct hint){ (uint32_t)(key >> 32), event->passed };
	else
		show_readers(tracer, event);
}

void tracer_drain(struct tracer *tracer)
{
	uint64_t dropped = trace_ring_drain(datapath_of(tracer->env)->trace);

	list_for_each (member, &tracer->readers)
		reader_of(member)->dropped += dropped;
}

static void on_daemon_event(void *context, const struct query_event *seen)
{
	struct query_event event = *seen;
	struct tracer *tracer = context;
	uint64_t key = hint_key(seen);
	struct hint *hint = &tracer->hints[key % HINTS];

	tracer_drain(tracer);
	if (hint->check == key >> 32 && !event.flow.is_tcp)
		event.passed = hint->why;
	show_readers(tracer, &event);
}

static void switch_on(struct tracer *tracer)
{
	if (!tracer->hints)
		tracer->hints = xzalloc(HINTS * sizeof(*tracer->hints));
	forwarding_of(tracer->env)->resolver->responder.sink =
		(struct trace_sink){ on_daemon_event, tracer };
	datapath_trace(datapath_of(tracer->env), (struct trace_sink){ on_kernel_event, tracer });
	evtimer_add(tracer->tick, AFTER_MS(TRACE_RENEW_MS));
}

static void switch_off(struct tracer *tracer)
{
	forwarding_of(tracer->env)->resolver->responder.sink = (struct trace_sink){ 0 };
	datapath_trace(datapath_of(tracer->env), (struct trace_sink){ 0 });
	evtimer_del(tracer->tick);
	free(tracer->hints);
	tracer->hints = NULL;
}

static void on_tick(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct tracer *tracer = context;

	list_for_each (member, &tracer->readers) {
		struct reader *reader = reader_of(member);
		uint64_t timeout_ms = reader->keeps_recent ? RECENT_TIMEOUT_MS : READER_TIMEOUT_MS;

		if (!reader->sink.see && clock_now_ms() > reader->asked_ms + timeout_ms)
			tracer_remove_reader(tracer, reader);
	}
	if (tracer->reader_count)
		switch_on(tracer);
}

struct reader *tracer_add_reader(struct tracer *tracer, const struct trace_filter *filter,
				 bool only_counts)
{
	struct reader *reader;

	if (tracer->reader_count == READERS_MAX)
		return NULL;
	switch_on(tracer);
	tracer_drain(tracer);
	reader = xzalloc(sizeof(*reader));
	/* It fits a JavaScript number, and is not that of a daemon before a restart. */
	reader->id = ((uint64_t)random_u32() << 20 ^ random_u32()) | 1;
	reader->asked_ms = clock_now_ms();
	reader->filter = *filter;
	reader->only_counts = only_counts;
	reader_reset_counts(reader);
	list_init(&reader->backlog);
	list_append(&tracer->readers, &reader->member);
	tracer->reader_count++;
	return reader;
}

struct reader *tracer_find_reader(struct tracer *tracer, uint64_t id)
{
	tracer_drain(tracer);
	list_for_each (member, &tracer->readers) {
		if (reader_of(member)->id != id)
			continue;
		reader_of(member)->asked_ms = clock_now_ms();
		return reader_of(member);
	}
	return NULL;
}

void tracer_remove_reader(struct tracer *tracer, struct reader *reader)
{
	for (struct queued_event *queued; (queued = reader_take(reader));)
		free(queued);
	reader_reset_counts(reader);
	list_remove(&reader->member);
	free(reader);
	if (!--tracer->reader_count)
		switch_off(tracer);
}

void tracer_start(void *self)
{
	struct tracer *tracer = self;

	tracer->tick = must(evtimer_new(tracer->env->loop, on_tick, tracer));
	list_init(&tracer->readers);
}

void tracer_stop(void *self)
{
	struct tracer *tracer = self;

	if (!tracer->tick)
		return;
	list_for_each (member, &tracer->readers)
		tracer_remove_reader(tracer, reader_of(member));
	event_free(tracer->tick);
}
