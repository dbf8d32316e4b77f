/* A reply from etcd, as gRPC frames it. */
#include "selftests/fuzz/fuzz.h"

#include "lib/etcd/grpc.h"
#include "lib/etcd/messages.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct grpc_stream stream = { .replies = { (uint8_t *)data, size, size } };
	const uint8_t *message;
	struct error error;

	while ((message = grpc_stream_take(&stream, &size))) {
		for (enum etcd_method method = 0; method <= ETCD_AUTHENTICATE; method++) {
			AUTO_REPLY struct etcd_reply reply = { 0 };

			if (etcd_reply_decode(&reply, method, message, size, &error))
				continue;
			vector_for_each (change, &reply.changes)
				must_hold(strlen(change->key) <= size);
		}
	}
	return 0;
}
