/* A call goes from the server's thread, by way of the answering loop, to the model's, and back. */
#include "admin/api/routes.h"

#include "admin/api/introspect.h"
#include "admin/api/neutron.h"
#include "admin/api/router.h"
#include "admin/api/sandesh.h"
#include "datapath/component.h"
#include "lib/base/log.h"
#include "sources/vdns/component.h"

struct api_call {
	struct api_request api;
	struct admin_call *call;
};

static json_object *describe_error(const struct api_request *api)
{
	json_object *reply = json_object_new_object(), *error = json_set_object(reply, "error");

	json_set_text(error, "message", api->request.error.text);
	json_set_text(error, "field", api->request.error.field);
	if (api->status == API_CONFLICT && api->referrers) {
		json_share(error, "referrers", api->referrers);
		json_set_number(error, "referrer_count", api->referrer_count);
	}
	return reply;
}

/* Contrail's errors are plain text, which its client shows as it is. */
static void send_error(struct admin_call *call, struct api_request *api)
{
	const char *accept = evhttp_find_header(&call->headers, "Accept");

	if (api->request.is_storage_at_fault)
		api->status = HTTP_INTERNAL;
	if (api->dialect == DIALECT_NEUTRON)
		admin_reply_json(call, api->status, neutron_error(api));
	else if (accept && strstr(accept, "application/json"))
		admin_reply_json(call, api->status, describe_error(api));
	else
		admin_reply_text(call, api->status, "%s", api->request.error.text);
}

static void send_xml(struct admin_call *call, json_object *response)
{
	struct evbuffer *xml = must(evbuffer_new());

	sandesh_write(xml, response);
	admin_reply(call, HTTP_OK, "text/xml; charset=utf-8", evbuffer_pullup(xml, -1),
		    evbuffer_get_length(xml));
	evbuffer_free(xml);
}

static void send_result(struct admin_call *call, struct api_request *api)
{
	/* The scripts show none. */
	vector_for_each (warning, &api->request.warnings)
		log_warning("in a change by %s: %s", call->caller, *warning);
	if (api->notes)
		json_set_texts(api->notes, "warnings", &api->request.warnings);
	if (*api->etag.text)
		evhttp_add_header(&call->reply_headers, "ETag", api->etag.text);
	if (!api->reply)
		admin_reply(call, api->status, NULL, "", 0);
	else if (api->dialect == DIALECT_SANDESH)
		send_xml(call, api->reply);
	else
		admin_reply_json(call, api->status, json_object_get(api->reply));
}

static void finish(struct admin_call *call)
{
	AUTO_FREE struct api_call *pending = call->context;

	if (pending->api.request.err)
		send_error(call, &pending->api);
	else
		send_result(call, &pending->api);
	api_request_free(&pending->api);
}

static void on_served(void *call)
{
	admin_on_server(call, finish);
}

static void on_done(struct vdns_request *request)
{
	struct admin_call *call = container_of(request, struct api_call, api.request)->call;

	if (request->err || request->verb == VERB_SHOW)
		on_served(call);
	else
		datapath_await_links(datapath_of(call->env), on_served, call);
}

static void submit(struct admin_call *call)
{
	vdns_submit(call->env, &((struct api_call *)call->context)->api.request);
}

static json_object *read_query(const struct evkeyvalq *pairs)
{
	json_object *query = json_object_new_object();

	for (const struct evkeyval *pair = pairs->tqh_first; pair; pair = pair->next.tqe_next) {
		const char *before = json_get_text(query, pair->key);
		AUTO_FREE char *all =
			xformat("%s%s%s", before ? before : "", before ? "," : "", pair->value);

		json_set_text(query, pair->key, all);
	}
	return query;
}

static struct api_request *start(struct admin_call *call)
{
	struct api_call *pending = xzalloc(sizeof(*pending));

	pending->call = call;
	pending->api = (struct api_request){
		.request = { .done = on_done, .caller = call->caller },
		.method = call->method,
		.path = call->path,
		.base_url = call->base_url,
		.if_match = evhttp_find_header(&call->headers, "If-Match"),
		.if_none_match = evhttp_find_header(&call->headers, "If-None-Match"),
		.query = read_query(&call->query),
	};
	call->context = pending;
	return &pending->api;
}

static void respond(struct admin_call *call)
{
	struct api_request *api = start(call);

	api->request.err = api_route(api, call->body, call->body_size);
	if (api->request.err)
		finish(call);
	else
		admin_on_loop(call, submit);
}

static void read_trace(struct admin_call *call)
{
	struct api_request *api = start(call);

	api->dialect = DIALECT_SANDESH;
	api->request.err = introspect_trace(api, call->env);
	admin_on_server(call, finish);
}

static void respond_with_trace(struct admin_call *call)
{
	admin_on_loop(call, read_trace);
}

const struct admin_route api_routes[] = {
	{ "/Snh_SandeshTraceRequest", .respond = respond_with_trace },
	{ "*", .respond = respond },
	{ 0 },
};
