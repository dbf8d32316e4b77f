#include "lib/kube/call.h"

#include "lib/kube/stream_decoder.h"

#define CALL_TIMEOUT_MS 30000

static void on_received(void *context, const char *bytes, size_t size)
{
	struct kube_call *call = context;

	if (call->reply.count <= VALUE_BYTES_MAX)
		vector_append(&call->reply, bytes, size);
}

static void on_done(void *context, const struct kube_outcome *outcome)
{
	struct kube_outcome own = *outcome;
	struct kube_call *call = context;
	AUTO_PUT json_object *object = NULL;

	vector_push(&call->reply, '\0');
	object = own.succeeded ? json_parse((char *)call->reply.items, NULL, NULL) : NULL;
	vector_free(&call->reply);
	call->request = NULL;
	if (own.succeeded && !json_get(object, "metadata") && !json_get(object, "resources")) {
		own.succeeded = false;
		error_format(&own.error, 0, "the API server's reply is not a JSON object");
	}
	call->done(call->context, own.succeeded ? object : NULL, &own);
}

void kube_call(struct kube_call *call, struct kube_client *client, const char *method,
	       const char *path, json_object *body, kube_call_fn *done, void *context)
{
	static const struct kube_handlers handlers = { NULL, on_received, on_done };

	call->done = done;
	call->context = context;
	call->request = kube_send(client, method, path, body ? json_format(body, false) : NULL,
				  CALL_TIMEOUT_MS, &handlers, call);
}

void kube_call_cancel(struct kube_call *call)
{
	kube_cancel(call->request);
	call->request = NULL;
	vector_free(&call->reply);
}
