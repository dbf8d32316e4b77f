#include "lib/http/client.h"

#include <curl/curl.h>

#include "lib/base/hashmap.h"
#include "lib/base/version.h"

struct http_client {
	CURL *transfer;
	const _Atomic bool *is_stopping;
	long timeout_seconds;
	byte_vector reply;
};

static size_t on_body(char *bytes, size_t one UNUSED, size_t size, void *context)
{
	struct http_client *client = context;

	if (client->reply.count + size > HTTP_CLIENT_REPLY_BYTES_MAX)
		return 0;
	vector_append(&client->reply, bytes, size);
	return size;
}

static int on_progress(void *client, curl_off_t a UNUSED, curl_off_t b UNUSED, curl_off_t c UNUSED,
		       curl_off_t d UNUSED)
{
	return *((struct http_client *)client)->is_stopping;
}

struct http_client *http_client_new(unsigned timeout_seconds, const _Atomic bool *is_stopping)
{
	struct http_client *client = xzalloc(sizeof(*client));

	must(curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : client);
	client->transfer = must(curl_easy_init());
	client->timeout_seconds = timeout_seconds;
	client->is_stopping = is_stopping;
	return client;
}

void http_client_free(struct http_client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->transfer);
	curl_global_cleanup();
	free(client);
}

static void set_tls(CURL *transfer, const struct http_client_tls *tls)
{
	if (tls->authority) {
		curl_easy_setopt(transfer, CURLOPT_CAINFO, tls->authority);
		curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(transfer, CURLOPT_SSLCERT, tls->certificate);
	curl_easy_setopt(transfer, CURLOPT_SSLKEY, tls->key);
	curl_easy_setopt(transfer, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would prompt for one */
	curl_easy_setopt(transfer, CURLOPT_SSL_VERIFYPEER, tls->is_insecure ? 0L : 1L);
	curl_easy_setopt(transfer, CURLOPT_SSL_VERIFYHOST, tls->is_insecure ? 0L : 2L);
}

static void add_header(struct curl_slist **headers, const char *name, const char *value)
{
	AUTO_FREE char *line = value ? xformat("%s: %s", name, value) : NULL;

	if (line)
		*headers = must(curl_slist_append(*headers, line));
}

/* A reset keeps the connections. */
static CURLcode perform(struct http_client *client, const struct http_client_call *call)
{
	CURL *transfer = client->transfer;
	struct curl_slist *headers = NULL;
	CURLcode result;

	curl_easy_reset(transfer);
	curl_easy_setopt(transfer, CURLOPT_URL, call->url);
	curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(transfer, CURLOPT_PROXY, "");
	curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(transfer, CURLOPT_TIMEOUT, client->timeout_seconds);
	curl_easy_setopt(transfer, CURLOPT_USERAGENT, "wiredns/" WIREDNS_VERSION);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, client);
	curl_easy_setopt(transfer, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(transfer, CURLOPT_XFERINFODATA, client);
	curl_easy_setopt(transfer, CURLOPT_NOPROGRESS, 0L);
	if (call->tls)
		set_tls(transfer, call->tls);
	if (call->body)
		curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, json_format(call->body, false));
	add_header(&headers, "Accept", "application/json");
	add_header(&headers, "Content-Type", call->body ? "application/json" : NULL);
	add_header(&headers, "X-Auth-Token", call->auth_token);
	add_header(&headers, "X-Subject-Token", call->subject_token);
	curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, headers);
	result = curl_easy_perform(transfer);
	curl_slist_free_all(headers);
	return result;
}

json_object *http_client_call(struct http_client *client, struct http_client_call *call,
			      struct error *error)
{
	CURLcode result = perform(client, call);
	json_object *reply = NULL;

	curl_easy_getinfo(client->transfer, CURLINFO_RESPONSE_CODE, &call->status);
	vector_push(&client->reply, 0);
	if (result == CURLE_WRITE_ERROR)
		error_format(error, 0, "the reply is longer than %d bytes",
			     HTTP_CLIENT_REPLY_BYTES_MAX);
	else if (result)
		error_format(error, 0, "%s", curl_easy_strerror(result));
	else if (call->status != 200 && !(call->body && call->status == 201))
		error_format(error, 0, "HTTP status %ld", call->status);
	else if (!(reply = json_parse((char *)client->reply.items, NULL, NULL)))
		error_format(error, 0, "the reply is cut short, or is not JSON");
	if (reply && call->digest)
		*call->digest = hash_bytes(client->reply.items, client->reply.count, *call->digest);
	vector_free(&client->reply);
	return reply;
}

const char *http_client_header(struct http_client *client, const char *name)
{
	struct curl_header *header;

	return curl_easy_header(client->transfer, name, 0, CURLH_HEADER, -1, &header)
		       ? NULL
		       : header->value;
}

char *http_escape(const char *text)
{
	char *escaped = must(curl_easy_escape(NULL, text, 0)), *copy = xstrdup(escaped);

	curl_free(escaped);
	return copy;
}

bool http_is_token(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at <= ' ' || *at > '~')
			return false;
	}
	return *text;
}
