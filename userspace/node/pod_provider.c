#include "node/pod_provider.h"

#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"

/* The first sync waits for the pods' verdicts, so that ready means served. */
#define FIRST_VERDICTS_MS 2500

#define pods_of(base) container_of(base, struct pod_provider, provider)

/* In an outage the cache's stale answers are the better bet. */
static void decide_on_misses(struct pod_provider *pods)
{
	pods->datapath->attach.passes_misses =
		pods->dns_is_out_of_reach &&
		!(pods->path_check && path_check_verdicts(pods->path_check)->dns_is_down);
}

static void on_verdicts(void *context)
{
	struct pod_provider *pods = context;
	bool is_outage;

	decide_on_misses(pods);
	is_outage = pods->dns_is_out_of_reach && !pods->datapath->attach.passes_misses;
	if (is_outage && !pods->was_outage)
		log_warning("the cluster's DNS answers no pod either, so the daemon takes the "
			    "queries that the kernel cannot answer again, and gives expired "
			    "answers from its cache where it has any");
	else if (pods->was_outage && pods->datapath->attach.passes_misses)
		log_info("the cluster's DNS answers the pods, so the queries that wiredns cannot "
			 "answer go straight to it again");
	pods->was_outage = is_outage;
	datapath_reconcile(pods->datapath);
}

static bool needs_programs(const struct link_provider *provider UNUSED)
{
	return true;
}

static void on_loaded(struct link_provider *provider, const struct programs *programs)
{
	struct pod_provider *pods = pods_of(provider);
	const struct env *env = pods->datapath->env;

	if (pods->checks_paths)
		pods->path_check = path_check_new(env->loop, programs->fds[PROBES_MAP],
						  pods->lease_seconds, env->descriptors.probes,
						  (struct callback){ on_verdicts, pods });
}

static void on_unloading(struct link_provider *provider)
{
	struct pod_provider *pods = pods_of(provider);

	path_check_free(pods->path_check);
	pods->path_check = NULL;
	decide_on_misses(pods);
}

static void prepare(struct link_provider *provider, struct link_plan *plan)
{
	struct pod_provider *pods = pods_of(provider);

	pods->plan.node = node_snapshot_retain(pods->snapshot);
	pods->plan.limits = pods->limits;
	pods->plan.checks_paths = pods->path_check;
	pods->plan.dns_has_endpoints = pods->dns_has_endpoints;
	vector_for_each (address, &pods->backends)
		vector_push(&plan->backends, *address);
	vector_for_each (prefix, &pods->plan.node->pod_addresses)
		vector_push(&plan->clients, *prefix);
	if (pods->path_check) {
		vector_for_each (verdict, &path_check_verdicts(pods->path_check)->pods)
			vector_push(&pods->plan.verdicts.pods, *verdict);
	}
}

static void scan(struct link_provider *provider, const struct link_plan *plan)
{
	struct pod_plan *pods = &pods_of(provider)->plan;

	pod_links_update(&pods->known_links, plan->host, pods->node);
}

static void describe(struct link_provider *provider, const struct link_plan *plan,
		     const struct link_state *old, struct link_state *state)
{
	const struct pod_provider *pods = pods_of(provider);

	if (state->provider || !link_leads_to_namespace(&state->link))
		return;
	state->provider = provider;
	pod_link_describe(plan, &pods->plan, old, state);
}

static uint8_t count_routes(const struct host *host, const struct pod_link_state *state)
{
	uint8_t count = 0;

	if (!pod_link_is_new(state))
		return 0;
	vector_for_each (route, &host->connected)
		count += prefix_holds(route, &state->pod.ips[route->ip.is_ipv6]);
	return count;
}

/* Returns whether any link awaits its verdict. */
static bool plan_path_check(struct pod_provider *pods, const struct link_plan *plan,
			    const link_states *links)
{
	struct path_plan paths = { .has_endpoints = pods->plan.dns_has_endpoints,
				   .has_health_check = pods->datapath->heartbeat.has_fallback,
				   .samples_pods = pods->dns_is_out_of_reach };
	bool awaits_verdict = false;

	name_copy(paths.zone, pods->datapath->env->cluster_domain);
	vector_for_each (link, links) {
		const struct pod_link_state *state = pod_link_state(&pods->provider, link);

		if (!state->has_pod || link->hook == HOOK_NONE || *state->pod.why_unserved)
			continue;
		awaits_verdict |= state->service.awaits_verdict;
		vector_push(&paths.targets,
			    (struct path_target){ .ifindex = link->link.ifindex,
						  .generation = link->link.generation,
						  .netns_id = link->link.parent_netns,
						  .ips = { state->pod.ips[0], state->pod.ips[1] },
						  .policy_hash = state->pod.policy_hash,
						  .has_unread_policy = state->pod.has_unread_policy,
						  .routes = count_routes(plan->host, state),
						  .since_ms = state->since_ms });
	}
	vector_for_each (address, &pods->plan.node->dns_addresses)
		vector_push(&paths.services, *address);
	vector_for_each (address, &plan->backends)
		vector_push(&paths.backends, *address);
	path_check_set_plan(pods->path_check, &paths);
	return awaits_verdict;
}

/* What keeps all pods from being served is logged once, by its own name. */
static void log_pods(struct pod_provider *pods, const link_states *links)
{
	bool has_unchecked = pod_provider_count_unchecked(pods);

	if (has_unchecked && !pods->had_unchecked)
		log_warning(
			"pods' network namespaces cannot be entered, so wiredns cannot check that "
			"they may reach the cluster's DNS, and goes by the policies in the API "
			"alone. Mount the node's /run/netns, which is the chart's netnsDir");
	pods->had_unchecked = has_unchecked;
	pod_reports_log(&pods->logged, pod_reports_make(&pods->provider, pods->plan.node, links,
							&(struct link_limits){ 0 }));
}

/* The host hears nothing of a CNI's work within the pod's namespace, or of its programs. */
static void shorten_pause(const struct pod_provider *pods, struct link_plan *plan,
			  const link_states *links)
{
	vector_for_each (link, links) {
		const struct pod_link_state *state = pod_link_state(&pods->provider, link);
		uint64_t pause = new_link_pause_ms(clock_now_ms() - state->since_ms);

		if (state->has_pod && !*state->pod.name && pod_link_is_new(state) &&
		    pause < plan->pause_ms &&
		    (link->error || pod_lacks_address(pods->plan.node, &state->pod)))
			plan->pause_ms = pause;
	}
}

static void finish(struct link_provider *provider, struct link_plan *plan, const link_states *links)
{
	struct pod_provider *pods = pods_of(provider);
	bool awaits_verdict;

	awaits_verdict = pods->path_check && plan_path_check(pods, plan, links);
	log_pods(pods, links);
	shorten_pause(pods, plan, links);
	/* With no other server we are the one that is probed, and serve only once we are ready. */
	if (plan->is_first && pods->datapath->heartbeat.has_fallback)
		pods->first_verdicts_due_ms = clock_now_ms() + FIRST_VERDICTS_MS;
	if (awaits_verdict && clock_now_ms() < pods->first_verdicts_due_ms)
		plan->is_pending = true;
	else
		pods->first_verdicts_due_ms = 0;
	vector_free(&pods->plan.verdicts.pods);
	node_snapshot_release(pods->plan.node);
}

static void report_unlinked(const struct link_provider *provider, link_reports *out)
{
	const struct node_snapshot *node = pods_of(provider)->snapshot;
	AUTO_VECTOR pod_reports reports = pod_provider_reports(pods_of(provider));

	for (size_t i = 0; i < reports.count; i++) {
		if (!reports.items[i].ifindex)
			vector_push(out, (struct link_report){
						 .client = { .provider = provider,
							     .name = node->pods.items[i].name },
						 .service = reports.items[i].service });
	}
}

static const char *client_at(const struct link_provider *provider, const struct ip *ip)
{
	const struct node_snapshot *node = pods_of(provider)->snapshot;

	if (!node)
		return NULL;
	vector_for_each (pod, &node->pods) {
		if (!pod->is_host_network && !pod->has_address_conflict && node_pod_has(pod, ip))
			return pod->name;
	}
	return NULL;
}

void pod_provider_add(struct pod_provider *pods, struct datapath *datapath)
{
	pods->datapath = datapath;
	pods->provider.key = "pod";
	vector_push(&datapath->attach.providers, &pods->provider);
	if (!datapath->env->node_name)
		return;
	pods->provider = (struct link_provider){ .key = pods->provider.key,
						 .plural = "pods",
						 .intercepts = true,
						 .needs_programs = needs_programs,
						 .on_loaded = on_loaded,
						 .on_unloading = on_unloading,
						 .prepare = prepare,
						 .scan = scan,
						 .describe = describe,
						 .finish = finish,
						 .client_at = client_at,
						 .report = pod_report_link,
						 .report_unlinked = report_unlinked };
}

void pod_provider_free(struct pod_provider *pods)
{
	node_snapshot_release(pods->snapshot);
	vector_free(&pods->backends);
	vector_free(&pods->logged);
	vector_free(&pods->plan.known_links.links);
}

void pod_provider_set_dns_out_of_reach(struct pod_provider *pods, bool is_out_of_reach)
{
	pods->dns_is_out_of_reach = is_out_of_reach;
	pods->was_outage &= is_out_of_reach;
	decide_on_misses(pods);
	datapath_reconcile(pods->datapath);
}

void pod_provider_set_limits(struct pod_provider *pods, const char *why_no_tcp, bool needs_address)
{
	snprintf(pods->limits.why_no_tcp, POD_REASON_SIZE, "%s", why_no_tcp ? why_no_tcp : "");
	pods->limits.needs_address = needs_address;
	datapath_reconcile(pods->datapath);
}

pod_reports pod_provider_reports(const struct pod_provider *pods)
{
	struct link_limits limits = datapath_limits(pods->datapath);

	return pod_reports_make(&pods->provider, pods->snapshot, &pods->datapath->attach.links,
				&limits);
}

size_t pod_provider_count_unchecked(const struct pod_provider *pods)
{
	size_t count = 0;

	vector_for_each (link, &pods->datapath->attach.links) {
		const struct pod_link_state *state = pod_link_state(&pods->provider, link);

		count += *state->pod.name && state->service.lacks_namespace;
	}
	return count;
}
