#include "node/pod_service.h"

#include <stdio.h>

#define SERVICE_PATHS 0x33U

static const char *const result_texts[] = {
	[PATH_UNCHECKED] = "its path to the cluster's DNS is being checked",
	[PATH_INCONCLUSIVE] = "its path cannot be checked while the cluster's DNS answers nobody",
	[PATH_NO_NAMESPACE] =
		"its network namespace is not under /run/netns, so its path cannot be checked",
	[PATH_SILENT] = "the network does not let it reach the cluster's DNS",
	[PATH_REFUSED] = "the cluster's DNS, or a proxy on the way, refuses its queries",
	[PATH_NOT_SEEN] =
		"a proxy in the pod, or another program on its link, takes its queries first",
	[PATH_NO_ECHO] = "wiredns's replies do not reach it",
	[PATH_ANSWERED_TWICE] =
		"it would get two replies: a switch in user space reads its link too",
};

uint8_t paths_by_policy(const struct node_pod *pod)
{
	if (!*pod->name || *pod->why_unsure)
		return 0;
	return *pod->why_unsure_of_tcp ? UDP_PATHS : ALL_PATHS;
}

static enum path_result result_of(unsigned path, const struct node_pod *pod,
				  const struct pod_evidence *evidence)
{
	const struct path_verdict *verdict = evidence->verdict;
	unsigned family = path & PATH_IPV6;

	if (!evidence->is_checked)
		return PATH_NO_NAMESPACE;
	return verdict && ip_equal(&verdict->ips[family], &pod->ips[family])
		       ? verdict->results[path]
		       : PATH_UNCHECKED;
}

static unsigned paths_if(enum path_result result, const struct pod_service *service,
			 const struct node_pod *pod, const struct pod_evidence *evidence)
{
	if (result == PATH_NO_NAMESPACE)
		return paths_by_policy(pod);
	if (result >= PATH_OPEN)
		return result == PATH_OPEN ? ALL_PATHS : 0;
	return evidence->has_endpoints || service->is_inherited ? service->open
								: paths_by_policy(pod);
}

/* An --intercept address may be of a family that the Service lacks. It goes by the other. */
static unsigned fill_missing_family(unsigned open, unsigned existing)
{
	unsigned ipv4 = IPV4_PATHS & SERVICE_PATHS, ipv6 = IPV6_PATHS & SERVICE_PATHS;

	if ((existing & ipv4) && !(existing & ipv6))
		return (open & ~ipv6) | (open & ipv4) << PATH_IPV6;
	if ((existing & ipv6) && !(existing & ipv4))
		return (open & ~ipv4) | (open & ipv6) >> PATH_IPV6;
	return open;
}

static void explain(struct pod_service *service, unsigned path, enum path_result result,
		    const struct node_pod *pod, const struct pod_evidence *evidence)
{
	bool is_tcp = path & PATH_TCP;
	const char *why_unsure =
		is_tcp && !*pod->why_unsure ? pod->why_unsure_of_tcp : pod->why_unsure;
	char scope[64] = "";

	if (service->has_udp)
		snprintf(scope, sizeof(scope), "over %s and IPv%d%s, ", is_tcp ? "TCP" : "UDP",
			 path & PATH_IPV6 ? 6 : 4,
			 path & PATH_BACKEND ? " to a DNS pod's address" : "");
	if (is_tcp && *pod->why_no_tcp)
		snprintf(service->why, sizeof(service->why), "%s", pod->why_no_tcp);
	else if (*why_unsure &&
		 (!evidence->is_checked || (!evidence->has_endpoints && result <= PATH_OPEN)))
		snprintf(service->why, sizeof(service->why), "%s", why_unsure);
	else if (*why_unsure && result == PATH_NO_NAMESPACE)
		snprintf(service->why, sizeof(service->why), "%s, and %s", why_unsure,
			 result_texts[result]);
	else if (!evidence->has_endpoints && result <= PATH_OPEN)
		snprintf(service->why, sizeof(service->why), "%s%s", scope,
			 result_texts[PATH_INCONCLUSIVE]);
	else
		snprintf(service->why, sizeof(service->why), "%s%s", scope, result_texts[result]);
}

void pod_service_decide(struct pod_service *service, const struct node_pod *pod,
			const struct pod_evidence *evidence)
{
	unsigned open = 0, existing = 0, unchecked = 0, doubled = 0, closed, first;

	if (*pod->why_unserved) {
		*service = (struct pod_service){ 0 };
		snprintf(service->why, sizeof(service->why), "%s", pod->why_unserved);
		return;
	}
	service->lacks_namespace = false;
	for (unsigned path = 0; path < PATH_COUNT; path++) {
		enum path_result result = result_of(path, pod, evidence);

		service->lacks_namespace |= evidence->is_checked && result == PATH_NO_NAMESPACE;
		open |= paths_if(result, service, pod, evidence) & 1U << path;
		existing |= (unsigned)path_exists(path, pod->ips, evidence->services,
						  evidence->backends)
			    << path;
		unchecked |= (unsigned)(result == PATH_UNCHECKED) << path;
		doubled |= (unsigned)(result == PATH_ANSWERED_TWICE) << path;
	}
	service->is_outdated &= !evidence->has_endpoints;
	open &= service->is_outdated ? paths_by_policy(pod) : ALL_PATHS;
	open = doubled ? 0 : fill_missing_family(open, existing);
	/* Only over UDP is it shown that our replies arrive. */
	open &= UDP_PATHS | (*pod->why_no_tcp ? 0 : open << PATH_TCP);
	service->open = (uint8_t)open;
	service->awaits_verdict = evidence->has_endpoints && (unchecked & existing);
	service->is_opening = service->awaits_verdict && (unchecked & existing & ~open & UDP_PATHS);
	existing = existing ? existing : SERVICE_PATHS;
	service->has_udp = open & existing & UDP_PATHS;
	service->has_tcp =
		service->has_udp && (open & 1U << (__builtin_ctz(open & existing) | PATH_TCP));
	closed = doubled ? doubled : existing & ~open;
	first = closed ? (unsigned)__builtin_ctz(closed) : 0;
	*service->why = '\0';
	if (closed)
		explain(service, first, result_of(first, pod, evidence), pod, evidence);
}
