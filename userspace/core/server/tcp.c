/* DNS over TCP (RFC 7766): queries are pipelined, and replies go out as they become ready. */
#include "core/server/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "lib/base/acceptor.h"
#include "lib/base/clock.h"
#include "lib/base/shares.h"

/* Past either of these, a connection's further queries wait. */
#define PENDING_MAX 128
#define UNSENT_MAX (128 << 10)
#define TRANSFER_MS_MAX (3600 * 1000ULL)

struct tcp_server {
	struct event_base *loop;
	struct resolver *resolver;
	struct list connections;
	struct connection_shares shares;
	size_t max_count;
	unsigned idle_seconds;
	uint8_t reply[DNS_MESSAGE_MAX];
};

/* A closed connection lingers, with no `stream`, until its pending replies have come. */
struct connection {
	struct list member;
	struct share share;
	struct tcp_server *server;
	struct bufferevent *stream;
	struct event *idle_timer;
	struct tcp_client client;
	uint64_t began_ms;
	unsigned pending;
	struct reply_stream *transfer; /* further queries wait for its end */
	uint64_t transfer_due_ms;
	uint64_t written, delivered; /* bytes, the latter when it was last checked */
	bool has_asked, is_busy, client_finished;
};

static void end_transfer(struct connection *connection, const char *failure)
{
	if (connection->transfer)
		connection->transfer->end(connection->transfer, failure);
	connection->transfer = NULL;
}

static void connection_close(struct connection *connection)
{
	end_transfer(connection, "the connection has ended");
	if (connection->stream) {
		bufferevent_free(connection->stream);
		event_free(connection->idle_timer);
		list_remove(&connection->member);
		share_release(&connection->share);
		connection->stream = NULL;
	}
	if (!connection->pending)
		free(connection);
}

/* Only a whole query or a reply counts, so a client that drips bytes is idle. */
static void note_activity(struct connection *connection)
{
	evtimer_add(connection->idle_timer, AFTER_MS(connection->server->idle_seconds * 1000ULL));
}

static void put_share(struct connection *connection, bool is_busy)
{
	struct connection_shares *shares = &connection->server->shares;
	const struct tcp_client *client = &connection->client;

	connection->is_busy = is_busy;
	shares_put(is_busy ? &shares->busy : &shares->idle, &connection->share,
		   &(struct share_holder){ client->view, client->flow.ifindex, client->ip });
}

static void send_reply(struct connection *connection, const uint8_t *wire, size_t size)
{
	uint8_t length[2];

	wire_set_u16(length, (unsigned)size);
	bufferevent_write(connection->stream, length, sizeof(length));
	bufferevent_write(connection->stream, wire, size);
	connection->written += sizeof(length) + size;
}

static void reply_later(void *context, const uint8_t *wire, size_t size)
{
	struct connection *connection = *(struct connection **)context;

	connection->pending--;
	if (!connection->stream || !size) {
		connection_close(connection);
		return;
	}
	send_reply(connection, wire, size); /* once it is out, serve() goes on */
	note_activity(connection);
}

static void wake_transfer(void *context)
{
	const struct connection *connection = context;

	bufferevent_trigger(connection->stream, EV_WRITE, BEV_TRIG_DEFER_CALLBACKS);
}

static void cut_transfer(void *connection, const char *why)
{
	end_transfer(connection, why);
	connection_close(connection);
}

static void start_transfer(struct connection *connection)
{
	connection->transfer->wake = wake_transfer;
	connection->transfer->cut = cut_transfer;
	connection->transfer->transport = connection;
	connection->transfer_due_ms = clock_now_ms() + TRANSFER_MS_MAX;
	note_activity(connection);
}

/* Returns false if it has to wait, for its next message or for the client. */
static bool transfer_next(struct connection *connection)
{
	uint8_t *message = connection->server->reply;
	size_t size = connection->transfer->next(connection->transfer, message);

	if (size == RESOLVE_LATER)
		return false;
	if (size) {
		send_reply(connection, message, size);
		return true;
	}
	if (evbuffer_get_length(bufferevent_get_output(connection->stream)))
		return false;
	end_transfer(connection, NULL);
	note_activity(connection);
	return true;
}

/* Returns false if no whole query is waiting. */
static bool answer_next(struct connection *connection)
{
	struct evbuffer *input = bufferevent_get_input(connection->stream);
	struct tcp_server *server = connection->server;
	const uint8_t *wire = evbuffer_pullup(input, 2);
	struct request request = { .size = wire ? wire_get_u16(wire) : 0,
				   .view = connection->client.view,
				   .ifindex = connection->client.ifindex,
				   .client = connection->client.ip,
				   .is_from_cluster_dns = connection->client.is_cluster_dns,
				   .is_stream = true,
				   .stream = &connection->transfer,
				   .flow = connection->client.flow,
				   .reply = reply_later,
				   .reply_context = &connection,
				   .reply_context_size = sizeof(struct connection *) };
	size_t size;

	wire = evbuffer_pullup(input, (ssize_t)request.size + 2);
	if (!wire)
		return false;
	connection->has_asked = true;
	request.wire = wire + 2;
	size = resolver_resolve(server->resolver, &request, server->reply);
	evbuffer_drain(input, request.size + 2);
	if (connection->transfer)
		start_transfer(connection);
	else if (size == RESOLVE_LATER)
		connection->pending++;
	else if (size)
		send_reply(connection, server->reply, size);
	if (size)
		note_activity(connection);
	return true;
}

static void serve(struct bufferevent *stream, void *context)
{
	struct evbuffer *output = bufferevent_get_output(stream);
	struct connection *connection = context;
	bool has_room;

	do
		has_room = connection->pending < PENDING_MAX &&
			   evbuffer_get_length(output) < UNSENT_MAX;
	while (has_room &&
	       (connection->transfer ? transfer_next(connection) : answer_next(connection)));

	if (connection->is_busy !=
	    (connection->pending || connection->transfer || evbuffer_get_length(output)))
		put_share(connection, !connection->is_busy);
	if (connection->client_finished) {
		if (!connection->is_busy)
			connection_close(connection);
	} else if (has_room && !connection->transfer) {
		bufferevent_enable(stream, EV_READ);
	} else {
		bufferevent_disable(stream, EV_READ);
	}
}

static void on_event(struct bufferevent *stream, short events, void *context)
{
	struct connection *connection = context;

	/* A client may close its side and still wait for its replies. */
	if (events == (BEV_EVENT_EOF | BEV_EVENT_READING)) {
		connection->client_finished = true;
		serve(stream, connection);
	} else {
		connection_close(connection);
	}
}

/* The socket holds megabytes, so a slow client reads for long before there is room to write. */
static bool has_read_more(struct connection *connection)
{
	uint64_t before = connection->delivered;
	int queued = 0;

	ioctl(bufferevent_getfd(connection->stream), SIOCOUTQ, &queued);
	connection->delivered = connection->written - (unsigned)queued -
				evbuffer_get_length(bufferevent_get_output(connection->stream));
	return connection->delivered != before || connection->delivered == connection->written;
}

static void on_idle(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct connection *connection = context;

	if (connection->transfer && clock_now_ms() > connection->transfer_due_ms)
		cut_transfer(connection, "it took longer than the limit of an hour");
	else if (connection->transfer && !has_read_more(connection))
		cut_transfer(connection, "the client has stopped reading");
	else if (connection->pending || connection->transfer)
		note_activity(connection);
	else
		connection_close(connection);
}

void tcp_server_adopt(struct tcp_server *server, int fd, const struct tcp_client *client)
{
	struct connection *connection = xzalloc(sizeof(*connection));

	/* Refusing the newcomer would let idle connections lock everyone out. */
	if (connections_count(&server->shares) >= server->max_count)
		connection_close(
			container_of(connections_first(&server->shares), struct connection, share));
	list_append(&server->connections, &connection->member);
	connection->server = server;
	connection->client = *client;
	connection->began_ms = clock_now_ms();
	connection->idle_timer = must(evtimer_new(server->loop, on_idle, connection));
	connection->stream = must(bufferevent_socket_new(server->loop, fd, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(connection->stream, serve, serve, on_event, connection);
	bufferevent_enable(connection->stream, EV_READ);
	put_share(connection, false);
	note_activity(connection);
}

static void on_accepted(void *context, int fd, const struct sockaddr *from)
{
	const struct listener *listener = context;
	struct ip ip = sockaddr_ip((const union sockaddr_any *)from);
	struct client_flow flow = {
		sockaddr_make(&ip, sockaddr_port((const union sockaddr_any *)from)),
		socket_address(fd, NULL), connection_ifindex(fd, ip.is_ipv6), true
	};

	tcp_server_adopt(listener->server, fd,
			 &(struct tcp_client){ ip, listener_view(listener), flow.ifindex,
					       listener->kind == LISTENER_CLUSTER_DNS, flow });
}

struct tcp_server *tcp_server_new(struct event_base *loop, struct resolver *resolver,
				  size_t max_connections, unsigned idle_seconds)
{
	struct tcp_server *server = xzalloc(sizeof(*server));

	server->loop = loop;
	server->resolver = resolver;
	server->max_count = max_connections;
	server->shares.idle.few = server->shares.busy.few = TCP_CONNECTIONS_FEW;
	server->idle_seconds = idle_seconds;
	list_init(&server->connections);
	return server;
}

void tcp_server_add(struct tcp_server *server, struct listener *listener)
{
	listener->server = server;
	listener->acceptor = acceptor_new(server->loop, listener->fd, on_accepted, listener);
	listener->fd = -1;
}

bool tcp_server_awaits_query(const struct tcp_server *server, uint64_t ms)
{
	list_for_each (member, &server->connections) {
		const struct connection *each = container_of(member, struct connection, member);

		if (!each->has_asked && clock_now_ms() - each->began_ms < ms)
			return true;
	}
	return false;
}

void tcp_server_stop(struct tcp_server *server)
{
	list_for_each (member, &server->connections) {
		struct connection *connection = container_of(member, struct connection, member);

		bufferevent_disable(connection->stream, EV_READ);
		on_event(connection->stream, BEV_EVENT_EOF | BEV_EVENT_READING, connection);
	}
}

void tcp_server_free(struct tcp_server *server)
{
	if (!server)
		return;
	list_for_each (member, &server->connections)
		connection_close(container_of(member, struct connection, member));
	free(server);
}
