#include "resolver/exchange.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <unistd.h>

#include "base/random.h"
#include "dns/wire.h"

#define DATAGRAMS_PER_TURN 16

struct exchange {
	struct event_base *loop;
	const union endpoint *upstream;
	struct query query;
	exchange_fn *done;
	void *context;
	struct event *udp;
	struct bufferevent *tcp;
};

static size_t write_query(const struct exchange *exchange, uint8_t wire[DNS_PLAIN_UDP_MAX])
{
	struct writer writer;

	writer_start(&writer, &exchange->query, wire, DNS_PLAIN_UDP_MAX);
	return writer_finish(&writer, exchange->query.flags, DNS_NOERROR);
}

static bool send_udp(const struct exchange *exchange)
{
	uint8_t wire[DNS_PLAIN_UDP_MAX];

	return send(event_get_fd(exchange->udp), wire, write_query(exchange, wire), 0) >= 0;
}

static void close_sockets(struct exchange *exchange)
{
	if (exchange->udp) {
		int fd = event_get_fd(exchange->udp);

		event_free(exchange->udp);
		close(fd);
	}
	if (exchange->tcp)
		bufferevent_free(exchange->tcp);
	exchange->udp = NULL;
	exchange->tcp = NULL;
}

/* `wire` is NULL if there is no reply. */
static void finish(struct exchange *exchange, const uint8_t *wire, size_t size)
{
	struct response response;
	bool parsed = wire && !response_parse(&response, wire, size);

	close_sockets(exchange);
	exchange->done(exchange->context, parsed ? &response : NULL);
	if (parsed)
		response_free(&response);
}

static void on_tcp_data(struct bufferevent *tcp, void *context)
{
	struct evbuffer *input = bufferevent_get_input(tcp);
	struct exchange *exchange = context;
	const uint8_t *wire = evbuffer_pullup(input, 2);
	size_t size = wire ? wire_get_u16(wire) : 0;

	wire = evbuffer_pullup(input, (ssize_t)size + 2);
	if (wire)
		finish(exchange,
		       response_matches(wire + 2, size, &exchange->query) ? wire + 2 : NULL, size);
}

static void on_tcp_event(struct bufferevent *tcp UNUSED, short events, void *exchange)
{
	if (!(events & BEV_EVENT_CONNECTED))
		finish(exchange, NULL, 0);
}

static void switch_to_tcp(struct exchange *exchange)
{
	uint8_t wire[2 + DNS_PLAIN_UDP_MAX];
	size_t size = write_query(exchange, wire + 2);

	close_sockets(exchange);
	wire_set_u16(wire, (unsigned)size);
	exchange->tcp = must(bufferevent_socket_new(exchange->loop, -1, BEV_OPT_CLOSE_ON_FREE));
	if (bufferevent_socket_connect(exchange->tcp, &exchange->upstream->any,
				       (int)endpoint_size(exchange->upstream))) {
		finish(exchange, NULL, 0);
		return;
	}
	bufferevent_setcb(exchange->tcp, on_tcp_data, NULL, on_tcp_event, exchange);
	bufferevent_write(exchange->tcp, wire, 2 + size);
	bufferevent_enable(exchange->tcp, EV_READ);
}

/* A server from before EDNS rejects it, often without repeating the question (RFC 6891, 7). */
static bool rejects_edns(const struct exchange *exchange, const uint8_t *wire, size_t size)
{
	return exchange->query.has_edns && size >= DNS_HEADER_SIZE &&
	       wire_get_u16(wire) == exchange->query.id &&
	       (wire_get_u16(wire + 2) & (DNS_FLAG_QR | DNS_RCODE_MASK)) ==
		       (DNS_FLAG_QR | DNS_FORMERR);
}

static void on_udp_data(evutil_socket_t fd, short events UNUSED, void *context)
{
	struct exchange *exchange = context;
	uint8_t wire[DNS_MESSAGE_MAX];

	/* The socket is connected, so the kernel has matched the sender. */
	for (int i = 0; i < DATAGRAMS_PER_TURN; i++) {
		ssize_t size = recv(fd, wire, sizeof(wire), 0);

		if (size < 0) {
			if (errno != EAGAIN && errno != EINTR)
				finish(exchange, NULL, 0);
			return;
		}
		if (rejects_edns(exchange, wire, (size_t)size)) {
			exchange->query.has_edns = false;
			exchange->query.id = (uint16_t)random_u32();
			send_udp(exchange);
		} else if (response_matches(wire, (size_t)size, &exchange->query)) {
			if (wire_get_u16(wire + 2) & DNS_FLAG_TC)
				switch_to_tcp(exchange);
			else
				finish(exchange, wire, (size_t)size);
			return;
		}
	}
}

struct exchange *exchange_start(struct event_base *loop, const union endpoint *upstream,
				const struct query *question, exchange_fn *done, void *context)
{
	int fd = socket(upstream->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct exchange *exchange;

	if (fd < 0)
		return NULL;
	exchange = xzalloc(sizeof(*exchange));
	*exchange = (struct exchange){ .loop = loop,
				       .upstream = upstream,
				       .query = *question,
				       .done = done,
				       .context = context };
	exchange->query.id = (uint16_t)random_u32();
	exchange->udp = must(event_new(loop, fd, EV_READ | EV_PERSIST, on_udp_data, exchange));
	if (connect(fd, &upstream->any, endpoint_size(upstream)) || !send_udp(exchange) ||
	    event_add(exchange->udp, NULL)) {
		exchange_free(exchange);
		return NULL;
	}
	return exchange;
}

void exchange_resend(struct exchange *exchange)
{
	if (exchange->udp)
		send_udp(exchange);
}

void exchange_free(struct exchange *exchange)
{
	if (!exchange)
		return;
	close_sockets(exchange);
	free(exchange);
}
