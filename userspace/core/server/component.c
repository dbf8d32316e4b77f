#include "core/server/component.h"

#include <unistd.h>

#include "core/resolver/component.h"
#include "core/server/server.h"
#include "lib/base/acceptor.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/host/privileges.h"
#include "lib/host/systemd.h"

#define LISTEN_DEFAULT "127.0.0.1"
#define LISTENS_MAX 256
#define OTHER_LISTENS_MAX 16
/* systemd closes a socket that we give up a moment later, and its port is taken until then. */
#define PORT_WAIT_MS 2000
#define PORT_POLL_US 5000
/* A client that has just connected is about to ask. */
#define FIRST_QUERY_MS 1000

struct server {
	struct env *env;
	sockaddr_vector listen, stub_listen, external_listen;
	unsigned tcp_idle_seconds;
	VECTOR(struct listener) sockets;
	struct udp_server *udp;
	struct tcp_server *tcp;
};

struct tcp_server *tcp_server_of(const struct env *env)
{
	return ((struct server *)env_find(env, &server_component))->tcp;
}

static void add_host_addresses(ip_vector *addresses, bool is_ipv6)
{
	struct error ignored;
	struct host *host;

	if (host_read(&host, &ignored))
		return;
	vector_for_each (address, &host->addresses) {
		if (address->ip.is_ipv6 == is_ipv6 && !ip_is_loopback(&address->ip) &&
		    !ip_is_link_local(&address->ip))
			vector_push(addresses, address->ip);
	}
	host_release(host);
}

void add_bound_addresses(ip_vector *own, const sockaddr_vector *sockets)
{
	vector_for_each (address, sockets) {
		struct ip ip = sockaddr_ip(address);

		if (ip_is_unspecified(&ip))
			add_host_addresses(own, ip.is_ipv6);
		else
			vector_push(own, ip);
	}
}

static int configure(void *self, struct error *error)
{
	struct server *server = self;
	struct env *env = server->env;

	if (!env->intercept.count && !env->is_controller && !env->node_name &&
	    !server->listen.count && !server->external_listen.count &&
	    setting_add_sockaddr(&server->listen, 1, false, LISTEN_DEFAULT, error))
		return -EINVAL;
	env->listen = server->listen;
	env->external_listen = server->external_listen;
	env->descriptors.connections = TCP_CONNECTIONS_MAX;
	env->capabilities |= CAPABILITY(CAP_NET_BIND_SERVICE);
	return 0;
}

static void add_listeners(struct server *server, const sockaddr_vector *addresses,
			  enum listener_kind kind)
{
	vector_for_each (address, addresses) {
		vector_push(
			&server->sockets,
			(struct listener){ .address = *address, .type = SOCK_DGRAM, .kind = kind });
		vector_push(&server->sockets, (struct listener){ .address = *address,
								 .type = SOCK_STREAM,
								 .kind = kind });
	}
}

/* In systemd's descriptor store, which allows no colon. */
static char *stored_name(const struct listener *listener)
{
	char *name = xformat("%s-%s", listener->type == SOCK_DGRAM ? "udp" : "tcp",
			     sockaddr_text(&listener->address).text);

	for (char *at = name; (at = strchr(at, ':'));)
		*at = '_';
	return name;
}

static int add_advice(int err, struct error *error)
{
	if (err == -EADDRINUSE)
		error_format(error, 0, "%s. `ss -lntup` shows which server has it", error->text);
	else if (err == -EADDRNOTAVAIL)
		error_format(error, 0, "%s. Give --listen an address that `ip address` lists",
			     error->text);
	return err;
}

static int bind_socket(const struct server *server, struct listener *listener, uint64_t due_ms,
		       struct error *error)
{
	AUTO_FREE char *name = stored_name(listener);
	struct ip ip = sockaddr_ip(&listener->address);
	/* A new IPv6 address cannot be bound until it has been checked for duplicates. */
	bool may_be_tentative = ip.is_ipv6 && host_owns(watcher_host(server->env->watcher), &ip);
	int fd;

	while ((fd = server_socket(&listener->address, listener->type, may_be_tentative, error)) ==
		       -EADDRINUSE &&
	       clock_now_ms() < due_ms)
		usleep(PORT_POLL_US);
	/* So one setting serves hosts with and without IPv6. */
	if (fd == -EAFNOSUPPORT && ip.is_ipv6 && ip_is_unspecified(&ip)) {
		if (listener->type == SOCK_DGRAM)
			log_warning("%s", error->text);
		return 0;
	}
	if (fd < 0)
		return add_advice(fd, error);
	listener->fd = fd;
	systemd_store(name, fd);
	return 0;
}

/* Before the sources: queries that come during a long load then wait instead of being refused. */
static int open_sockets(void *self, struct error *error)
{
	struct server *server = self;
	stored_descriptors stored = systemd_receive();
	uint64_t due_ms;

	add_listeners(server, &server->listen, LISTENER_HOST);
	add_listeners(server, &server->stub_listen, LISTENER_CLUSTER_DNS);
	add_listeners(server, &server->external_listen, LISTENER_EXTERNAL);
	vector_for_each (listener, &server->sockets) {
		AUTO_FREE char *name = stored_name(listener);

		listener->fd = systemd_take(&stored, name);
		server->env->may_have_backlog |= listener->fd >= 0;
	}
	due_ms = systemd_discard(&stored) ? clock_now_ms() + PORT_WAIT_MS : 0;
	vector_for_each (listener, &server->sockets) {
		if (listener->fd < 0 && bind_socket(server, listener, due_ms, error))
			return -EINVAL;
	}
	return 0;
}

static void start(void *self)
{
	struct server *server = self;
	const struct env *env = server->env;
	struct resolver *resolver = forwarding_of(env)->resolver;

	server->udp = udp_server_new(env->loop, resolver);
	server->tcp = tcp_server_new(env->loop, resolver, env->descriptors.connections,
				     server->tcp_idle_seconds);
}

static void notify(void *self, enum env_event event)
{
	struct server *server = self;

	vector_for_each (listener, &server->sockets) {
		if (event == EVENT_SERVING && listener->fd >= 0) {
			if (listener->type == SOCK_DGRAM)
				udp_server_add(server->udp, listener);
			else
				tcp_server_add(server->tcp, listener);
		} else if (event == EVENT_FALLING_BACK) {
			acceptor_free(listener->acceptor);
			listener->acceptor = NULL;
		} else if (event == EVENT_DRAINING && listener->readable) {
			udp_listener_stop(listener);
		}
	}
	if (event == EVENT_CLOSING_CONNECTIONS || event == EVENT_DRAINING)
		tcp_server_stop(server->tcp);
}

static bool is_busy(void *self, uint64_t stage_ms)
{
	const struct server *server = self;

	return server->env->stop_stage == EVENT_FALLING_BACK && stage_ms < FIRST_QUERY_MS &&
	       tcp_server_awaits_query(server->tcp, FIRST_QUERY_MS);
}

static void close_sockets(void *self)
{
	struct server *server = self;

	udp_server_free(server->udp);
	tcp_server_free(server->tcp);
	vector_for_each (listener, &server->sockets) {
		if (listener->readable)
			event_free(listener->readable);
		acceptor_free(listener->acceptor);
		if (listener->fd >= 0)
			close(listener->fd);
	}
	vector_free(&server->sockets);
}

static void describe(void *self, json_object *status)
{
	const struct server *server = self;

	status_set_sockaddrs(status, "listen", &server->listen);
	status_set_sockaddrs(status, "external_listen", &server->external_listen);
}

#define SETTINGS struct server
static const struct setting settings[] = {
	{ "listen", "ADDR[:PORT]",
	  "An address of this host to serve on (default " LISTEN_DEFAULT ")",
	  ADD_SOCKADDR(listen, LISTENS_MAX) },
	{ "external-listen", "ADDR[:PORT]",
	  "An address for outside clients, which serves only the virtual DNS zones that have "
	  "`external on`",
	  ADD_SOCKADDR(external_listen, OTHER_LISTENS_MAX) },
	{ "stub-listen", "ADDR[:PORT]",
	  "An address at which the cluster's DNS can ask for wiredns's own names without causing a "
	  "loop",
	  ADD_SOCKADDR(stub_listen, OTHER_LISTENS_MAX) },
	{ "tcp-idle-timeout", "SECONDS",
	  "Close a TCP connection that has sent no query for this long", "10",
	  SET_TIMEOUT(tcp_idle_seconds) },
	{ 0 },
};

const struct component server_component = {
	.size = sizeof(struct server),
	.settings = settings,
	.public_keys =
		(const struct public_keys[]){ { "status", "listen external_listen" }, { 0 } },
	.configure = configure,
	.open = open_sockets,
	.start = start,
	.close = close_sockets,
	.notify = notify,
	.is_busy = is_busy,
	.status = describe,
};
