/* DNS over TCP (RFC 7766): queries are pipelined, and replies go out as they become ready. */
#include "core/server/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "lib/base/acceptor.h"
#include "lib/base/clock.h"
#include "lib/base/shares.h"

/* Past either of these, a connection's further queries wait. */
#define PENDING_MAX 128
#define UNSENT_MAX (128 << 10)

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
	bool has_asked, is_busy, client_finished;
};

static void connection_close(struct connection *connection)
{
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
	if (size == RESOLVE_LATER)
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
	while (has_room && answer_next(connection));

	if (connection->is_busy != (connection->pending || evbuffer_get_length(output)))
		put_share(connection, !connection->is_busy);
	if (connection->client_finished) {
		if (!connection->is_busy)
			connection_close(connection);
	} else if (has_room) {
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

static void on_idle(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct connection *connection = context;

	if (connection->pending)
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
