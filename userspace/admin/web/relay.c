#include "admin/web/relay.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

/* So calls take at most a twentieth of the answering loop's time. */
#define REST_PER_COST 19
#define REST_MS_MAX 500

struct admin_call *admin_call_new(struct admin_relay *relay, const struct http_call *from, int *err)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(from->request);
	const char *query = evhttp_uri_get_query(uri);
	struct evbuffer *body = evhttp_request_get_input_buffer(from->request);
	struct admin_call *call = xzalloc(sizeof(*call));
	AUTO_FREE char *pairs = xstrdup(query ? query : "");
	const struct evkeyval *header;
	size_t path_size;

	*call = (struct admin_call){
		.env = relay->env,
		.method = evhttp_request_get_command(from->request),
		.path = must(evhttp_uridecode(evhttp_uri_get_path(uri), 0, &path_size)),
		.body = xzalloc(evbuffer_get_length(body) + 1),
		.body_size = evbuffer_get_length(body),
		.client = from->client,
		.user = from->user,
		.relay = relay,
		.number = from->number,
	};
	if (call->method == EVHTTP_REQ_HEAD)
		call->method = EVHTTP_REQ_GET;
	evbuffer_remove(body, call->body, call->body_size);
	TAILQ_INIT(&call->query);
	TAILQ_INIT(&call->headers);
	TAILQ_INIT(&call->reply_headers);
	TAILQ_FOREACH(header, evhttp_request_get_input_headers(from->request), next)
	evhttp_add_header(&call->headers, header->key, header->value);
	*err = path_size != strlen(call->path) || strstr(pairs, "%00") ? -EINVAL : 0;
	/* evhttp_parse_query_str() refuses a key with no value, as in "?detail". */
	for (char *rest = pairs, *pair; (pair = strsep(&rest, "&"));) {
		AUTO_FREE char *key = must(evhttp_uridecode(strsep(&pair, "="), 1, NULL));
		AUTO_FREE char *value = must(evhttp_uridecode(pair ? pair : "", 1, NULL));

		if (*key && evhttp_add_header(&call->query, key, value))
			*err = -EINVAL;
	}
	list_append(&relay->calls, &call->member);
	relay->count++;
	return call;
}

static void call_free(struct admin_call *call)
{
	list_remove(&call->member);
	call->relay->count--;
	evhttp_clear_headers(&call->query);
	evhttp_clear_headers(&call->headers);
	evhttp_clear_headers(&call->reply_headers);
	free(call->path);
	free(call->body);
	free(call->base_url);
	free(call->caller);
	free(call->reply);
	free(call);
}

static void set_default(struct evkeyvalq *headers, const char *name, const char *value)
{
	if (!evhttp_find_header(headers, name))
		evhttp_add_header(headers, name, value);
}

static void send_reply(struct admin_call *call)
{
	struct http_call *to = http_next_call(call->relay->http, "*", call->number - 1);

	if (to && to->number == call->number) {
		struct evkeyvalq *headers = evhttp_request_get_output_headers(to->request);
		const struct evkeyval *header;

		TAILQ_FOREACH(header, &call->reply_headers, next)
		evhttp_add_header(headers, header->key, header->value);
		set_default(headers, "Cache-Control", "no-store");
		set_default(headers, "Content-Security-Policy",
			    "default-src 'none'; frame-ancestors 'none'");
		set_default(headers, "Cross-Origin-Resource-Policy", "same-origin");
		set_default(headers, "Referrer-Policy", "same-origin");
		set_default(headers, "X-Frame-Options", "DENY");
		evbuffer_add(evhttp_request_get_output_buffer(to->request), call->reply,
			     call->reply_size);
		http_finish(to, call->status);
	}
	call_free(call);
}

void admin_reply(struct admin_call *call, int status, const char *type, const void *body,
		 size_t size)
{
	if (type)
		evhttp_add_header(&call->reply_headers, "Content-Type", type);
	call->status = status;
	call->reply = xmemdup(size ? body : "", MAX(size, 1));
	call->reply_size = size;
	admin_on_server(call, send_reply);
}

void admin_reply_json(struct admin_call *call, int status, json_object *json)
{
	const char *text = json_format(json, false);

	admin_reply(call, status, "application/json", text, strlen(text));
	json_object_put(json);
}

void admin_reply_text(struct admin_call *call, int status, const char *format, ...)
{
	AUTO_FREE char *text = NULL, *safe = NULL, *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = xvformat(format, arguments);
	va_end(arguments);
	safe = text_printable(text);
	line = xformat("%s\n", safe);
	admin_reply(call, status, NULL, line, strlen(line));
}

static void do_work(void *call)
{
	((struct admin_call *)call)->work(call);
}

void admin_on_server(struct admin_call *call, admin_call_fn *work)
{
	call->work = work;
	mailbox_post(call->relay->inbox, do_work, call);
}

static void on_turn_over(void *context)
{
	struct admin_relay *relay = context;
	uint64_t rest_ms = MIN(relay->cost_ns * REST_PER_COST / NS_PER_MS, REST_MS_MAX);

	relay->is_on_loop = false;
	evtimer_add(relay->next_turn, AFTER_MS(rest_ms));
}

static void work_on_loop(void *call)
{
	struct admin_relay *relay = ((struct admin_call *)call)->relay;
	uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	do_work(call);
	relay->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	mailbox_post(relay->inbox, on_turn_over, relay);
}

static void start_turn(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct admin_relay *relay = context;
	struct list *first = list_shift(&relay->queue);

	relay->is_on_loop = first;
	if (first)
		mailbox_post(relay->outbox, work_on_loop,
			     container_of(first, struct admin_call, queued));
}

static void await_turn(void *context)
{
	struct admin_call *call = context;
	struct admin_relay *relay = call->relay;

	list_append(&relay->queue, &call->queued);
	if (!relay->is_on_loop && !evtimer_pending(relay->next_turn, NULL))
		start_turn(-1, 0, relay);
}

void admin_on_loop(struct admin_call *call, admin_call_fn *work)
{
	call->work = work;
	mailbox_post(call->relay->inbox, await_turn, call);
}

void admin_relay_open(struct admin_relay *relay, struct env *env)
{
	relay->env = env;
	relay->loop = must(event_base_new());
	relay->inbox = mailbox_new(relay->loop);
	relay->outbox = mailbox_new(env->loop);
	relay->next_turn = must(evtimer_new(relay->loop, start_turn, relay));
	list_init(&relay->calls);
	list_init(&relay->queue);
}

void admin_relay_close(struct admin_relay *relay)
{
	if (!relay->loop)
		return;
	http_server_close(relay->http);
	mailbox_free(relay->inbox);
	mailbox_free(relay->outbox);
	list_for_each (member, &relay->calls)
		call_free(container_of(member, struct admin_call, member));
	event_free(relay->next_turn);
	event_base_free(relay->loop);
}
