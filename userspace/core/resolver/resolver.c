#include "core/resolver/resolver.h"

#include "core/resolver/identity.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"

static size_t reply_limit(const struct request *request, const struct query *query)
{
	if (request->is_stream)
		return DNS_MESSAGE_MAX;
	if (!request->datagram_max || request->datagram_max > query->udp_size)
		return query->udp_size;
	return request->datagram_max > DNS_PLAIN_UDP_MAX ? request->datagram_max
							 : DNS_PLAIN_UDP_MAX;
}

/* What the programs pass on from a VM may reach a socket, which sees only its bridge. */
static uint32_t view_of(const struct resolver *resolver, const struct request *request)
{
	const struct resolver_options *options = &resolver->recursion.options;

	if (request->view == VIEW_HOST && request->ifindex && options->is_from_vm &&
	    options->is_from_vm(options->context, request->ifindex, &request->client))
		return VIEW_EXTERNAL;
	return request->view;
}

/* The programs do this too, but pass on what they cannot read, such as fragments. */
static bool is_over_rate(struct resolver *resolver, const struct task *task, uint8_t *out,
			 size_t *size)
{
	enum rate_verdict verdict = rate_limit_take(resolver->rate_limit, task->client.bytes,
						    task->client.is_ipv6, clock_now_ns());
	struct writer writer;

	*size = 0;
	if (verdict == RATE_TRUNCATE) {
		writer_start(&writer, &task->query, out, task->limit);
		*size = task_finish(task, &writer, DNS_FLAG_TC, DNS_NOERROR, NULL);
	}
	resolver->responder.stats.rate_limited += verdict != RATE_REPLY;
	return verdict != RATE_REPLY;
}

/* Returns the rcode. Unless that is FORMERR, the task's replies get a TSIG record too. */
static unsigned verify(const struct resolver *resolver, const struct request *request,
		       struct task *task, struct tsig *tsig, struct tsig_record *record)
{
	const tsig_keys *keys = resolver->recursion.options.keys;
	size_t least = DNS_HEADER_SIZE + task->query.name_length + 4 + DNS_OPT_SIZE;
	unsigned rcode;

	if (!tsig_read(record, request->wire, request->size, task->query.tsig_at))
		return DNS_FORMERR;
	*tsig = (struct tsig){ .key = keys ? tsig_keys_find(keys, record->key_name) : NULL };
	rcode = tsig_verify(tsig, record, clock_unix_seconds());
	if (rcode == DNS_FORMERR)
		return rcode;
	task->tsig = tsig;
	/* With very long names the request itself was longer than the limit. */
	task->limit = task->limit > least + tsig_size(tsig) ? task->limit - tsig_size(tsig) : least;
	return rcode;
}

static size_t reject_signature(const struct task *task, uint8_t *out)
{
	const char *cause = tsig_error_text(task->tsig->error);

	log_warning("a request from %s with the key %s is refused: %s", ip_text(&task->client).text,
		    name_text(task->tsig->rejected->key_name).text, cause);
	task_note_text(task, cause);
	return task_reject(task, DNS_NOTAUTH, out);
}

size_t resolver_resolve(struct resolver *resolver, const struct request *request, uint8_t *out)
{
	struct query_event event;
	struct tsig_record signature;
	unsigned verdict;
	struct task task;
	struct tsig tsig;
	size_t size;
	int rcode = query_parse(&task.query, request->wire, request->size);

	if (rcode == QUERY_IGNORE) {
		resolver->responder.stats.malformed++;
		return 0;
	}
	resolver->responder.stats.queries.types[COUNTED_TYPE(task.query.type)]++;
	task.responder = &resolver->responder;
	task.asked_ns = request->received_ns ? request->received_ns : clock_now_ns();
	task.view = view_of(resolver, request);
	task.client = request->client;
	task.link = request->flow.ifindex ? request->flow.ifindex : request->ifindex;
	task.is_stream = request->is_stream;
	task.is_from_cluster_dns = request->is_from_cluster_dns;
	task.access =
		access_in_view(resolver->recursion.options.access, task.view, &request->client);
	task.limit = reply_limit(request, &task.query);
	task.reply = request->reply;
	task.reply_context = request->reply_context;
	task.reply_context_size = request->reply_context_size;
	task.event = resolver->responder.sink.see ? &event : NULL;
	if (task.event)
		event = (struct query_event){ .flow = request->flow,
					      .view = task.view,
					      .asked_ns = task.asked_ns,
					      .query = request->wire,
					      .query_size = request->size };
	task.tsig = NULL;
	verdict = task.query.tsig_at ? verify(resolver, request, &task, &tsig, &signature) : 0;
	if (resolver->rate_limit && request->may_be_forged && task.access != ACCESS_RECURSION &&
	    is_over_rate(resolver, &task, out, &size))
		return size;
	if (verdict)
		return task.tsig ? reject_signature(&task, out) : task_reject(&task, verdict, out);
	if (task.access == ACCESS_DENIED)
		return task_fail(&task, DNS_REFUSED, EDE_PROHIBITED, NULL, out);
	if (rcode == QUERY_UPDATE)
		return resolver->updates.answer
			       ? resolver->updates.answer(resolver->updates.context, &task, request,
							  out)
			       : task_reject(&task, DNS_NOTIMP, out);
	if (rcode == DNS_REFUSED && identity_is_asked(&task))
		return identity_write(&task, resolver->recursion.options.host_name, out);
	if (rcode == DNS_REFUSED && task.query.class == DNS_CLASS_IN && resolver->transfers.answer)
		return resolver->transfers.answer(resolver->transfers.context, &task, request, out);
	return rcode ? task_reject(&task, (unsigned)rcode, out)
		     : recursion_resolve(&resolver->recursion, &task, out);
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *resolver = xzalloc(sizeof(*resolver));

	recursion_start(&resolver->recursion, options);
	resolver->responder.log = options->log;
	resolver->responder.order = options->order;
	if (options->reply_rate) {
		resolver->rate_limit = xzalloc(sizeof(*resolver->rate_limit));
		rate_limit_set(resolver->rate_limit, options->reply_rate);
	}
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	recursion_stop(&resolver->recursion);
	free(resolver->rate_limit);
	free(resolver);
}

void resolver_describe_servers(const struct resolver *resolver, const struct answer *answer,
			       uint16_t type, json_object *servers)
{
	struct fetch fetch = { 0 };

	if (special_zone_for(&resolver->recursion.options, answer))
		return;
	choose_servers(&resolver->recursion.options, answer, &fetch);
	for (size_t i = 0; i < fetch.server_count; i++)
		json_append_text(servers, sockaddr_text(&fetch.servers[i]).text);
	if (!fetch.server_count)
		forwarder_describe_zone(fetch.forwarder, answer->forward_name, type, servers);
}
