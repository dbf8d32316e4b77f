#include "core/transfer/axfr.h"

#include "core/listing.h"
#include "core/store/next_server.h"
#include "lib/base/log.h"

#define TRANSFERS_MAX 128
#define CLIENT_TRANSFERS_MAX 32
#define HISTORY_MAX 1024

const char *const transfer_result_names[] = { "sent", "up_to_date", "ahead", "failed", "refused" };

struct transfer {
	struct list member;
	struct reply_stream stream;
	struct axfr_server *server;
	struct pending *pending;
	struct zone_version *version;
	size_t sent; /* messages */
};

/* For the log, such as "AXFR of example.test. to 192.0.2.1 with the key a.". */
static char *describe(const struct axfr_server *server, const struct task *task)
{
	const char *view = task->view == VIEW_HOST ? NULL : env_view_name(server->env, task->view);
	const struct tsig_key *key = task_key(task);

	return xformat("%s of %s%s%s to %s%s%s", task->query.type == DNS_AXFR ? "AXFR" : "IXFR",
		       name_text(task->query.name).text, view ? " in " : "", view ? view : "",
		       ip_text(&task->client).text, key ? " with the key " : "",
		       key ? name_text(key->name).text : "");
}

static struct last_transfer *place_in_history(struct axfr_server *server,
					      const struct last_transfer *last)
{
	struct last_transfer *oldest = server->history.items;

	vector_for_each (known, &server->history) {
		if (known->zone == last->zone && ip_equal(&known->client, &last->client))
			return known;
		oldest = known->at_ms < oldest->at_ms ? known : oldest;
	}
	if (server->history.count == HISTORY_MAX)
		return oldest;
	vector_push(&server->history, *last);
	return &server->history.items[server->history.count - 1];
}

static void note_result(struct axfr_server *server, const struct task *task,
			struct last_transfer last)
{
	last.zone = serial_find(&server->env->store, task->view, task->query.name);
	last.client = task->client;
	last.at_ms = clock_now_ms();
	server->results[last.result]++;
	if (last.zone)
		*place_in_history(server, &last) = last;
}

static void note_failure(struct axfr_server *server, const struct task *task, const char *why)
{
	AUTO_FREE char *what = describe(server, task);

	log_warning("%s has failed: %s", what, why);
	note_result(server, task,
		    (struct last_transfer){ .result = TRANSFER_FAILED, .failure = why });
}

static size_t fail(struct axfr_server *server, const struct task *task, const char *why,
		   uint8_t *out)
{
	note_failure(server, task, why);
	return task_fail(task, DNS_SERVFAIL, EDE_NOT_READY, why, out);
}

static size_t refuse(struct axfr_server *server, const struct task *task, unsigned rcode,
		     const char *why, uint8_t *out)
{
	AUTO_FREE char *what = describe(server, task);
	enum extended_error error = rcode == DNS_NOTAUTH   ? EDE_NOT_AUTHORITATIVE
				    : rcode == DNS_REFUSED ? EDE_PROHIBITED
							   : EDE_OTHER;

	log_info("%s is refused: %s", what, why);
	server->results[TRANSFER_REFUSED]++;
	return task_fail(task, rcode, error, why, out);
}

/* The first message stands for the whole reply in the counters, the query log and traces. */
static size_t write_next(struct reply_stream *stream, uint8_t *out)
{
	struct transfer *transfer = container_of(stream, struct transfer, stream);
	const struct zone_version *version = transfer->version;
	const struct task *task = &transfer->pending->task;
	struct writer writer;

	if (version->state == VERSION_FAILED)
		return transfer->sent++ ? 0 : fail(transfer->server, task, version->failure, out);
	if (version->state != VERSION_MADE)
		return RESOLVE_LATER;
	if (transfer->sent == version->snapshot.messages.count)
		return 0;
	writer_start(&writer, &task->query, out, task->limit);
	snapshot_write(&version->snapshot, transfer->sent, &writer);
	return transfer->sent++ ? task_finish_further(task, &writer, DNS_FLAG_AA)
				: task_finish(task, &writer, DNS_FLAG_AA, DNS_NOERROR, NULL);
}

static void note_success(const struct transfer *transfer)
{
	const struct snapshot *snapshot = &transfer->version->snapshot;
	const struct task *task = &transfer->pending->task;
	AUTO_FREE char *what = describe(transfer->server, task);
	AUTO_FREE char *left_out = xformat(
		"; records left out since they are blocked, or left to the cluster's DNS: %zu",
		snapshot->left_out);

	log_info("%s: serial %u, %zu records in %llu ms%s", what, snapshot->serial,
		 snapshot->record_count - 1, (clock_now_ns() - task->asked_ns) / NS_PER_MS,
		 snapshot->left_out ? left_out : "");
	note_result(transfer->server, task,
		    (struct last_transfer){ .result = TRANSFER_SENT, .serial = snapshot->serial });
}

static void end(struct reply_stream *stream, const char *failure)
{
	struct transfer *transfer = container_of(stream, struct transfer, stream);
	bool has_told = transfer->version->state == VERSION_FAILED && transfer->sent;

	if (!has_told && failure)
		note_failure(transfer->server, &transfer->pending->task, failure);
	else if (!has_told)
		note_success(transfer);
	transfer->server->transfer_count--;
	list_remove(&transfer->member);
	version_release(transfer->version);
	pending_free(transfer->pending);
	free(transfer);
}

/* A tenant's VMs choose their own addresses, so they count as one client. */
static bool has_room(const struct axfr_server *server, const struct task *task)
{
	size_t own = 0;

	list_for_each (member, &server->transfers) {
		const struct task *other =
			&container_of(member, struct transfer, member)->pending->task;

		own += other->view == task->view &&
		       (view_is_tenant(task->view) || ip_equal(&other->client, &task->client));
	}
	return server->transfer_count < TRANSFERS_MAX && own < CLIENT_TRANSFERS_MAX;
}

static size_t start(struct axfr_server *server, const struct task *task,
		    const struct request *request, const struct node *apex, uint8_t *out)
{
	struct transfer *transfer;

	if (!has_room(server, task))
		return fail(server, task, "too many transfers are under way", out);
	transfer = xzalloc(sizeof(*transfer));
	transfer->stream = (struct reply_stream){ .next = write_next, .end = end };
	transfer->server = server;
	transfer->pending = pending_new(task);
	transfer->version = version_get(&server->versions, apex);
	list_append(&server->transfers, &transfer->member);
	server->transfer_count++;
	*request->stream = &transfer->stream;
	return 0;
}

static uint32_t soa_serial(const struct record *soa)
{
	return wire_get_u32(soa->rdata + soa->length - SOA_NUMBERS_SIZE);
}

static bool read_clients_serial(const struct task *task, const struct request *request,
				uint32_t *serial)
{
	struct response parsed;
	const struct record *soa;
	bool has_it;

	if (response_parse(&parsed, request->wire, request->size))
		return false;
	soa = parsed.sections[SECTION_AUTHORITY].items;
	has_it = parsed.sections[SECTION_AUTHORITY].count && soa->type == DNS_SOA &&
		 soa->length >= 2 + SOA_NUMBERS_SIZE && name_equal(soa->owner, task->query.name);
	if (has_it)
		*serial = soa_serial(soa);
	response_free(&parsed);
	return has_it;
}

static void note_no_transfer(struct axfr_server *server, const struct task *task, uint32_t theirs,
			     uint32_t ours)
{
	AUTO_FREE char *what = describe(server, task);

	if (theirs != ours)
		log_warning("%s: the secondary's serial %u is ahead of wiredns's, %u, so it will "
			    "ignore changes to the zone. Force a full transfer on the secondary, "
			    "as with `rndc retransfer` or `knotc zone-retransfer`",
			    what, theirs, ours);
	note_result(server, task,
		    (struct last_transfer){ .result = theirs == ours ? TRANSFER_UP_TO_DATE
								     : TRANSFER_AHEAD,
					    .serial = theirs });
}

/* Over UDP the SOA alone also tells a client that is behind to come back over TCP. */
static size_t answer_ixfr(struct axfr_server *server, const struct task *task,
			  const struct request *request, const struct node *apex, uint8_t *out)
{
	struct record soa = zone_soa(apex, task->query.name);
	struct writer writer;
	uint32_t theirs;
	bool fits;

	if (!read_clients_serial(task, request, &theirs))
		return refuse(server, task, DNS_FORMERR,
			      "the request lacks the client's SOA record", out);
	if (theirs == soa_serial(&soa) || serial_is_newer(theirs, soa_serial(&soa)))
		note_no_transfer(server, task, theirs, soa_serial(&soa));
	else if (request->stream)
		return start(server, task, request, apex, out);
	writer_start(&writer, &task->query, out, task->limit);
	fits = writer_add(&writer, SECTION_ANSWER, &soa);
	return task_finish(task, &writer, DNS_FLAG_AA | (fits ? 0 : DNS_FLAG_TC), DNS_NOERROR,
			   NULL);
}

/* Only the holder of its key learns that a tenant has such a zone. */
static const char *why_no_zone(const struct axfr_server *server, const struct task *task)
{
	vector_for_each (entry, &server->acl) {
		const struct zone_rule *rule = entry->rule;

		if (!entry->key || entry->key != task_key(task) || !rule->has_zone ||
		    !name_equal(rule->apex, task->query.name))
			continue;
		return view_is_tenant(rule->home) && !zone_outside_copy(&server->env->store,
									rule->home, rule->apex)
			       ? "only the VMs of its virtual DNS server see the zone: set "
				 "`external on` for that server"
			       : "the zone is served at another address: see --listen and "
				 "--external-listen";
	}
	return "there is no such zone here";
}

size_t axfr_answer(void *context, const struct task *task, const struct request *request,
		   uint8_t *out)
{
	struct axfr_server *server = context;
	const struct store *store = &server->env->store;
	const struct node *apex = store_find_zone(store, task->view, task->query.name);
	const char *hindrance;

	if (!apex)
		return refuse(server, task, DNS_NOTAUTH, why_no_zone(server, task), out);
	if (!acl_allows(&server->acl, server->env, apex, &task->client, task_key(task)))
		return refuse(server, task, DNS_REFUSED, "no --allow-transfer permits it", out);
	hindrance = zone_hindrance(server->versions.keeper, apex);
	if (zone_state(store, apex) == ZONE_NOT_SERVED)
		return refuse(server, task, DNS_REFUSED, hindrance, out);
	if (hindrance)
		return fail(server, task, hindrance, out);
	if (task->query.type == DNS_IXFR)
		return answer_ixfr(server, task, request, apex, out);
	return request->stream ? start(server, task, request, apex, out)
			       : refuse(server, task, DNS_NOTIMP, "AXFR needs TCP", out);
}

static void wake_transfers(void *context)
{
	const struct axfr_server *server = context;

	list_for_each (member, &server->transfers) {
		struct transfer *transfer = container_of(member, struct transfer, member);

		if (!transfer->sent)
			transfer->stream.wake(transfer->stream.transport);
	}
}

void axfr_server_init(struct axfr_server *server, const struct keeper *keeper)
{
	server->versions =
		(struct versions){ .keeper = keeper, .ready = wake_transfers, .context = server };
	list_init(&server->versions.all);
	list_init(&server->transfers);
}

void axfr_server_stop(struct axfr_server *server)
{
	list_for_each (member, &server->transfers) {
		const struct reply_stream *stream =
			&container_of(member, struct transfer, member)->stream;

		stream->cut(stream->transport, "the daemon is stopping");
	}
}

void axfr_server_free(struct axfr_server *server)
{
	vector_free(&server->acl);
	vector_free(&server->history);
}
