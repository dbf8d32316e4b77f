#include "lib/etcd/grpc.h"

#include "lib/base/version.h"
#include "lib/dns/wire.h"

/* A byte that says whether the message is compressed, and its length. */
#define FRAME_HEADER_BYTES 5
#define KEEPALIVE_SECONDS 2L

static size_t on_body(char *bytes, size_t one UNUSED, size_t size, void *context)
{
	struct grpc_stream *stream = context;

	if (stream->taken) {
		stream->replies.count -= stream->taken;
		memmove(stream->replies.items, stream->replies.items + stream->taken,
			stream->replies.count);
		stream->taken = 0;
	}
	if (stream->replies.count + size > GRPC_BYTES_MAX)
		return 0;
	vector_append(&stream->replies, bytes, size);
	return size;
}

/* Trailers come here too. */
static size_t on_header(char *bytes, size_t one UNUSED, size_t size, void *context)
{
	AUTO_FREE char *line = must(strndup(bytes, size));
	struct grpc_stream *stream = context;
	char *value = line, *name = strsep(&value, " "), *message;

	if (!value)
		return size;
	value[strcspn(value, "\r\n")] = '\0';
	if (!strcmp(name, "grpc-status:")) {
		stream->status = (enum grpc_status)strtol(value, NULL, 10);
	} else if (!strcmp(name, "grpc-message:")) {
		message = must(curl_easy_unescape(NULL, value, 0, NULL));
		snprintf(stream->message, sizeof(stream->message), "%s", message);
		curl_free(message);
	}
	return size;
}

static void set_connection(CURL *transfer, const struct grpc_channel *channel)
{
	bool has_tls = !strncmp(channel->url, "https:", strlen("https:"));

	curl_easy_setopt(transfer, CURLOPT_PROXY, "");
	curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L); /* or it waits for a name's look-up */
	curl_easy_setopt(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(transfer, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
	curl_easy_setopt(transfer, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);
	if (!has_tls) {
		/* libcurl 7.88 fails the second request on such a connection. */
		curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION,
				 (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
		curl_easy_setopt(transfer, CURLOPT_FRESH_CONNECT, 1L);
		curl_easy_setopt(transfer, CURLOPT_FORBID_REUSE, 1L);
		return;
	}
	curl_easy_setopt(transfer, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	if (channel->tls->ca) {
		curl_easy_setopt(transfer, CURLOPT_CAINFO, channel->tls->ca);
		curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(transfer, CURLOPT_SSLCERT, channel->tls->certificate);
	curl_easy_setopt(transfer, CURLOPT_SSLKEY, channel->tls->key);
	curl_easy_setopt(transfer, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would prompt for one */
}

static void add_headers(struct grpc_stream *stream, const char *const *headers)
{
	while (*headers)
		stream->headers = must(curl_slist_append(stream->headers, *headers++));
}

static void connect_later(struct grpc_channel *channel)
{
	if (!channel->multi)
		channel->multi = must(curl_multi_init());
}

void grpc_stream_open(struct grpc_stream *stream, struct grpc_channel *channel, const char *path,
		      const char *const *headers, const byte_vector *request)
{
	AUTO_FREE char *url = xformat("%s%s", channel->url, path);
	CURL *transfer = must(curl_easy_init());
	uint8_t frame[FRAME_HEADER_BYTES] = { 0 };

	*stream = (struct grpc_stream){ .status = GRPC_NO_STATUS, .transfer = transfer };
	wire_set_u32(frame + 1, (uint32_t)request->count);
	vector_append(&stream->request, frame, sizeof(frame));
	vector_append(&stream->request, request->items, request->count);
	add_headers(stream, TEXTS("content-type: application/grpc", "te: trailers", "expect:"));
	add_headers(stream, headers);
	set_connection(transfer, channel);
	curl_easy_setopt(transfer, CURLOPT_URL, url);
	curl_easy_setopt(transfer, CURLOPT_USERAGENT, "wiredns/" WIREDNS_VERSION);
	curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, stream->headers);
	curl_easy_setopt(transfer, CURLOPT_POSTFIELDSIZE, (long)stream->request.count);
	curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, stream->request.items);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, stream);
	curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(transfer, CURLOPT_HEADERDATA, stream);
	curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, stream->curl_message);
	curl_easy_setopt(transfer, CURLOPT_PRIVATE, stream);
	connect_later(channel);
	must(curl_multi_add_handle(channel->multi, transfer) ? NULL : transfer);
}

const uint8_t *grpc_stream_take(struct grpc_stream *stream, size_t *size)
{
	size_t left = stream->replies.count - stream->taken;
	const uint8_t *frame;

	if (left < FRAME_HEADER_BYTES)
		return NULL;
	frame = stream->replies.items + stream->taken;
	*size = wire_get_u32(frame + 1);
	if (*size > left - FRAME_HEADER_BYTES)
		return NULL;
	stream->taken += FRAME_HEADER_BYTES + *size;
	return frame + FRAME_HEADER_BYTES;
}

int grpc_stream_check(const struct grpc_stream *stream, struct error *error)
{
	if (stream->status == GRPC_OK)
		return 0;
	if (stream->status != GRPC_NO_STATUS)
		return error_set(error, "%s", stream->message);
	if (stream->result == CURLE_WRITE_ERROR)
		return error_set(error, "its reply is longer than %d bytes", GRPC_BYTES_MAX);
	if (!stream->result)
		return error_set(error, "it does not speak gRPC: give one of etcd's client URLs");
	return error_set(error, "%s",
			 *stream->curl_message ? stream->curl_message
					       : curl_easy_strerror(stream->result));
}

void grpc_stream_close(struct grpc_stream *stream, struct grpc_channel *channel)
{
	if (!stream->transfer)
		return;
	curl_multi_remove_handle(channel->multi, stream->transfer);
	curl_easy_cleanup(stream->transfer);
	curl_slist_free_all(stream->headers);
	vector_free(&stream->request);
	vector_free(&stream->replies);
	*stream = (struct grpc_stream){ 0 };
}

void grpc_poll(struct grpc_channel *channel, int wake_fd, unsigned ms)
{
	struct curl_waitfd wake = { wake_fd, .events = CURL_WAIT_POLLIN };
	const CURLMsg *message;
	int count;

	connect_later(channel);
	curl_multi_poll(channel->multi, &wake, 1, (int)ms, NULL);
	curl_multi_perform(channel->multi, &count);
	while ((message = curl_multi_info_read(channel->multi, &count))) {
		struct grpc_stream *stream;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&stream);
		stream->has_ended = true;
		stream->result = message->data.result;
	}
}

void grpc_disconnect(struct grpc_channel *channel)
{
	curl_multi_cleanup(channel->multi);
	channel->multi = NULL;
}
