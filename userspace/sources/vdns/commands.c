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

const struct command vdns_commands[] = {
	{ "vdns show", "[NAME]", "List them, from every source",
	  .summary = "List and change virtual DNS servers",
	  .examples = "  wirednsctl vdns add blue domain blue.example order fixed next 192.0.2.53\n"
		      "  wirednsctl vdns set blue external on\n",
	  SHOW("name", "domain", "ttl", "order", "next", "dynamic", "reverse", "visible", "source",
	       "problem"),
	  .page = PAGE_TRUSTED },
	{ "vdns add", "NAME domain DOMAIN " SERVER_OPTIONS, "Add a server", CHANGE },
	{ "vdns set", "NAME [domain DOMAIN] " SERVER_OPTIONS, "Change one; none takes a value away",
	  CHANGE },
	{ "vdns del", "NAME [recursive]",
	  "Remove one that nothing refers to; recursive removes its records too", CHANGE },
	{ "ipam show", "[NAME]", "List them, from every source",
	  .summary = "List and change IPAMs, which choose networks' DNS",
	  .examples = "  wirednsctl ipam add blue mode virtual vdns blue\n",
	  SHOW("name", "mode", "vdns", "servers", "domain", "source", "problem"),
	  .page = PAGE_TRUSTED },
	{ "ipam add", "NAME mode none|default|tenant|virtual " IPAM_OPTIONS, "Add an IPAM",
	  CHANGE },
	{ "ipam set", "NAME [mode none|default|tenant|virtual] " IPAM_OPTIONS,
	  "Change one; none takes a value away", CHANGE },
	{ "ipam del", "NAME", "Remove one that nothing refers to", CHANGE },
	{ "network show", "[NAME]", "List them, from every source",
	  .summary = "List and change virtual networks",
	  .examples = "  wirednsctl network add web ipam blue subnet 10.0.0.0/24 gateway 10.0.0.1 "
		      "tenant blue\n",
	  SHOW("name", "ipam", "vdns", "subnets", "gateways", "dns", "source", "problem"),
	  .page = PAGE_TRUSTED },
	{ "network add", "NAME [ipam NAME] subnet CIDR... " NETWORK_OPTIONS " [tenant NAME]",
	  "Add a network; with no ipam it has its project's default", CHANGE },
	{ "network set", "NAME [ipam NAME] [subnet CIDR...] " NETWORK_OPTIONS,
	  "Change one; none takes a value away", CHANGE },
	{ "network del", "NAME", "Remove one that nothing refers to", CHANGE },
	{ "vm show", "[NAME] [network NAME]", "List them, from every source",
	  .summary = "List and change VMs' interfaces",
	  .examples = "  wirednsctl vm add db network web address 10.0.0.5 dev tap0\n",
	  SHOW("name", "addresses", "host", "dev", "state", "source", "problem"),
	  .page = PAGE_TRUSTED },
	{ "vm add", "NAME network NAME " VM_OPTIONS,
	  "Add a VM to a network, and serve it on its link", CHANGE },
	{ "vm set", "NAME [network NAME] " VM_OPTIONS,
	  "Change one; dev binds it anew, on this host", CHANGE },
	{ "vm del", "NAME [network NAME] [dev IFACE] [mac MAC]",
	  "Remove one; with dev or mac, only if it has that, on this host", CHANGE },
	{ "floating-ip show", "[ADDRESS] [network NAME]", "List them, from every source",
	  .summary = "List and change floating IPs",
	  .examples = "  wirednsctl floating-ip add 192.0.2.7 network public vm db\n"
		      "  wirednsctl floating-ip set 192.0.2.7 vm none\n",
	  SHOW("address", "network", "vm", "vdns", "source", "problem") },
	{ "floating-ip add", "ADDRESS network NAME [vm NAME] [external on|off]",
	  "Add an address of that network", CHANGE },
	{ "floating-ip set", "ADDRESS [network NAME] [vm NAME] [external on|off]",
	  "Change one; none takes a value away", CHANGE },
	{ "floating-ip del", "ADDRESS [network NAME]", "Remove one that nothing refers to",
	  CHANGE },
	{ "linklocal show", "[NAME]", "List them, from every source",
	  .summary = "List and change link-local services",
	  .examples = "  wirednsctl linklocal add metadata address 169.254.169.254\n",
	  SHOW("name", "addresses", "source", "problem") },
	{ "linklocal add", "NAME address ADDR...", "Add a name that every VM can resolve", CHANGE },
	{ "linklocal set", "NAME address ADDR...", "Change its addresses", CHANGE },
	{ "linklocal del", "NAME", "Remove one that nothing refers to", CHANGE },
	{ 0 },
};
