/* The records that the operator states: --zone, --block, and `record`. */
#include "sources/files/records_component.h"

#include "core/listing.h"
#include "core/state.h"
#include "core/store/conflicts.h"
#include "core/store/next_server.h"
#include "lib/base/text.h"
#include "lib/control/ask.h"
#include "lib/control/print.h"
#include "sources/files/blocklist.h"
#include "sources/files/import.h"
#include "sources/files/set_words.h"
#include "sources/files/zone.h"
#include "sources/vdns/component.h"

#define ZONE_ORIGIN "--zone"
#define BLOCK_ORIGIN "--block"

struct records {
	struct env *env;
	zone_names zones;
	struct changeset *blocked; /* until it is opened; may be NULL */
	struct added *added;
};

struct added *added_of(const struct env *env)
{
	return ((struct records *)env_find(env, &records_component))->added;
}

static int add_zone(void *self, const char *value, struct error *error)
{
	return setting_add_zone(&((struct records *)self)->zones, value, error);
}

static int add_block(void *self, const char *value, struct error *error)
{
	struct records *records = self;

	if (!records->blocked)
		records->blocked = changeset_new("", VIEW_HOST);
	return blocklist_add(records->blocked, value, error);
}

static int open_records(void *self, struct error *error UNUSED)
{
	struct records *records = self;
	struct env *env = records->env;
	struct update *update = update_new();
	changeset_vector changesets = { 0 };

	vector_for_each (zone, &records->zones)
		vector_push(&changesets, zone_defaults(zone->name, VIEW_HOST, env->default_ttl));
	update_replace_origin(update, ZONE_ORIGIN, &changesets);
	if (records->blocked) {
		changeset_finish(records->blocked, &(struct problems){ .origin = BLOCK_ORIGIN });
		update_replace_object(update, BLOCK_ORIGIN, records->blocked);
		records->blocked = NULL;
	}
	updater_submit(env->updater, update, NULL, NULL);
	records->added = added_open(env, &records->zones);
	return 0;
}

static void close_records(void *self)
{
	struct records *records = self;

	added_close(records->added);
	changeset_free(records->blocked);
	vector_free(&records->zones);
}

static void describe(void *self, json_object *status)
{
	const struct records *records = self;
	json_object *state = json_set_object(status, "state");

	json_set_text(state, "dir", state_of(records->env)->path);
	json_set_texts(state, "problems", &added_problems(records->added)->messages);
	json_set_number(status, "blocked_domains", records->env->store.blocked_count);
}

static void add_problems(void *self, problem_lists *lists)
{
	vector_push(lists, added_problems(((struct records *)self)->added));
}

static void on_edited(void *call, const struct error *error, const char *warning)
{
	if (warning)
		call_warn(call, warning);
	if (error)
		call_fail_with(call, error);
	else
		env_await_kernel(((struct records *)call_self(call))->env, call_done, call);
}

static void edit(void *self, struct call *call)
{
	const struct records *records = self;
	const char *vdns = call_argument(call, "vdns");
	struct error impossible, error;
	struct record_edit change = { .verb = text_to_choice(command_verb(call_command(call)),
							     TEXTS("add", "set", "del"),
							     &impossible),
				      .name = call_argument(call, "name"),
				      .type = call_argument(call, "type"),
				      .ttl = call_argument(call, "ttl"),
				      .data = json_get(call_arguments(call), "data"),
				      .is_for_host = text_equal(vdns, HOST_VIEW_NAME) };

	if (check_set_words(change.type, change.data, &error))
		call_fail_with(call, &error);
	else if (vdns && !change.is_for_host)
		vdns_run_command(records->env, call);
	else if (call_argument(call, "external"))
		call_fail(call, "`external` applies only to the records of a virtual DNS server. "
				"Add `vdns NAME`, or leave `external` out");
	else
		added_edit(records->added, &change, on_edited, call);
}

static void import(void *self, struct call *call)
{
	import_to_etcd(((struct records *)self)->added, call);
}

static void describe_record(json_object *rows, const struct record *record,
			    const struct store_owner *owner, bool is_served)
{
	AUTO_FREE char *data = rdata_text(record->type, record->rdata, record->length);
	AUTO_FREE char *owner_text = store_owner_text(owner);
	json_object *item = json_append_object(rows);

	json_set_text(item, "name", name_text(record->owner).text);
	json_set_text(item, "type", type_text(record->type).text);
	json_set_number(item, "ttl", record->ttl);
	json_set_text(item, "data", data);
	json_set_text(item, "owner", owner_text);
	json_set_bool(item, "served", is_served);
}

static void describe_rrset(struct page *page, const struct node *node, const struct claim *claim,
			   const struct rrset *rrset)
{
	struct node_name name = node_name(node);

	rrset_for_each (rdata, rrset) {
		struct record record = rrset_record(name.wire, rrset, rdata);

		if (page_takes_item(page))
			describe_record(page->rows, &record, claim_owner(claim),
					rrset->active && !node_occluded_by(node));
	}
}

static void describe_host(const struct host_ref *host, const struct node *parent, json_object *rows)
{
	uint8_t name[DNS_NAME_MAX];
	struct single_rrset room;
	const struct rrset *rrset = host_ref_rrset(host, &room);
	struct record record = rrset_record(name, rrset, rrset_first(rrset));

	host_ref_name(host, name);
	describe_record(rows, &record, host->list->owner, !children_occluded_by(parent));
}

static void describe_records(void *self UNUSED, const struct node *node, struct page *page)
{
	node_for_each_claim (claim, node) {
		claim_for_each (rrset, claim) {
			if (!is_next_server(claim, rrset) &&
			    (rrset->active || claim_owner(claim)->priority < PRIORITY_DEFAULT))
				describe_rrset(page, node, claim, rrset);
		}
	}
}

static void show(void *self, struct call *call)
{
	list_nodes(((struct records *)self)->env, call, NULL, describe_records, describe_host);
}

static const struct setting settings[] = {
	{ "zone", "NAME", "Be authoritative for this zone: a name that it lacks gets NXDOMAIN",
	  .repeats = true, .set = add_zone },
	{ "block", "DOMAIN", "Answer NXDOMAIN for this domain and all names below it",
	  .repeats = true, .splits_at_commas = true, .set = add_block },
	{ 0 },
};

static void count_blocked(void *self, struct samples *samples)
{
	sample(samples, NULL, ((struct records *)self)->env->store.blocked_count);
}

static const struct metric metrics[] = {
	{ "blocked_domains", "Domains that are blocked.", .collect = count_blocked },
	{ 0 },
};

static void print_imported(json_object *result)
{
	print_tree(result, "etcd");
}

static const struct term record_terms[] = {
	{ "NAME", "The record's DNS name. With vdns, it gains the server's domain" },
	{ "TYPE", "The record type, such as A, AAAA, CNAME, MX or TXT" },
	{ "DATA", "One record's data, such as an address. Quote it if it has spaces" },
	{ "ttl", "The TTL in seconds, for all records of this name and type" },
	{ "vdns", "Work on the records of this virtual DNS server, rather than the host's own. "
		  "`@host` names the host's" },
	{ "external", "With vdns: off hides the record from outside clients (default on)" },
	{ 0 },
};

static const struct command commands[] = {
	{ "record show", "[NAME] [vdns NAME]",
	  "List the records of every source, with where each comes from",
	  .examples = TEXTS("record show", "record show vdns blue"),
	  .summary = "List and change records", .terms = record_terms, .run = show,
	  .page = PAGE_TRUSTED, .client = ask_daemon_for_names,
	  .columns = TEXTS("name", "ttl", "type", "data", "served", "owner") },
	{ "record add", "NAME TYPE DATA [ttl N] [vdns NAME] [external on|off]",
	  "Store a record, and serve it",
	  .examples = TEXTS("record add db.example.test A 192.0.2.7 ttl 60",
			    "record add example.test MX '10 mail.example.test'",
			    "record add www CNAME db vdns blue"),
	  .run = edit, .changes_state = true },
	{ "record set", "NAME TYPE DATA... [ttl N] [vdns NAME] [external on|off]",
	  "Replace all records of a name and type in one step. A CNAME and addresses "
	  "also replace each other",
	  .examples = TEXTS("record set db.example.test A 192.0.2.8 192.0.2.9"), .since = 2,
	  .run = edit, .changes_state = true },
	{ "record del", "NAME [TYPE [DATA]] [vdns NAME]",
	  "Remove added records: all of a name, those of one type, or a single one",
	  .examples = TEXTS("record del db.example.test"), .run = edit, .changes_state = true },
	{ "etcd import", "", "Move this host's added records and virtual DNS objects into etcd",
	  .examples = TEXTS("etcd import"),
	  .summary = "Share this host's stored records with other hosts", .since = 2, .run = import,
	  .changes_state = true, .print = print_imported },
	{ 0 },
};

const struct component records_component = {
	.size = sizeof(struct records),
	.is_source = true,
	.settings = settings,
	.commands = commands,
	.metrics = metrics,
	.public_keys = (const struct public_keys[]){ { "status.state", "dir" }, { 0 } },
	.open = open_records,
	.close = close_records,
	.status = describe,
	.problems = add_problems,
};
