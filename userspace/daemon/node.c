/* The node's pods, and which addresses are intercepted for them. */
#include "daemon/daemon.h"

static void add_new(endpoint_vector *list, const endpoint_vector *more)
{
	vector_for_each (endpoint, more) {
		if (!endpoints_hold(list, endpoint))
			vector_push(list, *endpoint);
	}
}

/* Takes `chosen`. Returns whether that changed anything. */
static bool replace(endpoint_vector *list, endpoint_vector *chosen)
{
	bool has_changed = !endpoints_equal(list, chosen);

	vector_free(list);
	*list = *chosen;
	return has_changed;
}

void daemon_choose_addresses(struct daemon *daemon)
{
	const struct dns_resource *resource = daemon_dns_resource(daemon);
	const endpoint_vector *servers = records_dns_servers(&daemon->records);
	const struct config *config = daemon->config;
	endpoint_vector intercept = { 0 }, backends = { 0 };
	bool has_changed;

	if (daemon->follows_dns_address && resource && resource->has_address)
		vector_push(&intercept, endpoint_make(&resource->address, DNS_PORT));
	else
		add_new(&intercept, &config->addresses.intercept);
	if (daemon->node)
		add_new(&intercept, &daemon->node->dns_addresses);
	for (size_t i = 0; servers && config->cluster.needs_dns_endpoints && i < servers->count;
	     i++)
		vector_push(&backends, servers->items[i]);

	has_changed = replace(&daemon->addresses.intercept, &intercept);
	has_changed |= replace(&daemon->addresses.backends, &backends);
	if (has_changed && daemon->datapath)
		datapath_host_changed(daemon->datapath);
}

static void on_view(void *context, struct node_view *view)
{
	struct daemon *daemon = context;
	uint64_t before = daemon->node ? daemon->node->bypass : 0;

	if (view->bypass != before)
		log_info("%s", view->bypass ? "a label hands all traffic back"
					    : "no label hands traffic back any more");
	node_view_release(daemon->node);
	daemon->node = view;
	datapath_set_bypass(daemon->datapath, daemon_bypass(daemon));
	daemon_choose_addresses(daemon);
	daemon_host_changed(daemon);
	daemon_start_datapath(daemon);
}

void daemon_open_node(struct daemon *daemon)
{
	const struct node_settings *settings = &daemon->config->node;

	if (settings->mode == MODE_SHADOW)
		daemon->shadow = shadow_new(&daemon->records.store, daemon->peers, daemon->timers);
	if (settings->name)
		daemon->node_watch = node_watch_new(
			daemon->records.kube,
			&(struct node_options){ .name = settings->name,
						.cluster = &daemon->config->cluster,
						.is_standalone = settings->mode == MODE_STANDALONE,
						.ignores_foreign_policies =
							settings->ignores_foreign_policies,
						.outside_names = settings->outside_names },
			on_view, daemon);
}

void daemon_close_node(struct daemon *daemon)
{
	shadow_free(daemon->shadow);
	node_watch_free(daemon->node_watch);
	node_view_release(daemon->node);
	daemon->node = NULL;
}

void command_shadow_show(void *context, struct call *call)
{
	const struct daemon *daemon = context;

	if (daemon->shadow)
		call_succeed(call, shadow_report(daemon->shadow));
	else
		call_fail(call, "the daemon compares nothing: see --mode shadow");
}
