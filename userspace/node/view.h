/* What the API says of this node: its pods, how each is to be served, and the cluster's DNS. */
#pragma once

#include "cluster/options.h"
#include "node/inventory.h"

/* On a pod, a namespace or a node. */
#define BYPASS_LABEL "wiredns.io/bypass"
/* On the namespace below, which every cluster has and no uninstall removes. */
#define CLUSTER_BYPASS_LABEL "wiredns.io/bypass-cluster"
#define CLUSTER_BYPASS_NAMESPACE "kube-system"

enum outside_names {
	OUTSIDE_NAMES_AUTO,
	OUTSIDE_NAMES_PASS,
	OUTSIDE_NAMES_SERVE,
};

struct node_options {
	const char *name;
	const struct cluster_options *cluster;
	bool is_standalone;
	bool ignores_foreign_policies;
	enum outside_names outside_names;
};

/* It has no pointers, so that it is copied and compared as it is. */
struct node_pod {
	uint64_t id;
	uint64_t incarnation; /* changes with its running containers; 0 if it has none */
	struct ip ips[2];     /* IPv4 and IPv6; all zero if it has none */
	bool is_ending;
	bool is_displaced; /* another pod has its address too */
	bool without_tcp, own_names_only;
	char name[128];
	char left[192]; /* why it is left to the normal path; empty if it is served */
};

/* Never changed once shared. Only the loop's thread takes and drops references. */
struct node_view {
	unsigned references;
	bool is_current;              /* so a pod that is new has its policies here too */
	uint64_t bypass;              /* BYPASS_ flags */
	VECTOR(struct node_pod) pods; /* those with a link of their own; by id */
	prefix_vector pod_addresses;
	endpoint_vector dns_addresses; /* the Service's */
};

/* The first of the cluster's DNS Services that exists; or NULL. */
struct item *node_dns_service(const struct hashmap *inventory, const struct node_options *options);

NEVER_NULL struct node_view *node_view_build(const struct hashmap *inventory,
					     const struct node_options *options, bool is_current);
uint64_t node_view_hash(const struct node_view *view);
/* Either takes NULL. */
struct node_view *node_view_retain(struct node_view *view);
void node_view_release(struct node_view *view);

const struct node_pod *node_view_find(const struct node_view *view, uint64_t id);
bool node_pod_has(const struct node_pod *pod, const struct ip *ip);
