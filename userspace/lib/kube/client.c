#include "lib/kube/client.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kube/credentials.h"
#include "lib/kube/transport.h"

#define ERROR_BODY_MAX 16384
#define RETRY_AFTER_SECONDS_MAX 600

struct kube_client {
	struct event_base *loop;
	struct credentials credentials;
	struct transport *transport;
	struct list waiting, running; /* those that wait need a plugin's credentials */
	struct list new_watches;
	unsigned silence_ms;
};

struct kube_request {
	struct list member;
	struct kube_client *client;
	const struct kube_handlers *handlers;
	void *context;
	const char *method;
	char *path, *body;
	unsigned timeout_ms;

	CURL *transfer;
	struct transfer_lists lists;
	struct event *silence;
	long status;
	byte_vector error_body;
	char curl_error[CURL_ERROR_SIZE];
};

void kube_cancel(struct kube_request *request)
{
	if (!request)
		return;
	if (request->transfer) {
		transport_remove(request->client->transport, request->transfer);
		transfer_free(request->transfer, &request->lists);
	}
	list_remove(&request->member);
	event_free(request->silence);
	vector_free(&request->error_body);
	free(request->path);
	free(request->body);
	free(request);
}

static void finish(struct kube_request *request, const struct kube_outcome *outcome)
{
	const struct kube_handlers *handlers = request->handlers;
	void *context = request->context;

	kube_cancel(request);
	handlers->done(context, outcome);
}

/* A request that one of their handlers starts must not fail with them. */
static void finish_all(struct list *requests, const struct kube_outcome *outcome)
{
	struct list failed, *member;

	list_init(&failed);
	list_move_all(&failed, requests);
	while ((member = list_shift(&failed)))
		finish(container_of(member, struct kube_request, member), outcome);
}

static unsigned bounded_wait(int64_t seconds)
{
	if (seconds < 0)
		return 0;
	return seconds < RETRY_AFTER_SECONDS_MAX ? (unsigned)seconds : RETRY_AFTER_SECONDS_MAX;
}

void kube_outcome_of_status(struct kube_outcome *outcome, unsigned code, json_object *status)
{
	json_object *wait = json_at(status, "details", "retryAfterSeconds");
	const char *message = json_get_text(status, "message");

	*outcome = (struct kube_outcome){ .status = code,
					  .retry_after_seconds =
						  bounded_wait(json_object_get_int64(wait)) };
	json_for_each (cause, json_at(status, "details", "causes"))
		outcome->version_is_too_large |=
			text_equal(json_get_text(cause, "reason"), "ResourceVersionTooLarge");
	error_format(&outcome->error, 0, "HTTP status %u%s%.400s", code, message ? ": " : "",
		     message ? message : "");
}

static void describe_refusal(struct kube_request *request, struct kube_outcome *outcome)
{
	curl_off_t wait = 0;
	AUTO_PUT json_object *status = NULL;

	vector_push(&request->error_body, '\0');
	status = json_parse((char *)request->error_body.items, NULL, NULL);
	kube_outcome_of_status(outcome, (unsigned)request->status, status);
	curl_easy_getinfo(request->transfer, CURLINFO_RETRY_AFTER, &wait);
	if (wait > 0)
		outcome->retry_after_seconds = bounded_wait(wait);
	if (request->status == HTTP_STATUS_UNAUTHORIZED)
		credentials_discard(&request->client->credentials);
}

static void on_transfer_done(CURL *transfer, CURLcode result)
{
	struct kube_outcome outcome = { 0 };
	struct kube_request *request;

	curl_easy_getinfo(transfer, CURLINFO_PRIVATE, (char **)&request);
	outcome.status = (unsigned)request->status;
	if (request->status && request->status != HTTP_STATUS_OK)
		describe_refusal(request, &outcome);
	else if (result || !request->status)
		error_format(&outcome.error, 0, "%s",
			     *request->curl_error ? request->curl_error
						  : curl_easy_strerror(result));
	else
		outcome.succeeded = true;
	finish(request, &outcome);
}

/* Every later request would be sent into the same dead connection. */
static void drop_connections(struct kube_client *client, const struct kube_outcome *outcome)
{
	list_for_each (member, &client->running)
		transport_remove(client->transport,
				 container_of(member, struct kube_request, member)->transfer);
	transport_free(client->transport);
	client->transport = transport_new(client->loop, on_transfer_done);
	finish_all(&client->running, outcome);
}

static void on_silence(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct kube_request *request = context;
	struct kube_outcome outcome = { .fell_silent = true, .status = (unsigned)request->status };

	error_format(&outcome.error, 0, "the API server has stopped responding");
	if (request->status)
		finish(request, &outcome);
	else
		drop_connections(request->client, &outcome);
}

static size_t on_header(char *line, size_t one UNUSED, size_t size, void *context)
{
	struct kube_request *request = context;
	long status = 0;

	curl_easy_getinfo(request->transfer, CURLINFO_RESPONSE_CODE, &status);
	if (request->status || status < HTTP_STATUS_OK || (*line != '\r' && *line != '\n'))
		return size;
	request->status = status == HTTP_STATUS_CREATED ? HTTP_STATUS_OK : status;
	evtimer_add(request->silence, AFTER_MS(request->client->silence_ms));
	if (request->status == HTTP_STATUS_OK && request->handlers->opened)
		request->handlers->opened(request->context);
	return size;
}

static size_t on_body(char *bytes, size_t one UNUSED, size_t size, void *context)
{
	struct kube_request *request = context;

	if (request->status == HTTP_STATUS_OK) {
		evtimer_add(request->silence, AFTER_MS(request->client->silence_ms));
		request->handlers->received(request->context, bytes, size);
	} else if (request->error_body.count < ERROR_BODY_MAX) {
		vector_append(&request->error_body, bytes, size);
	}
	return size;
}

static void send_request(struct kube_request *request)
{
	struct kube_client *client = request->client;
	CURL *transfer = transfer_new(&client->credentials.config,
				      credentials_identity(&client->credentials), request->path,
				      &request->lists);

	if (request->body)
		transfer_set_body(transfer, request->method, request->body, &request->lists);
	curl_easy_setopt(transfer, CURLOPT_PRIVATE, request);
	curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, request->curl_error);
	curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(transfer, CURLOPT_HEADERDATA, request);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, request);
	request->transfer = transfer;
	list_append(&client->running, &request->member);
	evtimer_add(request->silence, AFTER_MS(request->timeout_ms));
	transport_add(client->transport, transfer);
}

static void on_credentials(void *context, const struct error *error)
{
	struct kube_client *client = context;
	struct list *member;

	if (error) {
		finish_all(&client->waiting, &(struct kube_outcome){ .error = *error });
		return;
	}
	while ((member = list_shift(&client->waiting)))
		send_request(container_of(member, struct kube_request, member));
}

struct kube_request *kube_send(struct kube_client *client, const char *method, const char *path,
			       const char *body, unsigned timeout_ms,
			       const struct kube_handlers *handlers, void *context)
{
	struct kube_request *request = xzalloc(sizeof(*request));

	request->client = client;
	request->handlers = handlers;
	request->context = context;
	request->path = xstrdup(path);
	request->method = method;
	request->body = body ? xstrdup(body) : NULL;
	request->timeout_ms = timeout_ms;
	request->silence = must(evtimer_new(client->loop, on_silence, request));
	if (credentials_refresh(&client->credentials))
		send_request(request);
	else
		list_append(&client->waiting, &request->member);
	return request;
}

int kube_client_open(struct kube_client **out, const struct kube_origin *origin,
		     unsigned silence_ms, struct error *error)
{
	struct kube_client *client;
	struct kube_config config;

	if (kube_config_load(&config, origin, error)) {
		kube_config_free(&config);
		return -EINVAL;
	}
	*out = client = xzalloc(sizeof(*client));
	must(curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : client);
	client->loop = must(event_base_new());
	client->credentials = (struct credentials){ client->loop,   origin, silence_ms,
						    on_credentials, client, .config = config };
	client->silence_ms = silence_ms;
	client->transport = transport_new(client->loop, on_transfer_done);
	list_init(&client->waiting);
	list_init(&client->running);
	list_init(&client->new_watches);
	return 0;
}

void kube_client_close(struct kube_client *client)
{
	transport_free(client->transport);
	credentials_free(&client->credentials);
	event_base_free(client->loop);
	free(client);
	curl_global_cleanup();
}

struct event_base *kube_client_loop(const struct kube_client *client)
{
	return client->loop;
}

unsigned kube_client_silence_ms(const struct kube_client *client)
{
	return client->silence_ms;
}

const char *kube_client_server(const struct kube_client *client)
{
	return client->credentials.config.server;
}

struct list *kube_client_new_watches(struct kube_client *client)
{
	return &client->new_watches;
}
