#include "sources/externaldns/webhook/protocol.h"

#include "lib/base/text.h"
#include "lib/kube/stream_decoder.h"

#define MEDIA_TYPE "application/external.dns.webhook+json;version=1"
#define TRIES_MAX 5
#define UNSERVED "not served"
/* json-c takes a hundred times the size of a body that is all brackets. */
#define BODY_VALUES_MAX 3000000
#define BODY_OBJECTS_MAX 500000

static int fail(struct evhttp_request *request, int status, const char *why)
{
	AUTO_FREE char *text = text_printable(why);

	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
	return status;
}

static int succeed(struct evhttp_request *request, json_object *value)
{
	http_set_body(request, MEDIA_TYPE, json_format(value, false));
	return HTTP_OK;
}

/* Returns a status, or 0. A web page can make a browser send to loopback, and sends no Origin once
 * its own name points there. */
static int check_request(struct evhttp_request *request, enum evhttp_cmd_type methods)
{
	if (evhttp_find_header(evhttp_request_get_input_headers(request), "Origin"))
		return fail(
			request, HTTP_FORBIDDEN,
			"the webhook refuses requests from browsers, which have an Origin header");
	if (http_host_is_foreign(request))
		return fail(request, HTTP_FORBIDDEN,
			    "the Host header must be localhost or an address");
	return evhttp_request_get_command(request) & methods
		       ? 0
		       : fail(request, HTTP_BADREQUEST, "the method is not supported here");
}

static int parse_body(struct evhttp_request *request, json_object **body, struct error *error)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	size_t size = evbuffer_get_length(input), values = 0, objects = 0;
	const char *text;

	evbuffer_add(input, "", 1);
	text = (const char *)evbuffer_pullup(input, -1);
	for (size_t i = 0; i < size; i++) {
		values += text[i] == ',' || text[i] == '[' || text[i] == '{';
		objects += text[i] == '{';
	}
	if (values > BODY_VALUES_MAX || objects > BODY_OBJECTS_MAX)
		return error_set(error, "it has more than %d values, or %d objects",
				 BODY_VALUES_MAX, BODY_OBJECTS_MAX);
	*body = json_parse(text, &(struct json_options){ VALUE_DEPTH_MAX, .is_strict = true },
			   error);
	return *error->text ? -EINVAL : 0;
}

/* Returns a status, or 0. */
static int read_body(struct evhttp_request *request, json_object **body,
		     int (*check_form)(json_object *body, struct error *error))
{
	struct error error;

	if (!parse_body(request, body, &error) && !check_form(*body, &error))
		return 0;
	error_prepend(&error, "the body");
	return fail(request, HTTP_BADREQUEST, error.text);
}

static void add_rules(json_object *filter, const char *key, const domain_rules *rules)
{
	json_object *list = rules->count ? json_set_array(filter, key) : NULL;

	vector_for_each (rule, rules) {
		struct name_text name = name_text(rule->name);
		AUTO_FREE char *text = xformat("%s%.*s", rule->only_below ? "." : "",
					       (int)strlen(name.text) - 1, name.text);

		json_append_text(list, text);
	}
}

static int negotiate(void *context, struct evhttp_request *request)
{
	const struct externaldns_options *options = ((struct provider *)context)->scope.options;
	int status = check_request(request, EVHTTP_REQ_GET);
	AUTO_PUT json_object *filter = json_object_new_object();

	if (status)
		return status;
	add_rules(filter, "include", &options->included);
	add_rules(filter, "exclude", &options->excluded);
	return succeed(request, filter);
}

/* `error` is NULL once all is well again. */
static int report(struct provider *provider, struct evhttp_request *request, const char *subject,
		  const struct error *error, int status)
{
	diagnostic_vector diagnostics = { 0 };

	if (error)
		diagnostics_add(&diagnostics, VERDICT_INVALID, "%s", error->text);
	provider->report(provider, subject, &diagnostics);
	return error ? fail(request, HTTP_INTERNAL, error->text) : status;
}

static int get_records(struct provider *provider, struct evhttp_request *request)
{
	AUTO_PUT json_object *endpoints = json_object_new_array();
	diagnostic_vector unserved = { 0 };
	struct error error;

	if (provider->storage->load(provider->storage, endpoints, &unserved, &error)) {
		diagnostics_free(&unserved);
		return report(provider, request, "reading", &error, 0);
	}
	provider->report(provider, UNSERVED, &unserved);
	if (provider->was_unreadable)
		provider->publish(provider, endpoints);
	provider->was_unreadable = false;
	return report(provider, request, "reading", NULL, succeed(request, endpoints));
}

/*
 * ExternalDNS sends all that differs as one change, and sends it again if that fails. So no
 * endpoint may fail it, or no name would ever change.
 */
static int apply_once(struct provider *provider, json_object *changes, struct error *error)
{
	AUTO_PUT json_object *present = json_object_new_array(), *result = json_object_new_array();
	struct storage *storage = provider->storage;
	diagnostic_vector unserved = { 0 };
	int err = storage->load(storage, present, &unserved, error);

	diagnostics_free(&unserved);
	if (!err)
		err = changes_apply(changes, present, result, error);
	if (!err)
		err = storage->save(storage, result, &unserved, error);
	if (err) {
		diagnostics_free(&unserved);
		return err;
	}
	provider->report(provider, UNSERVED, &unserved);
	provider->publish(provider, result);
	return 0;
}

/* Writing an object's status gives it a new version, which may come between a load and a save. */
static int apply(struct provider *provider, json_object *changes, struct error *error)
{
	int err = -EBUSY;

	for (int tries = 0; err == -EBUSY && tries < TRIES_MAX; tries++)
		err = apply_once(provider, changes, error);
	return err;
}

static int serve_records(void *provider, struct evhttp_request *request)
{
	int status = check_request(request, EVHTTP_REQ_GET | EVHTTP_REQ_POST);
	AUTO_PUT json_object *changes = NULL;
	struct error error;

	if (status)
		return status;
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
		return get_records(provider, request);
	status = read_body(request, &changes, changes_check_form);
	if (status)
		return status;
	changes_warn_of_unknown_keys(changes);
	return report(provider, request, "the last change",
		      apply(provider, changes, &error) ? &error : NULL, HTTP_NOCONTENT);
}

/* An endpoint that can never be served is not to win a name from another object's. */
static int adjust(void *context, struct evhttp_request *request)
{
	int status = check_request(request, EVHTTP_REQ_POST);
	struct provider *provider = context;
	AUTO_PUT json_object *wanted = NULL, *result = json_object_new_array();
	diagnostic_vector diagnostics = { 0 };

	if (!status)
		status = read_body(request, &wanted, endpoints_check_form);
	if (status)
		return status;
	endpoints_adjust(&provider->scope, wanted, result, &diagnostics);
	provider->report(provider, "left out of the plan", &diagnostics);
	return succeed(request, result);
}

const struct http_route provider_routes[] = {
	{ "/", .respond = negotiate },
	{ "/records", .respond = serve_records },
	{ "/adjustendpoints", .respond = adjust },
	{ 0 },
};
