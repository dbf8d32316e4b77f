#include "node/pod_report.h"

#include <stdio.h>

#include "lib/base/log.h"

const char *const pod_state_names[SERVICE_LEVEL_COUNT] = { "all",     "udp",    "own_names",
							   "nothing", "exempt", "pending" };

static void set(struct link_service *out, enum service_level level, const char *why)
{
	out->level = level;
	snprintf(out->why, sizeof(out->why), "%s", why);
}

void pod_report_link(const struct link_provider *provider, const struct link_state *link,
		     const struct link_limits *limits, struct link_service *out)
{
	const struct pod_link_state *state = pod_link_state(provider, link);
	const struct pod_service *service = &state->service;

	if (!state->has_pod && link->spec.hook == HOOK_NONE)
		set(out, SERVICE_NOTHING,
		    "no known pod has the address at the other end of this link");
	else if (!state->has_pod)
		return; /* a rule names it, so it is served as any other link */
	else if (state->pod.is_exempt)
		set(out, SERVICE_EXEMPT, state->pod.why_unserved);
	else if (link->spec.hook == HOOK_NONE)
		set(out, SERVICE_EXEMPT, "its link was detached with `wirednsctl link detach`");
	else if (link->error)
		set(out, SERVICE_NOTHING, link->error);
	else if (limits->is_bypassed)
		set(out, SERVICE_EXEMPT, "all traffic bypasses wiredns: see `wirednsctl bypass`");
	else if (!service->has_udp || service->is_opening)
		set(out, service->awaits_verdict ? SERVICE_PENDING : SERVICE_NOTHING, service->why);
	else if (*state->pod.why_own_names)
		set(out, SERVICE_OWN_NAMES, state->pod.why_own_names);
	else if (limits->passes_misses)
		set(out, SERVICE_OWN_NAMES, WHY_MISSES_PASS);
	else if (limits->tcp_failure)
		set(out, SERVICE_UDP, limits->tcp_failure);
	else
		set(out, service->has_tcp ? SERVICE_ALL : SERVICE_UDP, service->why);
}

static void report_unlinked(struct pod_report *report, const struct node_snapshot *node,
			    const struct node_pod *pod, const char *failure)
{
	struct link_service *out = &report->service;

	if (pod->is_exempt)
		set(out, SERVICE_EXEMPT, pod->why_unserved);
	else if (pod->is_terminating)
		set(out, SERVICE_PENDING, "it is terminating");
	else if (!node_pod_has_address(pod))
		set(out, SERVICE_PENDING, "the API shows no address for it yet");
	else if (failure)
		set(out, SERVICE_NOTHING, failure);
	else if (!node->is_current)
		set(out, SERVICE_NOTHING,
		    "a watch of the API server is failing, so its policies may not be known: see "
		    "`wirednsctl status`");
	else if (pod->has_address_conflict)
		set(out, SERVICE_NOTHING, "the API shows another pod with its address");
	else
		set(out, SERVICE_NOTHING, "no veth or netkit link is known to lead to its address");
	/* A finished pod's link goes before the API says so. */
	report->is_transient = out->level == SERVICE_PENDING || (!pod->generation && !failure);
}

pod_reports pod_reports_make(const struct link_provider *provider, const struct node_snapshot *node,
			     const link_states *links, const struct link_limits *limits)
{
	pod_reports reports = { 0 };

	if (!node)
		return reports;
	vector_for_each (pod, &node->pods) {
		struct pod_report report = { .id = pod->id };

		memcpy(report.name, pod->name, sizeof(report.name));
		report_unlinked(&report, node, pod, limits->failure);
		vector_push(&reports, report);
	}
	vector_for_each (link, links) {
		const struct pod_link_state *state = pod_link_state(provider, link);
		const struct node_pod *pod =
			state->has_pod ? node_snapshot_find(node, state->pod.id) : NULL;
		struct pod_report *report;

		if (!pod || !reports.items)
			continue;
		report = &reports.items[pod - node->pods.items];
		report->ifindex = link->link.ifindex;
		report->is_transient = state->service.awaits_verdict && !link->error;
		pod_report_link(provider, link, limits, &report->service);
	}
	return reports;
}

static void log_change(const struct pod_report *former, const struct pod_report *report)
{
	if (!strcmp(former ? former->service.why : "", report->service.why))
		return;
	if (!*report->service.why)
		log_info("the pod %s is now served", report->name);
	else if (report->service.level == SERVICE_EXEMPT)
		log_info("the pod %s is not intercepted: %s", report->name, report->service.why);
	else
		log_warning("the pod %s is %s: %s", report->name,
			    is_served(&report->service) ? "served in part" : "not served",
			    report->service.why);
}

void pod_reports_log(pod_reports *logged, pod_reports now)
{
	size_t at = 0;

	vector_for_each (report, &now) {
		const struct pod_report *former;

		while (at < logged->count && logged->items[at].id < report->id)
			at++;
		former = at < logged->count && logged->items[at].id == report->id
				 ? &logged->items[at]
				 : NULL;
		if (report->is_transient)
			set(&report->service, report->service.level,
			    former ? former->service.why : "");
		log_change(former, report);
	}
	vector_free(logged);
	*logged = now;
}
