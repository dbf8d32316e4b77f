#include "cmd/wirednsd/help.h"

#include <fnmatch.h>
#include <stdio.h>

#include "lib/base/help_text.h"
#include "lib/base/man.h"

#define PROGRAM "wirednsd"
#define USAGE PROGRAM " [FLAG]..."
#define HELP_COLUMN 32
#define SUMMARY \
	"wirednsd answers DNS queries from the kernel, and forwards the rest. A flag that is " \
	"marked * may be repeated. A flag that takes a value can also be a key of the --config " \
	"file."

/* A flag is listed under the first job that has a glob for it, in the order of the globs. */
static const struct job {
	const char *title, *example;
	const char *const *flags;
} jobs[] = {
	{ "Start the daemon, or check its settings", "--config /etc/wiredns/wirednsd.conf --check",
	  TEXTS("config", "check", "dump", "state-dir", "socket", "stop-delay", "version", "help",
		"man", "settings") },
	{ "Serve records and zones", "--records /etc/wiredns/records --zone example.test",
	  TEXTS("records", "zone", "zone-file", "block", "default-ttl", "order") },
	{ "Listen, and answer from the kernel", "--listen 192.168.1.10 --attach eth0",
	  TEXTS("listen", "attach", "intercept", "tcp-idle-timeout", "table-memory", "pin-dir") },
	{ "Forward and cache other names", "--upstream 192.0.2.53 --forward corp.example=10.0.0.53",
	  TEXTS("upstream*", "forward", "resolv-conf", "cache-*", "serve-stale") },
	{ "Choose who may ask", "--allow-query private --allow-recursion 10.0.0.0/8",
	  TEXTS("allow-query", "allow-recursion", "rate-limit") },
	{ "Allow zone transfers and dynamic updates",
	  "--zone example.test --allow-transfer example.test=192.0.2.2",
	  TEXTS("allow-transfer", "notify", "allow-update", "tsig-key-file") },
	{ "Monitor and log", "--http 127.0.0.1:8953 --log-queries errors",
	  TEXTS("http*", "log-*", "dnstap*") },
	{ "Serve a cluster's Services", "--kubeconfig admin.conf --cluster-domain cluster.local",
	  TEXTS("kubeconfig", "kube-*", "cluster-*", "dns-service", "pods", "endpoints",
		"eager-endpoints", "pass", "namespace-memory", "controller", "lease", "lease-*") },
	{ "Serve a Kubernetes node's pods", "--kubeconfig admin.conf --node worker-1 --mode shadow",
	  TEXTS("node", "mode", "follow-corefile", "match-endpoints", "path-*", "foreign-policies",
		"outside-names", "stub-listen", "hits-without-daemon", "stale-after",
		"daemonset") },
	{ "Run on OpenShift",
	  "--kubeconfig admin.conf --node worker-1 --service-cidr 172.30.0.0/16",
	  TEXTS("openshift-dns", "service-cidr", "dns-operator", "hosts-*", "name-resolver*") },
	{ "Give VMs their tenant's virtual DNS", "--libvirt qemu:///system",
	  TEXTS("libvirt", "openstack", "neutron*", "contrail*", "vdns-*", "kubevirt", "host-name",
		"external-listen", "leases", "dhcp-*") },
	{ "Share records between hosts", "--etcd https://192.0.2.1:2379 --etcd-ca etcd-ca.crt",
	  TEXTS("etcd*") },
	{ "Serve the console and the API", "--admin 127.0.0.1:8082 --admin-token-file token",
	  TEXTS("admin*") },
	{ "ExternalDNS: choose the objects to read",
	  "--kubeconfig admin.conf --source ingress --ingress-class public",
	  TEXTS("source", "crd-source-*", "namespace", "annotation-filter", "label-filter",
		"ingress-class", "service-type-filter", "gateway-*", "webhook") },
	{ "ExternalDNS: limit names, types and targets",
	  "--kubeconfig admin.conf --source crd --domain-filter example.com",
	  TEXTS("*domain-filter", "exclude-domains", "grant-domain", "*-record-types",
		"*target-net*") },
	{ "ExternalDNS: shape the records",
	  "--kubeconfig admin.conf --source service --publish-internal-services",
	  TEXTS("min-ttl", "*default-targets", "annotation-prefix", "ignore-*", "compatibility",
		"*fqdn-*", "*publish-*", "merge-targets", "create-ptr", "txt-*", "registry") },
	{ "ExternalDNS: report results, and accept its other flags",
	  "--kubeconfig admin.conf --source service --once",
	  TEXTS("once", "dry-run", "write-*", "provider", "policy", "interval", "events") },
	{ "Other flags", NULL, TEXTS("*") },
};

struct format {
	void (*heading)(const char *title);
	void (*item)(const char *term, const char *text);
	void (*example)(const char *arguments);
};

/* Moves the job's settings from `rest` to `taken`. */
static void take_settings(const struct job *job, setting_vector *rest, setting_vector *taken)
{
	for (const char *const *glob = job->flags; *glob; glob++) {
		vector_for_each (setting, rest) {
			if (*setting && !fnmatch(*glob, (*setting)->name, 0)) {
				vector_push(taken, *setting);
				*setting = NULL;
			}
		}
	}
}

static void print_setting(const struct setting *setting, const struct format *format)
{
	AUTO_FREE char *term =
		xformat("--%s%s%s%s", setting->name, setting->argument ? " " : "",
			setting->argument ? setting->argument : "", setting->repeats ? " *" : "");
	AUTO_FREE char *text = xformat(setting->initial ? "%s (default %s)" : "%s", setting->help,
				       setting->initial);

	format->item(term, text);
}

static void print_jobs(const struct config *config, const struct format *format)
{
	AUTO_VECTOR setting_vector rest = config_list_settings(config);

	for (const struct job *job = jobs; job < jobs + ARRAY_SIZE(jobs); job++) {
		AUTO_VECTOR setting_vector taken = { 0 };

		take_settings(job, &rest, &taken);
		if (taken.count)
			format->heading(job->title);
		vector_for_each (setting, &taken)
			print_setting(*setting, format);
		if (job->example)
			format->example(job->example);
	}
}

static void print_heading(const char *title)
{
	printf("\n%s:\n", title);
}

static void print_item(const char *term, const char *text)
{
	help_item(term, HELP_COLUMN, text);
}

static void print_example(const char *arguments)
{
	help_example("Example: " PROGRAM, arguments);
}

void daemon_print_help(const struct config *config)
{
	puts("usage: " USAGE "\n");
	help_wrap("", 0, SUMMARY);
	print_jobs(config, &(struct format){ print_heading, print_item, print_example });
}

static void print_manual_example(const char *arguments)
{
	man_paragraph("Example:");
	man_example(PROGRAM, arguments);
}

void daemon_print_manual(const struct config *config)
{
	man_start(PROGRAM, "answer DNS queries from the kernel", USAGE);
	man_section("DESCRIPTION");
	man_paragraph(SUMMARY);
	man_paragraph("The daemon stays in the foreground, and logs to standard error. The BPF "
		      "programs that it attaches go on answering after it ends, until "
		      "`wirednsctl unload` removes them.");
	man_section("OPTIONS");
	print_jobs(config, &(struct format){ man_subsection, man_item, print_manual_example });
	man_section("CONFIG FILE");
	man_paragraph("The file is a YAML mapping, with lines such as `listen: [192.168.1.10]`. A "
		      "flag that repeats takes a list. A flag on the command line replaces the key "
		      "of the same name, its whole list included. `wirednsctl reload` applies "
		      "changes to the upstreams, the clients that may ask, the cache's times and "
		      "the log. Any other change needs a restart.");
	man_finish("wirednsctl");
}
