/*
 * gRPC over libcurl's HTTP/2, for one thread. etcd's JSON gateway is no use: with authentication
 * on, it refuses every client certificate that has a common name.
 */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

#define GRPC_BYTES_MAX (256 << 20)

enum grpc_status {
	GRPC_NO_STATUS = -1,
	GRPC_OK = 0,
	GRPC_INVALID_ARGUMENT = 3,
	GRPC_PERMISSION_DENIED = 7,
	GRPC_RESOURCE_EXHAUSTED = 8,
	GRPC_FAILED_PRECONDITION = 9,
	GRPC_UNAUTHENTICATED = 16,
};

/* Paths, which are read for each connection. Each may be NULL. */
struct grpc_tls {
	char *ca, *certificate, *key;
};

/* Zeroed but for the first two, it has no connection. */
struct grpc_channel {
	const char *url;
	const struct grpc_tls *tls;
	CURLM *multi;
};

/* One request, and its replies. It must stay in place until grpc_stream_close(). */
struct grpc_stream {
	bool has_ended;
	enum grpc_status status;

	CURL *transfer;
	CURLcode result;
	struct curl_slist *headers;
	byte_vector request, replies;
	size_t taken; /* of `replies` */
	char message[CURL_ERROR_SIZE], curl_message[CURL_ERROR_SIZE];
};

/* `headers` is from TEXTS(). */
void grpc_stream_open(struct grpc_stream *stream, struct grpc_channel *channel, const char *path,
		      const char *const *headers, const byte_vector *request);
/* The next whole reply, which lasts until the next poll; or NULL. */
const uint8_t *grpc_stream_take(struct grpc_stream *stream, size_t *size);
/* Says why a stream has ended, unless all is well. */
MUST_CHECK int grpc_stream_check(const struct grpc_stream *stream, struct error *error);
/* A zeroed one may be closed too. */
void grpc_stream_close(struct grpc_stream *stream, struct grpc_channel *channel);

/* Waits up to `ms` for the streams, or until `wake_fd` is readable. */
void grpc_poll(struct grpc_channel *channel, int wake_fd, unsigned ms);
/* It must have no streams. */
void grpc_disconnect(struct grpc_channel *channel);
