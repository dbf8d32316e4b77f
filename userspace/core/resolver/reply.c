#include "core/resolver/reply.h"

#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/random.h"

static enum answerer answerer_of(const struct fetched *fetched)
{
	/* A special-use name has a response, but no sender. */
	if (!fetched || (!fetched->is_cached && !fetched->response->sender.any.sa_family))
		return BY_DAEMON;
	return fetched->is_stale ? BY_STALE_CACHE : fetched->is_cached ? BY_CACHE : BY_UPSTREAM;
}

static void log_reply(const struct task *task, unsigned rcode, unsigned answers,
		      const struct fetched *fetched, uint64_t duration_ns)
{
	struct logged_reply reply = { .query = &task->query,
				      .client = task->client,
				      .link = task->link,
				      .is_stream = task->is_stream,
				      .rcode = rcode,
				      .answers = answers,
				      .by = answerer_of(fetched),
				      .duration_ns = duration_ns };

	if (fetched && reply.by == BY_UPSTREAM)
		reply.upstream = &fetched->response->sender;
	query_log_write(task->responder->log, &reply);
}

static void trace_reply(const struct task *task, const uint8_t *reply, size_t size,
			const struct fetched *fetched)
{
	const struct trace_sink *sink = &task->responder->sink;
	struct query_event event = *task->event;

	event.answered_ns = clock_now_ns();
	event.reply = reply;
	event.reply_size = size;
	event.by = answerer_of(fetched);
	if (fetched && event.by == BY_UPSTREAM)
		event.upstream = fetched->response->sender;
	if (sink->see)
		sink->see(sink->context, &event);
}

static size_t seal(const struct task *task, struct writer *writer, unsigned flags, unsigned rcode)
{
	size_t size;

	flags |= DNS_FLAG_QR | (task->query.flags & (DNS_OPCODE_MASK | DNS_FLAG_RD | DNS_FLAG_CD));
	size = writer_finish(writer, flags | (task->access == ACCESS_RECURSION ? DNS_FLAG_RA : 0),
			     rcode);
	if (task->tsig)
		size = tsig_sign(task->tsig, writer->wire, size, clock_unix_seconds());
	return size;
}

size_t task_finish_further(const struct task *task, struct writer *writer, unsigned flags)
{
	return seal(task, writer, flags, DNS_NOERROR);
}

size_t task_finish(const struct task *task, struct writer *writer, unsigned flags, unsigned rcode,
		   const struct fetched *fetched)
{
	struct resolver_stats *stats = &task->responder->stats;
	uint64_t duration_ns = clock_now_ns() - task->asked_ns;
	size_t size;

	if (task->responder->log && task->responder->log->which)
		log_reply(task, rcode, writer->at.counts[SECTION_ANSWER], fetched, duration_ns);
	stats->answered++;
	stats->queries.rcodes[rcode < COUNTED_RCODES ? rcode : COUNTED_RCODES - 1]++;
	histogram_observe(&stats->durations, duration_ns);
	stats->truncated += (flags & DNS_FLAG_TC) != 0;
	size = seal(task, writer, flags, rcode);
	if (task->event)
		trace_reply(task, writer->wire, size, fetched);
	return size;
}

static void start_rejection(const struct task *task, struct writer *writer, unsigned rcode,
			    uint8_t *out)
{
	struct resolver_stats *stats = &task->responder->stats;

	stats->refused += rcode == DNS_REFUSED;
	stats->malformed += rcode == DNS_FORMERR;
	writer_start(writer, &task->query, out, task->limit);
}

size_t task_reject(const struct task *task, unsigned rcode, uint8_t *out)
{
	struct writer writer;

	start_rejection(task, &writer, rcode, out);
	return task_finish(task, &writer, 0, rcode, NULL);
}

size_t task_fail(const struct task *task, unsigned rcode, enum extended_error error,
		 const char *text, uint8_t *out)
{
	struct writer writer;

	start_rejection(task, &writer, rcode, out);
	writer_add_error(&writer, error, text);
	task_note_text(task,
		       text ? text
		       : error == EDE_PROHIBITED
			       ? "the client is not allowed to query"
			       : "the name is not served here, and the client may not recurse");
	return task_finish(task, &writer, 0, rcode, NULL);
}

void task_note_text(const struct task *task, const char *cause)
{
	if (task->event && !*task->event->cause)
		snprintf(task->event->cause, sizeof(task->event->cause), "%s", cause);
}

void task_note_cause(const struct task *task, const struct fetched *fetched)
{
	const struct cause *cause = fetched->cause;

	if (!task->event || !cause || !*cause->text)
		return;
	task->event->upstream = cause->upstream;
	snprintf(task->event->cause, sizeof(task->event->cause), "%s%s",
		 fetched->is_cached && !fetched->is_stale ? "cached failure: " : "", cause->text);
}

static uint32_t take_turn(const struct task *task)
{
	struct responder *responder = task->responder;
	const struct query *query = &task->query;
	uint32_t client;
	uint64_t key;

	memcpy(&client, task->client.bytes + ip_size(&task->client) - sizeof(client),
	       sizeof(client));
	key = rotation_key(client, query->type);
	for (size_t at = 0; at < query->name_length; at += sizeof(uint64_t)) {
		size_t left = query->name_length - at;
		uint64_t word = 0;

		memcpy(&word, query->name + at, left < sizeof(word) ? left : sizeof(word));
		key = rotation_add_word(key, word);
	}
	return rotation_next(responder->kernel_rotations ? responder->kernel_rotations
							 : &responder->own_rotations,
			     key, task->view);
}

struct rendering task_rendering(const struct task *task, enum address_order order, bool has_choice)
{
	struct rendering rendering = { .shuffle = order == ORDER_RANDOM };

	if (!has_choice || order <= ORDER_FIXED)
		return rendering;
	/* At random too, so that a truncated set is a fair sample. */
	rendering.rotation = rendering.shuffle ? random_u32() : take_turn(task);
	return rendering;
}

void task_show_watcher(const struct task *task, const uint8_t *wire, size_t size, bool is_stale)
{
	const struct reply_watcher *watcher = &task->responder->watcher;

	if (watcher->replied && task->view == VIEW_HOST &&
	    (task->query.type == DNS_A || task->query.type == DNS_AAAA))
		watcher->replied(watcher->context, &task->query, wire, size, is_stale);
}

struct pending *pending_new(const struct task *task)
{
	struct pending *pending = xzalloc(sizeof(*pending) + task->reply_context_size);

	pending->task = *task;
	pending->task.reply_context =
		memcpy(pending->reply_context, task->reply_context, task->reply_context_size);
	if (task->tsig) {
		pending->tsig = *task->tsig;
		pending->task.tsig = &pending->tsig;
	}
	if (task->event) {
		size_t size = task->event->query_size;

		pending->task.event = pending->event = xzalloc(sizeof(struct query_event) + size);
		*pending->event = *task->event;
		pending->event->query = memcpy(pending->event + 1, task->event->query, size);
	}
	task->responder->pending_count++;
	return pending;
}

void pending_free(struct pending *pending)
{
	pending->task.responder->pending_count--;
	relay_free(&pending->relay);
	free(pending->event);
	free(pending);
}

void pending_reply(struct pending *pending, size_t size)
{
	if (size != RESOLVE_LATER)
		pending->task.reply(pending->reply_context, pending->task.responder->late_reply,
				    size);
	pending_free(pending);
}
