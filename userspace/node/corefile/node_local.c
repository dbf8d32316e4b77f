#include "node/corefile/node_local.h"

#include "lib/base/text.h"
#include "node/corefile/plugins.h"

#define NODE_LOCAL_ADDRESSES_MAX 4
/* Its defaults. It writes the Corefile that it runs from these. */
#define TEMPLATE "/etc/coredns/Corefile.base"
#define KUBE_DNS_FOLDER "/etc/kube-dns"

static void read_addresses(struct review *review)
{
	sockaddr_vector *addresses = &review->corefile->node_local_addresses;
	AUTO_STRINGS string_vector texts = { 0 };
	struct error ignored;
	struct ip ip;

	text_split(pod_flag(review->files->pod, "localip"), &texts);
	vector_for_each (text, &texts) {
		if (!ip_parse(*text, &ip, &ignored) && !ip_is_unspecified(&ip) &&
		    !ip_is_loopback(&ip) && addresses->count < NODE_LOCAL_ADDRESSES_MAX)
			vector_push(addresses, sockaddr_make(&ip, DNS_PORT));
	}
}

static int find_at(const struct pod_files *files, const char *flag, const char *usual,
		   const char *name, pod_file_vector *found, struct error *error)
{
	const char *stated = pod_flag(files->pod, flag);
	AUTO_FREE char *joined = xformat("%s%s", stated ? stated : usual, name);
	AUTO_FREE char *path = pod_path(files, NULL, joined);

	return pod_files_find(files, path, found, error);
}

/* Kubespray's mounts the Corefile itself. */
static int read_servers(struct review *review, struct servers *servers, struct error *error)
{
	pod_file_vector found = { 0 };
	int err = find_at(review->files, "basecorefile", TEMPLATE, "", &found, error);

	if (!err && !found.count)
		err = find_at(review->files, "conf", "Corefile", "", &found, error);
	if (!err && !found.count)
		err = error_set(error, "no ConfigMap of its pods has the file");
	if (!err) {
		review->corefile->node_local_label = xstrdup(found.items->label);
		err = servers_read(servers, review->files, found.items, error);
	}
	pod_file_vector_free(&found);
	return err;
}

static const struct directive *root_forward(const struct server_block *block)
{
	vector_for_each (plugin, &block->plugins) {
		if (word_is(plugin, 0, "forward") && word_is(plugin, 1, "."))
			return plugin;
	}
	return NULL;
}

static bool are_same_targets(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* Where the cluster domain's block forwards to. */
struct cluster_forward {
	const struct servers *servers;
	bool was_sought, is_found;
	char *targets;
};

/* Only during the review is it known where each block's zones end. */
static void seek_cluster_forward(struct review *review, struct cluster_forward *cluster)
{
	const struct server_block *own = review->block;
	const struct directive *forward = NULL;

	vector_for_each (block, &cluster->servers->blocks) {
		review->block = block;
		if (!forward && block_serves(review, review->options->domain))
			forward = root_forward(block);
	}
	review->block = own;
	cluster->was_sought = true;
	cluster->is_found = forward;
	cluster->targets = forward ? forward_targets(forward) : NULL;
}

/* A block that forwards as the cluster domain's does leads to CoreDNS, as our misses do. */
static void review_zones(struct review *review, void *context)
{
	const struct server_block *own = review->block;
	const struct directive *forward = root_forward(own);
	AUTO_FREE char *targets = forward ? forward_targets(forward) : xstrdup("");
	struct cluster_forward *cluster = context;

	if (!cluster->was_sought)
		seek_cluster_forward(review, cluster);
	if (cluster->is_found && are_same_targets(targets, cluster->targets))
		return;
	vector_for_each (zone, &own->zones) {
		if (*zone->name) {
			leave_zone(review, zone->name, ALL_QUERIES);
		} else if (!review->is_bypassed) {
			review->is_bypassed = true;
			review->upstreams = targets ? xstrdup(targets) : NULL;
		}
	}
}

/* It also takes stub zones from the ConfigMap of the former kube-dns. */
static void review_stub_domains(struct review *review)
{
	pod_file_vector found = { 0 };
	uint8_t zone[DNS_NAME_MAX];
	struct error ignored;

	if (!find_at(review->files, "kubednscm", KUBE_DNS_FOLDER, "/stubDomains", &found,
		     &ignored) &&
	    found.count) {
		AUTO_PUT json_object *domains = json_parse(found.items->text, NULL, NULL);

		review_begin_file(review, found.items->label, "stubDomains");
		if (json_object_is_type(domains, json_type_object)) {
			json_object_object_foreach (domains, name, addresses) {
				(void)addresses;
				if (key_parse(name, zone, &(bool){ false }))
					leave_zone(review, zone, ALL_QUERIES);
			}
		}
	}
	pod_file_vector_free(&found);
}

/* And its upstreams, in place of the node's resolvers. */
static void review_upstream_nameservers(struct review *review)
{
	pod_file_vector found = { 0 };
	struct error ignored;

	if (review->is_bypassed && !review->upstreams &&
	    !find_at(review->files, "kubednscm", KUBE_DNS_FOLDER, "/upstreamNameservers", &found,
		     &ignored) &&
	    found.count && strpbrk(found.items->text, ".:"))
		review->upstreams = xstrdup(found.items->text);
	pod_file_vector_free(&found);
}

void node_local_review(struct review *review, struct servers *servers)
{
	struct cluster_forward cluster = { .servers = servers };
	struct error error;

	read_addresses(review);
	if (read_servers(review, servers, &error)) {
		review->corefile->error =
			xformat("cannot read NodeLocal DNSCache's Corefile: %s", error.text);
		review->is_bypassed = true;
		review->upstreams = xstrdup("?");
		return;
	}
	servers_review(review, servers, review_zones, &cluster);
	free(cluster.targets);
	review_stub_domains(review);
	review_upstream_nameservers(review);
}

void node_local_compare_upstreams(struct review *review, const char *upstreams)
{
	const char *label = review->corefile->node_local_label;

	if (!review->is_bypassed || review->options->has_own_upstream ||
	    are_same_targets(review->upstreams, upstreams))
		return;
	review_begin_file(review, label ? label : "NodeLocal DNSCache", "forward .");
	leave_zone(review, NAME_ROOT, OUTSIDE_QUERIES);
	review_remark(review, "NodeLocal DNSCache and CoreDNS might forward to different servers");
}
