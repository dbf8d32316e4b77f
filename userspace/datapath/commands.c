#include "core/listing.h"
#include "datapath/bypass.h"
#include "datapath/client.h"
#include "datapath/component.h"
#include "datapath/link_change.h"
#include "datapath/table/cached_names.h"
#include "lib/base/log.h"
#include "lib/control/ask.h"
#include "lib/control/print.h"

static void describe_service(json_object *item, const struct link_service *service)
{
	static const char *const served[] = {
		[SERVICE_ALL] = "all", [SERVICE_UDP] = "udp", [SERVICE_OWN_NAMES] = "own names"
	};
	const char *why = *service->why ? service->why : NULL;

	json_set_text(item, "serves", is_served(service) ? served[service->level] : "nothing");
	json_set_text(item, "left_because", is_served(service) ? NULL : why);
	json_set_text(item, "limited_because", is_served(service) ? why : NULL);
}

static void describe_link(json_object *item, const struct datapath *datapath,
			  const struct link_report *report)
{
	static const struct link_state none = { .spec.hook = HOOK_NONE, .hook = HOOK_NONE };
	const struct link_state *state = report->state ? report->state : &none;
	const struct link_client *client = &report->client;

	json_set_text(item, "name", *state->link.name ? state->link.name : NULL);
	json_set_number_if(item, "ifindex", report->state, state->link.ifindex);
	json_set_bool(item, "attached", state->hook != HOOK_NONE);
	json_set_text(item, "hook", hook_names[state->hook]);
	json_set_text(item, "method", state->error ? NULL : state->how);
	json_set_text(item, "requested", hook_names[state->spec.hook]);
	json_set_number_if(item, "mtu", report->state, state->link.mtu);
	json_set_text(item, "error", state->error);
	json_set_text(item, "view", client->view_name);
	vector_for_each (provider, &datapath->attach.providers) {
		if ((*provider)->key)
			json_set_text(item, (*provider)->key,
				      *provider == client->provider ? client->name : NULL);
	}
	describe_service(item, &report->service);
}

static void show_links(void *self, struct call *call)
{
	const char *name = call_argument(call, "iface");
	const struct datapath *datapath = self;
	AUTO_VECTOR link_reports reports =
		attach_report(&datapath->attach, datapath_limits(datapath));
	json_object *items = json_object_new_array();

	vector_for_each (report, &reports) {
		if (!name || (report->state && !strcmp(name, report->state->link.name)))
			describe_link(json_append_object(items), datapath, report);
	}
	call_succeed(call, items);
}

static void unload(void *self, struct call *call)
{
	struct datapath *datapath = self;

	if ((datapath->is_released && !datapath->env->is_ready) || datapath->is_syncing_links) {
		call_fail(call, "the programs are being loaded: try again in a moment");
		return;
	}
	if (datapath->publisher)
		log_info("unloading the BPF programs, as wirednsctl asked: answering from user "
			 "space only");
	datapath_unload(datapath, call_done, call);
}

static void print_links(json_object *links)
{
	const char *keys[12] = { "name", "ifindex", "hook", "method", "mtu" }, **next = keys + 5;
	bool has_pods = false, has_vms = false;

	json_for_each (link, links) {
		json_share(link, "why", json_get(link, "limited_because"));
		json_share(link, "why", json_get(link, "left_because"));
		json_share(link, "why", json_get(link, "error"));
		has_pods |= json_get(link, "pod") != NULL;
		has_vms |= json_get(link, "vm") != NULL;
	}
	if (has_vms) {
		*next++ = "vm";
		*next++ = "view";
	}
	if (has_pods)
		*next++ = "pod";
	*next++ = "serves";
	*next = "why";
	print_table(links, "link", keys);
}

static void describe_entry(void *self, const struct node *node, struct page *page)
{
	json_object *entry =
		page_takes_item(page)
			? publisher_describe(((struct datapath *)self)->publisher, node)
			: NULL;

	if (entry)
		json_object_array_add(page->rows, entry);
}

static void dump_map(void *self, struct call *call)
{
	const struct datapath *datapath = self;
	const struct publisher *publisher = datapath->publisher;

	if (publisher)
		list_nodes(datapath->env, call, publisher_cache_nodes(publisher), describe_entry,
			   NULL);
	else
		call_fail(call, "the kernel has no table, since no BPF program is loaded. "
				"`wirednsctl status` says why");
}

static json_object *add_row(json_object *rows, json_object *entry, const char *type,
			    const char *rcode)
{
	json_object *row = json_append_object(rows);

	json_set_text(row, "name", json_get_text(entry, "name"));
	json_set_text(row, "below",
		      json_get_bool(entry, "closed") || json_get_bool(entry, "blocked") ? "NXDOMAIN"
											: "daemon");
	json_set_text(row, "type", type);
	json_set_text(row, "rcode", rcode);
	return row;
}

static void add_answer(json_object *rows, json_object *entry, json_object *answer)
{
	const char *type = json_get_text(answer, "type"), *rcode = json_get_text(answer, "rcode");
	json_object *records = json_get(answer, "records");

	if (!json_length(records))
		add_row(rows, entry, type, rcode ? rcode : "daemon");
	json_for_each (record, records)
		json_set_text(add_row(rows, entry, type, rcode), "record", json_text(record));
}

static void print_entries(json_object *entries)
{
	AUTO_PUT json_object *rows = json_object_new_array();

	json_for_each (entry, entries) {
		json_for_each (answer, json_get(entry, "answers"))
			add_answer(rows, entry, answer);
		if (json_get_bool(entry, "types_complete"))
			add_row(rows, entry, "other", "NOERROR");
		if (json_get_bool(entry, "blocked"))
			add_row(rows, entry, "other", "NXDOMAIN");
	}
	print_table(rows, "map", TEXTS("name", "below", "type", "rcode", "record"));
}

static void show_bypass(void *self, struct call *call)
{
	call_succeed(call, bypass_describe(datapath_bypass(self)));
}

static void print_bypass(json_object *bypass)
{
	print_tree(bypass, "bypass");
}

static const struct term link_terms[] = {
	{ "IFACE", "An interface's name. attach and detach also take a glob, which you should "
		   "quote" },
	{ "hook", "Where the program runs: native is XDP in the driver, generic is XDP in the "
		  "network stack, and tc is traffic control. The default, auto, chooses for "
		  "each interface" },
	{ 0 },
};

static const struct term map_terms[] = {
	{ "NAME", "Only this DNS name (default all)" },
	{ "vdns", "Show the names of this virtual DNS server, rather than the host's own. "
		  "`@host` names the host's view, and `@outside` the view of outside clients" },
	{ 0 },
};

const struct command datapath_commands[] = {
	{ "link show", "[IFACE]",
	  "List the interfaces that are attached or should be, and the node's pods",
	  .examples = TEXTS("link show"),
	  .summary = "List, attach to and detach from network interfaces", .terms = link_terms,
	  .run = show_links, .page = PAGE_ANYONE, .print = print_links },
	{ "link attach", "IFACE [hook auto|native|generic|tc]",
	  "Answer from the kernel on an interface, or on all that match a glob. This "
	  "outlasts a restart",
	  .examples = TEXTS("link attach eth0 hook tc"), .run = link_change,
	  .changes_state = true },
	{ "link detach", "IFACE",
	  "Stop answering on an interface or a glob, whatever --attach says. This "
	  "outlasts a restart",
	  .examples = TEXTS("link detach 'veth*'"), .run = link_change, .changes_state = true },
	{ "map dump", "[NAME] [vdns NAME]", "List the answers in the kernel's table",
	  .examples = TEXTS("map dump www.example.test"),
	  .summary = "Show the answers that the kernel holds", .terms = map_terms, .run = dump_map,
	  .client = ask_daemon_for_names, .print = print_entries },
	{ "bypass show", "",
	  "Show whether all traffic bypasses wiredns, and which command or label asked "
	  "for that",
	  .examples = TEXTS("bypass show"),
	  .summary = "Let all DNS traffic go past wiredns, as before it ran", .run = show_bypass,
	  .client = client_show_bypass, .print = print_bypass },
	{ "bypass on", "", "Let all traffic pass untouched. This works with or without a daemon",
	  .examples = TEXTS("bypass on"), .run = bypass_turn, .changes_state = true,
	  .client = client_turn_bypass },
	{ "bypass off", "", "End the bypass, unless a label of the node still asks for it",
	  .examples = TEXTS("bypass off"), .run = bypass_turn, .changes_state = true,
	  .client = client_turn_bypass },
	{ "bypass hold", "",
	  "Keep a bypass up until this command is interrupted, even if the daemon "
	  "restarts",
	  .examples = TEXTS("bypass hold"), .since = 2, .client = client_hold_bypass,
	  .is_live = true },
	{ "unload", "",
	  "Remove every BPF program, map and pin, with or without a daemon. A running "
	  "daemon goes on answering from user space",
	  .examples = TEXTS("unload"), .summary = "Take wiredns out of the kernel", .run = unload,
	  .changes_state = true, .client = client_unload },
	{ 0 },
};
