#include "core/resolver/answering.h"

size_t write_own_answer(const struct task *task, const struct relay *relay,
			const struct question *question, const struct answer *answer, uint8_t *out)
{
	struct rendering rendering =
		task_rendering(task, answer_order(answer, task->responder->order),
			       answer->last && answer->step_count &&
				       answer->steps[answer->step_count - 1].rrset->count > 1);
	bool authoritative = relay->restarts ? relay->authoritative : answer->authoritative;
	struct writer writer;
	size_t size;

	writer_start(&writer, &task->query, out, task->limit);
	rendering.truncated = !relay_write_aliases(relay, &writer);
	if (!rendering.truncated)
		render_answer(&writer, question, answer, &rendering);
	if (answer->blocked)
		writer_add_error(&writer, EDE_BLOCKED, NULL);
	size = task_finish(task, &writer,
			   (authoritative ? DNS_FLAG_AA : 0) |
				   (rendering.truncated ? DNS_FLAG_TC : 0),
			   answer->rcode, NULL);
	task_show_watcher(task, out, size, false);
	return size;
}

/* The text names no server, since tenants and outside clients read it. */
static void explain_failure(const struct task *task, struct writer *writer,
			    const struct fetched *fetched)
{
	const struct response *response = fetched->response;
	enum extended_error error = EDE_OTHER;
	char replied[48];
	const char *text = replied;

	if (response_is_answer(response)) {
		error = EDE_NOT_READY;
		text = "the zone has not been read yet";
	} else if (response && response->errors_size) {
		return;
	} else if (response) {
		snprintf(replied, sizeof(replied), "the upstream replied %s",
			 rcode_text(response->rcode));
	} else if (fetched->failure == FETCH_LIMITED) {
		text = "too many queries are being forwarded";
	} else if (fetched->failure == FETCH_UNSENT) {
		error = EDE_NETWORK_ERROR;
		text = "no upstream can be asked";
	} else {
		error = EDE_NO_REACHABLE_AUTHORITY;
		text = "no upstream answered";
	}
	writer_add_error(writer, error, text);
	task_note_text(task, text);
}

static void add_errors(struct writer *writer, const struct fetched *fetched)
{
	const struct response *response = fetched->response;

	if (response)
		writer_add_options(writer, response->errors, response->errors_size);
	if (fetched->is_cached && !response_is_answer(response))
		writer_add_error(writer, EDE_CACHED_ERROR, NULL);
	else if (fetched->is_stale && response)
		writer_add_error(writer,
				 response->rcode == DNS_NXDOMAIN ? EDE_STALE_NXDOMAIN
								 : EDE_STALE_ANSWER,
				 NULL);
}

size_t write_fetched(const struct task *task, const struct relay *relay,
		     const struct fetched *fetched, uint8_t *out)
{
	const struct response *response = fetched->response;
	const struct query *query = &task->query;
	struct rendering rendering;
	struct writer writer;
	unsigned flags;
	size_t size;

	task_note_cause(task, fetched);
	if (fetched->is_stale)
		task_note_text(task, "no upstream has given a fresh answer");
	writer_start(&writer, query, out, task->limit);
	if (!response || !relay_accepts(relay, response)) {
		task->responder->stats.forward_failed++;
		explain_failure(task, &writer, fetched);
		add_errors(&writer, fetched);
		return task_finish(task, &writer, 0, DNS_SERVFAIL, NULL);
	}
	rendering =
		task_rendering(task, task->responder->order,
			       fetched->is_cached && response->sections[SECTION_ANSWER].count > 1);
	/* RFC 7871, 7.2.1: the client's own, with the upstream's scope. */
	if (query->subnet.length && response->subnet_scope >= 0) {
		struct subnet_option subnet = query->subnet;

		subnet.data[SUBNET_SCOPE_AT] = (uint8_t)response->subnet_scope;
		writer_add_subnet(&writer, &subnet);
	}
	flags = relay_write(relay, &writer, fetched, &rendering);
	if (!query->dnssec_ok && !(query->flags & DNS_FLAG_AD))
		flags &= ~DNS_FLAG_AD;
	add_errors(&writer, fetched);
	size = task_finish(task, &writer, flags, relay_rcode(relay, response), fetched);
	if (relay->aliases.count || fetched->is_stale)
		task_show_watcher(task, out, size, fetched->is_stale);
	return size;
}
