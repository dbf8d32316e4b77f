#include "cmd/wirednsctl/doctor/doctor.h"

#include <curl/curl.h>
#include <fnmatch.h>
#include <sys/utsname.h>

#include "datapath/attach/programs.h"
#include "datapath/miss/proxy_netns.h"

#define PROXY_MODE_URL "http://127.0.0.1:10249/proxyMode"
#define PROXY_TIMEOUT_MS 1000L
#define UNTESTED \
	"Try the chart's mode=shadow first, which changes no answer, and see `wirednsctl shadow`"

/* Each by a link that it makes. The first that is found counts. */
static const struct plugin {
	const char *link, *name, *advice;
} plugins[] = {
	{ "cilium_host", "Cilium", UNTESTED },      { "cali*", "Calico", UNTESTED },
	{ "antrea-gw0", "Antrea", UNTESTED },       { "ovn-k8s-mp0", "OVN-Kubernetes", UNTESTED },
	{ "kube-bridge", "kube-router", UNTESTED }, { "flannel*", "Flannel", UNTESTED },
	{ "eni*", "the AWS VPC plugin", UNTESTED }, { "azv*", "Azure CNI", UNTESTED },
	{ "cni0", "the bridge plugin", NULL },
};

static const struct host_link *find_link(const struct host *host, const char *glob)
{
	vector_for_each (link, &host->links) {
		if (!fnmatch(glob, link->name, 0))
			return link;
	}
	return NULL;
}

static void check_kernel(struct examination *examination)
{
	struct proxy_netns stack;
	struct utsname system;
	struct error error;
	bool has_xdp;

	uname(&system);
	if (programs_try(&has_xdp, &error))
		finding_add(examination, "kernel", FINDING_FAILURE,
			    "Use Linux 6.1 or later, and run this as root or in a privileged pod",
			    "Linux %s: %s", system.release, error.text);
	else if (!has_xdp)
		finding_add(
			examination, "kernel", FINDING_WARNING,
			"Do not ask for the hook native or generic on any link: auto and tc work",
			"Linux %s loads the tc program, but not the XDP program", system.release);
	else
		finding_add(examination, "kernel", FINDING_OK, NULL,
			    "Linux %s loads the BPF programs", system.release);
	if (proxy_netns_open(&stack, &error))
		finding_add(examination, "kernel", FINDING_WARNING,
			    "Run this as root, and load the tun module: modprobe tun. Without it, "
			    "TCP queries go to the server that has the address",
			    "TCP queries to intercepted addresses cannot be served: %s",
			    error.text);
	proxy_netns_close(&stack);
}

static void check_bpffs(struct examination *examination)
{
	if (is_on_bpffs(examination->pin_dir))
		finding_add(examination, "bpffs", FINDING_OK, NULL, "%s is on a BPF filesystem",
			    examination->pin_dir);
	else
		finding_add(examination, "bpffs", FINDING_FAILURE,
			    "On the host, run: mount -t bpf bpf /sys/fs/bpf",
			    "%s is not on a BPF filesystem, so the kernel would stop answering "
			    "when the daemon stops",
			    examination->pin_dir);
}

static const struct plugin *find_plugin(const struct host *host)
{
	for (size_t i = 0; i < ARRAY_SIZE(plugins); i++) {
		if (find_link(host, plugins[i].link))
			return &plugins[i];
	}
	return NULL;
}

static size_t count_pod_links(const struct host *host)
{
	size_t links = 0;

	vector_for_each (link, &host->links)
		links += link_leads_to_namespace(link);
	return links;
}

static void check_cni(struct examination *examination, const struct host *host)
{
	const struct plugin *plugin = find_plugin(host);
	size_t links = count_pod_links(host);

	if (!links)
		finding_add(examination, "cni", FINDING_WARNING,
			    "Run this in the node's network namespace, once it has a pod. Pods on "
			    "ipvlan, macvlan or SR-IOV are not served",
			    "no veth or netkit link leads to a pod");
	else
		finding_add(examination, "cni",
			    plugin && plugin->advice ? FINDING_WARNING : FINDING_OK,
			    plugin ? plugin->advice : NULL,
			    "the pod network is %s, with %zu link%s to pods%s",
			    plugin ? plugin->name : "ptp or a similar plugin", links,
			    links == 1 ? "" : "s",
			    plugin && plugin->advice
				    ? "; wiredns has not been tested with this network's real agent"
				    : "");
}

#define MODE_MAX 32

static size_t on_mode(char *bytes, size_t size UNUSED, size_t count, void *mode)
{
	snprintf(mode, MODE_MAX, "%.*s", (int)(count < MODE_MAX ? count : MODE_MAX - 1), bytes);
	return count;
}

static bool ask_proxy(char mode[MODE_MAX])
{
	CURL *curl = must(curl_easy_init());
	bool has_answered;

	curl_easy_setopt(curl, CURLOPT_URL, PROXY_MODE_URL);
	curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, PROXY_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_mode);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, mode);
	has_answered = !curl_easy_perform(curl);
	curl_easy_cleanup(curl);
	return has_answered;
}

static void check_proxy(struct examination *examination, const struct host *host)
{
	char mode[MODE_MAX] = "ipvs";

	if (!ask_proxy(mode) && !find_link(host, "kube-ipvs0"))
		finding_add(examination, "kube-proxy", FINDING_WARNING,
			    "Nothing, if the CNI replaces kube-proxy, as Cilium can. In that case "
			    "leave the chart's config.match-endpoints on",
			    "kube-proxy does not answer at " PROXY_MODE_URL);
	else if (strcmp(mode, "iptables") != 0 && strcmp(mode, "nftables") != 0 &&
		 strcmp(mode, "ipvs") != 0)
		finding_add(examination, "kube-proxy", FINDING_WARNING, UNTESTED,
			    "kube-proxy runs in %s mode, which wiredns is not tested with", mode);
	else
		finding_add(examination, "kube-proxy", FINDING_OK, NULL,
			    "kube-proxy runs in %s mode", mode);
}

/* Containers alone make a node only where there are no VMs, and no daemon to say what it is. */
static bool looks_like_node(const struct examination *examination, const struct host *host)
{
	return find_plugin(host) ||
	       (count_pod_links(host) && !examination->status && !host_runs_vms(host));
}

void examine_host(struct examination *examination)
{
	struct error error;
	struct host *host;

	check_kernel(examination);
	check_bpffs(examination);
	if (host_read(&host, &error)) {
		finding_add(examination, "cni", FINDING_FAILURE, NULL, "%s", error.text);
		return;
	}
	examination->is_node |= looks_like_node(examination, host);
	if (examination->is_node) {
		check_cni(examination, host);
		check_proxy(examination, host);
	}
	if (!examination->is_node || daemon_serves_vms(examination))
		examine_vms(examination, host);
	if (find_link(host, "nodelocaldns"))
		add_node_local(examination,
			       "NodeLocal DNSCache has its link nodelocaldns on this node");
	host_release(host);
}
