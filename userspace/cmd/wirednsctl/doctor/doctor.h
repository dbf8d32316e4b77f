/* What stands between a node or a host and wiredns, and what to change. All of it blocks. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/vector.h"
#include "lib/dns/name.h"
#include "lib/host/host.h"
#include "lib/kube/client.h"
#include "node/corefile/corefile.h"

enum finding_level {
	FINDING_OK,
	FINDING_NOTE, /* it changes no answer */
	FINDING_WARNING,
	FINDING_FAILURE,
};

struct examination {
	json_object *findings; /* each with a check, a result, a finding and advice */
	json_object *status;   /* the daemon's; NULL if none is running */
	const char *socket, *pin_dir;
	bool is_node; /* of a cluster */
	bool is_standalone;
	uint8_t domain[DNS_NAME_MAX];
};

/* `advice` may be NULL. */
void finding_add(struct examination *examination, const char *check, enum finding_level level,
		 const char *advice, const char *format, ...) PRINTF_LIKE(5);

/*
 * In host_checks.c: the kernel and the bpffs; a node's CNI, kube-proxy and NodeLocal DNSCache's
 * link; and a host's VMs. It sets `is_node` if the links look like a node's.
 */
void examine_host(struct examination *examination);
/* In vm_checks.c: libvirt, leases and taps; and the etcd that hosts share. */
void examine_vms(struct examination *examination, const struct host *host);
void examine_etcd(struct examination *examination);
bool daemon_serves_vms(const struct examination *examination);
bool host_runs_vms(const struct host *host);
/* In daemon_checks.c: the problems and upstreams of a daemon that runs. */
void examine_daemon(struct examination *examination);
/* A command's rows. If it fails, `check` gets a finding. */
json_object *list_from_daemon(struct examination *examination, const char *check,
			      const char *command);
/* In pod_checks.c: what the daemon says of the node's pods. */
void examine_pods(struct examination *examination);
/* In program_checks.c: other people's programs. */
void examine_programs(struct examination *examination);
/* In cluster_checks.c: RBAC, NodeLocal DNSCache's DaemonSet and, if asked, the Corefile. */
void examine_cluster(struct examination *examination, const struct kube_origin *origin,
		     bool reads_corefile);
/* In corefile_checks.c. The options need no domain. */
void examine_corefile(struct examination *examination, struct corefile_options options);

/* Unless the daemon is there and says otherwise, it will. */
bool follows_corefile(const struct examination *examination);
/* For a finding that it is installed. */
void add_node_local(struct examination *examination, const char *finding);
