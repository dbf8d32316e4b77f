#include "daemon/daemon.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/worker.h"

#define SPARE_DESCRIPTORS (80 + HTTP_CONNECTIONS_MAX)
/* The sockets wait this long for the kernel path, so that a first answer means all is in place. */
#define DATAPATH_PATIENCE_MS 3000
#define STOP_POLL_MS 20
#define STOP_PATIENCE_MS 2000

static const struct command commands[] = {
	{ "record add", command_record_add, true },
	{ "record del", command_record_del, true },
	{ "record show", command_record_show, false },
	{ "link attach", command_link_attach, true },
	{ "link detach", command_link_detach, true },
	{ "link show", command_link_show, false },
	{ "map dump", command_map_dump, false },
	{ "cache show", command_cache_show, false },
	{ "cache flush", command_cache_flush, true },
	{ "upstream show", command_upstream_show, false },
	{ "stats show", command_stats_show, false },
	{ "status", command_status, false },
	{ "unload", command_unload, true },
	{ 0 },
};

void command_done(void *call)
{
	call_succeed(call, NULL);
}

static const char *socket_path(const struct config *config)
{
	return config->socket ? config->socket : SOCKET_DEFAULT;
}

static void on_host_changed(void *context)
{
	struct daemon *daemon = context;

	access_policy_free(&daemon->access);
	access_policy_build(&daemon->access, &daemon->config->access,
			    &watcher_host(daemon->watcher)->connected);
	if (daemon->datapath)
		datapath_host_changed(daemon->datapath);
}

static int bind_sockets(struct daemon *daemon, struct error *error)
{
	vector_for_each (address, &daemon->config->addresses.listen) {
		struct ip ip = endpoint_ip(address);
		/* A new IPv6 address cannot be bound until it has been checked for duplicates. */
		bool may_be_tentative = ip.is_ipv6 && host_owns(watcher_host(daemon->watcher), &ip);
		int fd = server_socket(address, SOCK_DGRAM, may_be_tentative, error);

		if (fd < 0)
			return fd;
		vector_push(&daemon->udp_sockets, fd);
		fd = server_socket(address, SOCK_STREAM, may_be_tentative, error);
		if (fd < 0)
			return fd;
		vector_push(&daemon->tcp_sockets, fd);
	}
	return 0;
}

static size_t at_most(size_t value, size_t limit)
{
	return value < limit ? value : limit;
}

/* Neither connections nor forwards may take the descriptors that files and commands need. */
static void open_resolver(struct daemon *daemon)
{
	const struct config *config = daemon->config;
	struct rlimit limit = { 1024, 1024 };
	size_t descriptors, connections;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	descriptors = limit.rlim_max - at_most(SPARE_DESCRIPTORS, limit.rlim_max / 2);
	connections = at_most(descriptors / 4 + 1, TCP_CONNECTIONS_MAX);

	daemon->timers = timers_new(daemon->loop);
	network_init(&daemon->network, daemon->timers, descriptors - connections);
	daemon->forwarder = forwarder_new(&daemon->network);
	daemon->peers = forwarder_new(&daemon->network);
	daemon->cache = cache_new(daemon->timers, &config->forwarding.cache);
	daemon->resolver =
		resolver_new(&(struct resolver_options){ .store = &daemon->records.store,
							 .access = &daemon->access,
							 .timers = daemon->timers,
							 .cache = daemon->cache,
							 .forwarder = daemon->forwarder,
							 .peers = daemon->peers,
							 .upstream_rate = config->forwarding.rate,
							 .log = &daemon->query_log,
							 .order = config->order });
	daemon_follow_resolv_conf(daemon);
	daemon_apply_dns_resource(daemon);
	daemon_choose_cluster_dns(daemon);
	daemon->udp = udp_server_new(daemon->loop, daemon->resolver);
	daemon->tcp = tcp_server_new(daemon->loop, daemon->resolver, connections,
				     daemon->config->tcp_idle_seconds);
}

static int open_control(struct daemon *daemon, struct error *error)
{
	if (daemon->config->is_controller && !daemon->config->socket)
		return 0;
	if (!control_open(&daemon->control, daemon->loop, socket_path(daemon->config), commands,
			  daemon, error))
		return 0;
	if (daemon->config->socket)
		return error_wrap(error, "--socket");
	log_warning("there is no control socket: %s", error->text);
	return 0;
}

static void load_overrides(struct daemon *daemon)
{
	struct error error;

	if (!daemon->records.state.path)
		return;
	daemon->overrides_path = xformat("%s/" STATE_LINKS, daemon->records.state.path);
	if (rules_load(&daemon->overrides, daemon->overrides_path, &error)) {
		log_warning("%s; it is left as it is, and links cannot be changed", error.text);
		free(daemon->overrides_path);
		daemon->overrides_path = NULL;
	}
}

static void open_datapath(struct daemon *daemon)
{
	const struct config *config = daemon->config;
	struct datapath_options options = {
		.pin_dir = config->pin_dir ? config->pin_dir : PIN_DIR_DEFAULT,
		.socket = socket_path(config),
		.addresses = &daemon->addresses,
		.may_intercept = config->addresses.intercept.count || daemon->follows_dns_address,
		.configured_access = &config->access,
		.configured = &config->attach,
		.overrides = &daemon->overrides,
		.table_memory = config->table_memory,
		.order = config->order,
		.former_table_ms = config->kube_timeout_seconds * 1000,
		.store = &daemon->records.store,
		.cache = daemon->cache,
		.watched = { daemon->tracker ? name_tracker_matches : NULL, daemon->tracker },
		.resolver = daemon->resolver,
		.watcher = daemon->watcher
	};

	load_overrides(daemon);
	if (config->addresses.intercept.count && !config->attach.count &&
	    !rules_attach_any(&daemon->overrides))
		log_warning("--intercept has no effect until a link is attached");
	daemon->datapath = datapath_new(daemon->loop, &options);
}

static void start_serving(struct daemon *daemon)
{
	if (daemon->is_serving)
		return;
	daemon->is_serving = true;
	vector_for_each (fd, &daemon->udp_sockets)
		udp_server_add(daemon->udp, *fd);
	vector_for_each (fd, &daemon->tcp_sockets)
		tcp_server_add(daemon->tcp, *fd);
	daemon->udp_sockets.count = daemon->tcp_sockets.count = 0;
	files_watch(daemon->records.files);
}

static void on_datapath_ready(void *context)
{
	struct daemon *daemon = context;

	if (daemon->stopping_ms)
		return;
	start_serving(daemon);
	daemon->is_ready = true;
	if (daemon->control)
		control_start(daemon->control);
	log_info("ready: %zu records, %zu zones", daemon->records.store.record_count,
		 daemon->records.store.zone_count);
}

static void on_sync_published(void *daemon)
{
	((struct daemon *)daemon)->sync_is_published = true;
}

static void on_cluster_changed(void *context)
{
	struct daemon *daemon = context;

	daemon_apply_dns_resource(daemon);
	daemon_choose_cluster_dns(daemon);
	if (!daemon->has_synced && daemon->records.api &&
	    api_source_has_synced(daemon->records.api)) {
		daemon->has_synced = true;
		datapath_wait(daemon->datapath, on_sync_published, daemon);
	}
}

static int open_http(struct daemon *daemon, struct error *error)
{
	if (daemon->config->http.any.sa_family &&
	    http_server_open(&daemon->http, daemon->loop, &daemon->config->http, health_routes,
			     daemon, error))
		return error_wrap(error, "--http");
	return 0;
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct daemon *daemon = context;

	if (!daemon->stopping_ms)
		start_serving(daemon);
	else if ((daemon->control && control_is_busy(daemon->control)) ||
		 (resolver_pending_count(daemon->resolver) &&
		  clock_now_ms() < daemon->stopping_ms + STOP_PATIENCE_MS))
		evtimer_add(daemon->timer, AFTER_MS(STOP_POLL_MS));
	else
		event_base_loopexit(daemon->loop,
				    AFTER_MS(1)); /* one more turn sends the last replies */
}

static void on_signal(evutil_socket_t signal UNUSED, short events UNUSED, void *context)
{
	struct daemon *daemon = context;

	if (daemon->stopping_ms)
		return;
	log_info("stopping");
	daemon->stopping_ms = clock_now_ms();
	datapath_stop(daemon->datapath);
	if (daemon->control)
		control_stop(daemon->control);
	udp_server_stop(daemon->udp);
	tcp_server_stop(daemon->tcp);
	evtimer_add(daemon->timer, AFTER_MS(STOP_POLL_MS));
}

static int daemon_open(struct daemon *daemon, struct error *error)
{
	static const int stop_signals[] = { SIGTERM, SIGINT };

	if (watcher_open(&daemon->watcher, daemon->loop, on_host_changed, daemon, error))
		return -EINVAL;
	on_host_changed(daemon);
	/* Bound first: queries that come during a long load then wait instead of being refused. */
	if (bind_sockets(daemon, error) || open_http(daemon, error) ||
	    records_open(&daemon->records, daemon->loop, daemon->config,
			 (struct callback){ on_cluster_changed, daemon }, error) ||
	    open_control(daemon, error))
		return -EINVAL;
	daemon->addresses.listen = daemon->config->addresses.listen;
	daemon->follows_dns_address = daemon->config->intercepts_cluster_dns &&
				      (daemon->records.kube || daemon_dns_resource(daemon) ||
				       daemon->config->openshift.dns_addresses.count);
	daemon->disk = worker_new(daemon->loop, "disk");
	open_resolver(daemon);
	daemon_open_openshift(daemon);
	open_datapath(daemon);
	if (daemon->records.kube)
		kube_thread_start(daemon->records.kube);

	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
		daemon->signals[i] =
			must(evsignal_new(daemon->loop, stop_signals[i], on_signal, daemon));
		evsignal_add(daemon->signals[i], NULL);
	}
	daemon->timer = must(evtimer_new(daemon->loop, on_timer, daemon));
	evtimer_add(daemon->timer, AFTER_MS(DATAPATH_PATIENCE_MS));
	/* A controller leaves the node's programs alone, even those that no daemon looks after. */
	if (daemon->config->is_controller)
		on_datapath_ready(daemon);
	else
		datapath_sync(daemon->datapath, on_datapath_ready, daemon);
	return 0;
}

static void daemon_close(struct daemon *daemon)
{
	records_stop(&daemon->records);
	http_server_close(daemon->http);
	control_close(daemon->control);
	worker_free(daemon->disk);
	datapath_free(daemon->datapath);
	daemon->datapath = NULL;
	daemon_close_openshift(daemon);
	resolver_free(daemon->resolver);
	forwarder_free(daemon->forwarder);
	forwarder_free(daemon->peers);
	cache_free(daemon->cache);
	timers_free(daemon->timers);
	udp_server_free(daemon->udp);
	tcp_server_free(daemon->tcp);
	vector_for_each (fd, &daemon->udp_sockets)
		close(*fd);
	vector_for_each (fd, &daemon->tcp_sockets)
		close(*fd);
	vector_free(&daemon->udp_sockets);
	vector_free(&daemon->tcp_sockets);
	watcher_close(daemon->watcher);
	records_close(&daemon->records);
	access_policy_free(&daemon->access);
	vector_free(&daemon->addresses.intercept);
	vector_free(&daemon->resolv_conf.servers);
	vector_free(&daemon->cluster_dns);
	vector_free(&daemon->overrides);
	free(daemon->overrides_path);
	if (daemon->timer) {
		event_free(daemon->timer);
		for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++)
			event_free(daemon->signals[i]);
	}
}

int daemon_run(struct event_base *loop, const struct config *config)
{
	struct daemon daemon = { .loop = loop, .config = config, .started_ms = clock_now_ms() };
	struct error error;
	int err = daemon_open(&daemon, &error);

	if (err)
		log_error("%s", error.text);
	else
		err = event_base_dispatch(loop);
	daemon_close(&daemon);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
