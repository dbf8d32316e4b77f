/* The objects of virtual DNS. A name may be colon-joined, as in Contrail. */
#include "sources/vdns/commands.h"

#include <net/if.h>

#include "datapath/component.h"
#include "lib/base/text.h"
#include "sources/vdns/reconciler.h"

struct pending_request {
	struct vdns_request request;
	struct reconciler *reconciler;
	struct call *call;
};

/* The VM is bound by now, so only the link or the kernel can be at fault. */
static void on_links_synced(void *call)
{
	const struct datapath *datapath = datapath_of(((struct reconciler *)call_self(call))->env);
	const char *dev = call_argument(call, "dev");
	const struct link_state *link =
		link_states_find(&datapath->attach.links, if_nametoindex(dev));
	const char *cause = link ? link->error : datapath->failure;
	AUTO_FREE char *text =
		cause ? xformat("vm %s is not served on %s: %s. See `wirednsctl link show`.",
				call_argument(call, "name"), dev, cause)
		      : NULL;

	if (text)
		call_warn(call, text);
	call_done(call);
}

static void on_done(struct vdns_request *request)
{
	struct pending_request *pending = container_of(request, struct pending_request, request);
	struct call *call = pending->call;
	const char *dev = call_argument(call, "dev");
	bool binds = request->kind == VDNS_VM && request->verb != VERB_DEL && dev &&
		     strcmp(dev, "none") != 0;

	vector_for_each (warning, &request->warnings)
		call_warn(call, *warning);
	string_vector_free(&request->warnings);
	if (request->err)
		call_fail_with(call, &request->error);
	else if (request->verb == VERB_SHOW)
		call_succeed_page(call, request->result, request->cursor);
	else
		datapath_await_links(datapath_of(pending->reconciler->env),
				     binds ? on_links_synced : call_done, call);
	free(pending);
}

static void submit(void *context)
{
	struct pending_request *pending = context;

	reconciler_submit(pending->reconciler, &pending->request);
}

void vdns_command_run(void *reconciler, struct call *call)
{
	struct pending_request *pending = xzalloc(sizeof(*pending));
	struct vdns_request *request = &pending->request;
	const struct command *row = call_command(call);

	pending->reconciler = reconciler;
	pending->call = call;
	request->arguments = call_arguments(call);
	request->cursor = call_cursor(call);
	request->done = on_done;
	request->caller = "wirednsctl";
	request->verb = text_to_choice(command_verb(row), TEXTS("show", "add", "set", "del"),
				       &request->error);
	while (strncmp(row->name, vdns_kinds[request->kind].word,
		       strlen(vdns_kinds[request->kind].word)) != 0)
		request->kind++;
	/* The link may be a moment old. */
	if (call_argument(call, "dev"))
		watcher_refresh(pending->reconciler->env->watcher, submit, pending);
	else
		submit(pending);
}

#define SERVER_OPTIONS \
	"[ttl N] [order fixed|round-robin|random] [next NAME|ADDR] [next ADDR...] " \
	"[dynamic on|off] [reverse on|off] [external on|off] [floating-name FORMAT] " \
	"[negative-ttl N] [fallthrough on|off]"
#define IPAM_OPTIONS "[vdns NAME] [server ADDR]... [domain DOMAIN]"
#define NETWORK_OPTIONS "[gateway ADDR...] [dns ADDR...] [dhcp-tag TAG]"
#define VM_OPTIONS \
	"[address ADDR...] [dev IFACE] [mac MAC] [hostname NAME] [host NAME] [running on|off] " \
	"[external on|off]"
#define SHOW(...) .run = vdns_command_run, .sort_by = TEXTS("name"), .columns = TEXTS(__VA_ARGS__)
#define CHANGE .run = vdns_command_run, .changes_state = true

static const struct term server_terms[] = {
	{ "NAME", "The virtual DNS server's name" },
	{ "domain", "The domain of the server's records and VMs, such as blue.example" },
	{ "ttl", "The TTL of its records, in seconds (default --default-ttl)" },
	{ "order", "The order of A and AAAA records in an answer. fixed is the order of creation "
		   "(default random)" },
	{ "next", "Where names outside the domain go: another virtual DNS server, up to 8 "
		  "addresses, or `@host` for the host's own names and its cluster's (default "
		  "the host's upstreams)" },
	{ "dynamic", "Whether each running VM gets A, AAAA and PTR records (default on)" },
	{ "reverse", "Whether the reverse zones of its networks are served (default on)" },
	{ "external", "Whether outside clients can see its zones (default off)" },
	{ "floating-name",
	  "How a floating IP is named: dashed-ip, dashed-ip-tenant-name, vm-name or "
	  "vm-name-tenant-name (default dashed-ip-tenant-name)" },
	{ "negative-ttl", "The TTL of its negative answers, in seconds (default 30)" },
	{ "fallthrough", "Whether names that its zones lack go to the next server, rather than get "
			 "NXDOMAIN (default off)" },
	{ "recursive", "Remove the server's records too" },
	{ 0 },
};

static const struct term ipam_terms[] = {
	{ "NAME", "The IPAM's name" },
	{ "mode", "Who answers its VMs: virtual is a virtual DNS server, default is the host's "
		  "upstreams, tenant is the tenant's own servers, and none gives SERVFAIL" },
	{ "vdns", "The virtual DNS server, for mode virtual" },
	{ "server", "The tenant's DNS servers, which DHCP announces in mode tenant" },
	{ "domain", "The domain that DHCP announces in the modes default and tenant" },
	{ 0 },
};

static const struct term network_terms[] = {
	{ "NAME", "The network's name" },
	{ "ipam", "The IPAM that chooses the network's DNS (default its project's "
		  "default-network-ipam)" },
	{ "subnet", "The network's subnets, IPv4 or IPv6" },
	{ "gateway", "The subnets' gateways, where VMs can send DNS queries (default each subnet's "
		     "first address)" },
	{ "dns", "Further addresses where VMs can send DNS queries. Unless one is a gateway, "
		 "no other machine may have it" },
	{ "dhcp-tag", "The network's tag in the --dhcp-options file (default from its name)" },
	{ "tenant", "The project that the network belongs to (default default-project)" },
	{ 0 },
};

static const struct term vm_terms[] = {
	{ "NAME", "The VM's name" },
	{ "network",
	  "The network that the VM is in. Except in add, it tells VMs of one name apart" },
	{ "address",
	  "The VM's addresses. Without them, they come from the DHCP leases of its MAC" },
	{ "dev", "The VM's interface on this host, such as its tap. Give it again after the "
		 "interface is recreated" },
	{ "mac", "The VM's MAC address" },
	{ "hostname", "The VM's name in DNS (default NAME)" },
	{ "host", "The host that runs the VM, by its --host-name" },
	{ "running", "Whether the VM runs. A stopped VM has no records (default on)" },
	{ "external", "off hides the VM's records from outside clients (default on)" },
	{ 0 },
};

static const struct term floating_ip_terms[] = {
	{ "ADDRESS", "The floating IP address" },
	{ "network", "The network that the address is from. Its virtual DNS server has the name" },
	{ "vm", "The VM that has the address. The name is served while that VM runs" },
	{ "external", "off hides the name from outside clients (default on)" },
	{ 0 },
};

static const struct term linklocal_terms[] = {
	{ "NAME", "The service's name, which VMs can resolve with or without their domain" },
	{ "address", "The addresses that the name resolves to" },
	{ 0 },
};

const struct command vdns_commands[] = {
	{ "vdns show", "[NAME]", "List the virtual DNS servers of every source",
	  .examples = TEXTS("vdns show"),
	  .summary = "List and change virtual DNS servers, also called views",
	  .terms = server_terms,
	  SHOW("name", "domain", "ttl", "order", "next", "dynamic", "reverse", "visible", "source",
	       "problem"),
	  .page = PAGE_TRUSTED },
	{ "vdns add", "NAME domain DOMAIN " SERVER_OPTIONS,
	  "Add a virtual DNS server, which holds one tenant's names",
	  .examples = TEXTS("vdns add blue domain blue.example order fixed next 192.0.2.53"),
	  CHANGE },
	{ "vdns set", "NAME [domain DOMAIN] " SERVER_OPTIONS,
	  "Change a server. The value `none` removes a setting",
	  .examples = TEXTS("vdns set blue external on"), CHANGE },
	{ "vdns del", "NAME [recursive]", "Remove a server that nothing refers to",
	  .examples = TEXTS("vdns del blue recursive"), CHANGE },
	{ "ipam show", "[NAME]", "List the IPAMs of every source", .examples = TEXTS("ipam show"),
	  .summary = "List and change IPAMs, which choose a network's DNS", .terms = ipam_terms,
	  SHOW("name", "mode", "vdns", "servers", "domain", "source", "problem"),
	  .page = PAGE_TRUSTED },
	{ "ipam add", "NAME mode none|default|tenant|virtual " IPAM_OPTIONS,
	  "Add an IPAM, which says who answers the VMs of its networks",
	  .examples = TEXTS("ipam add blue mode virtual vdns blue"), CHANGE },
	{ "ipam set", "NAME [mode none|default|tenant|virtual] " IPAM_OPTIONS,
	  "Change an IPAM. The value `none` removes a setting",
	  .examples = TEXTS("ipam set blue mode tenant server 192.0.2.53 vdns none"), CHANGE },
	{ "ipam del", "NAME", "Remove an IPAM that no network uses",
	  .examples = TEXTS("ipam del blue"), CHANGE },
	{ "network show", "[NAME]", "List the networks of every source",
	  .examples = TEXTS("network show"), .summary = "List and change virtual networks",
	  .terms = network_terms,
	  SHOW("name", "ipam", "vdns", "subnets", "gateways", "dns", "source", "problem"),
	  .page = PAGE_TRUSTED },
	{ "network add", "NAME [ipam NAME] subnet CIDR... " NETWORK_OPTIONS " [tenant NAME]",
	  "Add a network",
	  .examples = TEXTS("network add web ipam blue subnet 10.0.0.0/24 gateway 10.0.0.1",
			    "network add public ipam blue subnet 192.0.2.0/24"),
	  CHANGE },
	{ "network set", "NAME [ipam NAME] [subnet CIDR...] " NETWORK_OPTIONS,
	  "Change a network. The value `none` removes a setting",
	  .examples = TEXTS("network set web dns 10.0.0.2"), CHANGE },
	{ "network del", "NAME", "Remove a network that has no VM and no floating IP",
	  .examples = TEXTS("network del web", "network del public"), CHANGE },
	{ "vm show", "[NAME] [network NAME]", "List the VMs of every source",
	  .examples = TEXTS("vm show network web"),
	  .summary = "List and change VMs, and the interfaces that they are on", .terms = vm_terms,
	  SHOW("name", "addresses", "host", "dev", "state", "source", "problem"),
	  .page = PAGE_TRUSTED },
	{ "vm add", "NAME network NAME " VM_OPTIONS,
	  "Add a VM to a network, and answer its queries on its interface",
	  .examples = TEXTS("vm add db network web address 10.0.0.5 dev tap0"), CHANGE },
	{ "vm set", "NAME [network NAME] " VM_OPTIONS,
	  "Change a VM. With dev, serve it on that interface of this host. The value "
	  "`none` removes a setting",
	  .examples = TEXTS("vm set db dev tap0"), CHANGE },
	{ "vm del", "NAME [network NAME] [dev IFACE] [mac MAC]",
	  "Remove a VM. With dev or mac, remove it only if it has that interface or MAC "
	  "on this host",
	  .examples = TEXTS("vm del db"), CHANGE },
	{ "floating-ip show", "[ADDRESS] [network NAME]", "List the floating IPs of every source",
	  .examples = TEXTS("floating-ip show"), .summary = "List and change floating IPs",
	  .terms = floating_ip_terms,
	  SHOW("address", "network", "vm", "vdns", "source", "problem") },
	{ "floating-ip add", "ADDRESS network NAME [vm NAME] [external on|off]",
	  "Add a floating IP from a network's subnets",
	  .examples = TEXTS("floating-ip add 192.0.2.7 network public vm db"), CHANGE },
	{ "floating-ip set", "ADDRESS [network NAME] [vm NAME] [external on|off]",
	  "Change a floating IP. The value `none` removes a setting",
	  .examples = TEXTS("floating-ip set 192.0.2.7 vm none"), CHANGE },
	{ "floating-ip del", "ADDRESS [network NAME]", "Remove a floating IP",
	  .examples = TEXTS("floating-ip del 192.0.2.7"), CHANGE },
	{ "linklocal show", "[NAME]", "List the link-local services of every source",
	  .examples = TEXTS("linklocal show"),
	  .summary = "List and change names that every VM can resolve", .terms = linklocal_terms,
	  SHOW("name", "addresses", "source", "problem") },
	{ "linklocal add", "NAME address ADDR...",
	  "Add a link-local service, whose name every VM can resolve",
	  .examples = TEXTS("linklocal add ntp address 169.254.0.123"), CHANGE },
	{ "linklocal set", "NAME address ADDR...", "Change a service's addresses",
	  .examples = TEXTS("linklocal set ntp address 169.254.0.124"), CHANGE },
	{ "linklocal del", "NAME", "Remove a service", .examples = TEXTS("linklocal del ntp"),
	  CHANGE },
	{ 0 },
};
