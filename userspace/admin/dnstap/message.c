#include "admin/dnstap/message.h"

#include "admin/dnstap/frame_stream.h"
#include "lib/base/clock.h"
#include "lib/base/protobuf.h"
#include "lib/base/version.h"
#include "lib/dns/wire.h"

#define NS_PER_SECOND (1000 * NS_PER_MS)

/* The numbers of dnstap.proto. */
enum dnstap_field {
	DNSTAP_IDENTITY = 1,
	DNSTAP_VERSION = 2,
	DNSTAP_EXTRA = 3,
	DNSTAP_MESSAGE = 14,
	DNSTAP_TYPE = 15,
};

enum message_field {
	MESSAGE_TYPE = 1,
	SOCKET_FAMILY = 2,
	SOCKET_PROTOCOL = 3,
	QUERY_ADDRESS = 4,
	RESPONSE_ADDRESS = 5,
	QUERY_PORT = 6,
	RESPONSE_PORT = 7,
	QUERY_TIME_SEC = 8,
	QUERY_TIME_NSEC = 9,
	QUERY_MESSAGE = 10,
	RESPONSE_TIME_SEC = 12,
	RESPONSE_TIME_NSEC = 13,
	RESPONSE_MESSAGE = 14,
};

enum {
	TYPE_MESSAGE = 1
};
enum {
	CLIENT_QUERY = 5,
	CLIENT_RESPONSE = 6
};
enum {
	FAMILY_INET = 1,
	FAMILY_INET6 = 2
};
enum {
	PROTOCOL_UDP = 1,
	PROTOCOL_TCP = 2
};

static void put_flow(byte_vector *out, const struct client_flow *flow)
{
	struct ip client = sockaddr_ip(&flow->client), server = sockaddr_ip(&flow->server);

	pb_put_number(out, SOCKET_FAMILY, client.is_ipv6 ? FAMILY_INET6 : FAMILY_INET);
	pb_put_number(out, SOCKET_PROTOCOL, flow->is_tcp ? PROTOCOL_TCP : PROTOCOL_UDP);
	pb_put_bytes(out, QUERY_ADDRESS, client.bytes, ip_size(&client));
	pb_put_bytes(out, RESPONSE_ADDRESS, server.bytes, ip_size(&server));
	pb_put_number(out, QUERY_PORT, sockaddr_port(&flow->client));
	pb_put_number(out, RESPONSE_PORT, sockaddr_port(&flow->server));
}

/* `boot_ns` is the Unix time at which the event's clock was 0. */
static void put_message(byte_vector *out, const struct query_event *event, bool is_reply,
			uint64_t boot_ns)
{
	uint64_t asked_ns = boot_ns + event->asked_ns, answered_ns = boot_ns + event->answered_ns;

	pb_put_number(out, MESSAGE_TYPE, is_reply ? CLIENT_RESPONSE : CLIENT_QUERY);
	put_flow(out, &event->flow);
	pb_put_number(out, QUERY_TIME_SEC, asked_ns / NS_PER_SECOND);
	pb_put_fixed32(out, QUERY_TIME_NSEC, asked_ns % NS_PER_SECOND);
	if (!is_reply) {
		pb_put_bytes(out, QUERY_MESSAGE, event->query, event->query_size);
		return;
	}
	pb_put_number(out, RESPONSE_TIME_SEC, answered_ns / NS_PER_SECOND);
	pb_put_fixed32(out, RESPONSE_TIME_NSEC, answered_ns % NS_PER_SECOND);
	pb_put_bytes(out, RESPONSE_MESSAGE, event->reply, event->reply_size);
}

static void put_frame(byte_vector *out, const byte_vector *message, const char *identity,
		      enum answerer by)
{
	size_t start = out->count;

	vector_append(out, (uint8_t[FRAME_LENGTH_SIZE]){ 0 }, FRAME_LENGTH_SIZE);
	pb_put_text(out, DNSTAP_IDENTITY, identity);
	pb_put_text(out, DNSTAP_VERSION, "wiredns " WIREDNS_VERSION);
	pb_put_text(out, DNSTAP_EXTRA, answerer_name(by));
	pb_put_bytes(out, DNSTAP_MESSAGE, message->items, message->count);
	pb_put_number(out, DNSTAP_TYPE, TYPE_MESSAGE);
	wire_set_u32(out->items + start, (uint32_t)(out->count - start - FRAME_LENGTH_SIZE));
}

void dnstap_encode(byte_vector *frames, const struct query_event *event, const char *identity)
{
	uint64_t boot_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
	AUTO_VECTOR byte_vector message = { 0 };

	vector_reserve(&message, 128 + event->query_size + event->reply_size);
	put_message(&message, event, false, boot_ns);
	put_frame(frames, &message, identity, event->by);
	if (!event->reply_size)
		return;
	message.count = 0;
	put_message(&message, event, true, boot_ns);
	put_frame(frames, &message, identity, event->by);
}
