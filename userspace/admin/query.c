/* `query`: what a question would be answered with, by whom, and why. It sends nothing. */
#include "admin/query_chain.h"
#include "admin/query_search.h"
#include "core/listing.h"
#include "core/resolver/component.h"
#include "datapath/component.h"
#include "datapath/status.h"
#include "datapath/table/cached_names.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/control/print.h"

struct inquiry {
	const struct env *env;
	const struct datapath *datapath;
	const struct link_state *link; /* of `dev` or `pod`, if that is attached */
	bool has_dev;
	uint8_t name[DNS_NAME_MAX];
	struct question question;
	struct answer answer;
	struct chain chain;
};

static int read_dev(struct inquiry *inquiry, const char *dev, struct error *error)
{
	const struct env *env = inquiry->env;
	const struct host_link *link =
		host_find_link(watcher_host(env->watcher), if_nametoindex(dev));
	struct link_client client;
	const struct link_state *state;

	if (!link)
		return error_set(error, "there is no interface %s on this host", dev);
	client = attach_find_client(&inquiry->datapath->attach, link->ifindex);
	if (client.not_ours)
		return error_set(error, "%s %s", client.name, client.not_ours);
	inquiry->has_dev = true;
	inquiry->question.view = client.view;
	state = link_states_find(&inquiry->datapath->attach.links, link->ifindex);
	if (state && state->hook != HOOK_NONE)
		inquiry->link = state;
	return 0;
}

static int read_inquiry(struct inquiry *inquiry, struct call *call, struct error *error)
{
	const char *name = call_argument(call, "name"), *type = call_argument(call, "type"),
		   *dev = call_argument(call, "dev"), *vdns = call_argument(call, "vdns");
	struct question *question = &inquiry->question;

	*question = (struct question){ .store = &inquiry->env->store,
				       .name = inquiry->name,
				       .type = DNS_A,
				       .has_no_cluster_dns = !forwarder_has_upstreams(
					       forwarding_of(inquiry->env)->cluster_forwarder) };
	if (!!dev + !!vdns + !!call_argument(call, "pod") > 1)
		return error_set(error, "give only one of dev, pod and vdns");
	if (name_parse(name ? name : "", NAME_ROOT, inquiry->name, error) ||
	    (type && type_parse(type, &question->type, error)))
		return -EINVAL;
	if (vdns)
		return env_find_view(inquiry->env, vdns, &question->view, error);
	return dev ? read_dev(inquiry, dev, error) : 0;
}

static json_object *table_entry(const struct inquiry *inquiry, const uint8_t *name)
{
	const struct publisher *publisher = inquiry->datapath->publisher;
	const struct node *node = store_find(inquiry->question.store, inquiry->question.view, name);
	json_object *entry = node ? publisher_describe(publisher, node) : NULL;

	if (entry)
		return entry;
	node = node_map_find(publisher_cache_nodes(publisher), inquiry->question.view, name);
	return node ? publisher_describe(publisher, node) : NULL;
}

static enum reason evaluate_entry(json_object *entry, uint16_t type)
{
	json_for_each (choice, json_get(entry, "answers")) {
		if (text_equal(json_get_text(choice, "type"), type_text(type).text) ||
		    text_equal(json_get_text(choice, "type"), "other"))
			return json_get_bool(choice, "in_kernel") ? REASON_NONE
								  : REASON_DAEMON_ONLY;
	}
	return json_get_bool(entry, "types_complete") ? REASON_NONE : REASON_UNKNOWN_TYPE;
}

/* As the programs would: by the name's entry, or else its closest ancestor's. */
static enum reason evaluate_table(const struct inquiry *inquiry)
{
	const uint8_t *name = inquiry->name;
	AUTO_PUT json_object *entry = NULL;

	while (!(entry = table_entry(inquiry, name)) && *name)
		name = name_parent(name);
	if (json_get_bool(entry, "blocked"))
		return REASON_NONE;
	if (entry && name == inquiry->name)
		return evaluate_entry(entry, inquiry->question.type);
	return json_get_bool(entry, "closed") ? REASON_NONE : REASON_UNKNOWN_NAME;
}

static const char *explain_pass(const struct inquiry *inquiry, enum reason why)
{
	const struct answer *answer = &inquiry->answer;

	if (inquiry->chain.is_special)
		return "the daemon answers for special-use names";
	if (answer->forward_name)
		return "another server has the answer, and the kernel has no cached copy";
	if (answer->blocked && inquiry->question.view != VIEW_HOST)
		return "only the daemon applies blocklists to a tenant's queries";
	if (why == REASON_DAEMON_ONLY)
		return "its answer is too long for the table, or a DNSNameResolver watches the "
		       "name";
	if (publisher_stats(inquiry->datapath->publisher).overflow)
		return "the kernel's table is full: raise --table-memory";
	if (answer_is_worth_publishing(answer) &&
	    record_needs_cache_node(inquiry->question.store, inquiry->question.view, inquiry->name))
		return "it enters the table at its first query, if the client's quota has room";
	return "only the daemon knows what is below its closest ancestor, as under a pattern of "
	       "the Corefile";
}

static void describe_kernel(json_object *out, const struct inquiry *inquiry)
{
	enum reason why = REASON_NO_LINK;
	AUTO_FREE char *by_rule = NULL;
	const char *because = NULL;

	if (!inquiry->datapath->publisher ||
	    (inquiry->has_dev ? !inquiry->link : !datapath_count_attached(inquiry->datapath))) {
		because = "no program is attached: see `wirednsctl link show`";
	} else if (datapath_bypass(inquiry->datapath)) {
		why = REASON_BYPASS;
		because = "all traffic bypasses wiredns: see `wirednsctl bypass`";
	} else if (inquiry->link && inquiry->link->spec.why_closed) {
		why = REASON_NOT_INTERCEPTED;
		because = inquiry->link->spec.why_closed;
	} else if (inquiry->answer.is_pass_through) {
		why = REASON_PASS_THROUGH;
		by_rule = inquiry->answer.rule ? xformat("it is left to the cluster's DNS by %s",
							 inquiry->answer.rule->text)
					       : NULL;
		because = by_rule ? by_rule : "--pass leaves it to the cluster's DNS";
	} else if ((why = evaluate_table(inquiry)) != REASON_NONE) {
		because = explain_pass(inquiry, why);
	}
	json_set_bool(out, "answers", why == REASON_NONE);
	json_set_text(out, "reason", reason_name(why));
	json_set_text(out, "because", because);
}

static json_object *describe(const struct inquiry *inquiry)
{
	const struct answer *answer = &inquiry->answer;
	const struct node *zone = answer->negative_zone
					  ? answer->negative_zone
					  : store_locate(&inquiry->question, inquiry->name).zone;
	const struct chain *chain = &inquiry->chain;
	json_object *out = json_object_new_object();

	json_set_text(out, "name", name_text(inquiry->name).text);
	json_set_text(out, "type", type_text(inquiry->question.type).text);
	json_set_text(out, "view", env_view_name(inquiry->env, inquiry->question.view));
	json_set_text(out, "zone", zone ? name_text(node_name(zone).wire).text : NULL);
	json_set_text(out, "rcode", answer->forward_name ? NULL : rcode_text(answer->rcode));
	json_set_text(out, "because", chain->because);
	json_set_text(out, "delegated_at",
		      answer->referral ? name_text(node_name(answer->referral).wire).text : NULL);
	describe_kernel(json_set_object(out, "kernel"), inquiry);
	json_set_text(out, "forward", NULL);
	if (answer->forward_name) {
		json_object *forward = json_set_object(out, "forward");

		json_set_text(forward, "name", name_text(answer->forward_name).text);
		resolver_describe_servers(forwarding_of(inquiry->env)->resolver, answer,
					  inquiry->question.type, json_set_array(forward, "to"));
		json_share(forward, "down", chain->down);
		json_set_text(forward, "rcode", chain->is_known ? rcode_text(chain->rcode) : NULL);
		json_share(forward, "records", chain->later_rows);
	}
	json_share(out, "records", chain->own_rows);
	json_share(out, "notes", chain->notes);
	return out;
}

static json_object *evaluate(struct inquiry *inquiry)
{
	json_object *out;

	store_answer(&inquiry->question, &inquiry->answer);
	inquiry->chain = chain_follow(inquiry->env, &inquiry->question);
	out = describe(inquiry);
	chain_free(&inquiry->chain);
	return out;
}

/* A pod's search path has the node's, which the disk worker reads. */
struct query_call {
	struct inquiry inquiry;
	struct call *call;
	char *node_text;
	int err;
	struct error error;
};

static void read_resolv_conf(void *context)
{
	struct query_call *job = context;

	job->err = file_read_text(forwarding_of(job->inquiry.env)->resolv_conf, RESOLV_CONF_MAX,
				  &job->node_text, &job->error);
}

static void explain_for_pod(void *context)
{
	AUTO_FREE struct query_call *job = context;
	AUTO_FREE char *node_text = job->node_text;
	struct inquiry *inquiry = &job->inquiry;
	struct search search = { .env = inquiry->env,
				 .question = &inquiry->question,
				 .text = call_argument(job->call, "name"),
				 .node_text = node_text,
				 .node_error = job->err ? job->error.text : NULL };
	struct error error;
	json_object *out;

	if (inquiry->env->is_closing) {
		call_fail(job->call, "the daemon is stopping");
		return;
	}
	if (pod_lookup(inquiry->env, call_argument(job->call, "pod"), &search.pod, &error)) {
		call_fail(job->call, "%s", error.text);
		return;
	}
	search_walk(&search);
	name_copy(inquiry->name, search.chosen);
	inquiry->has_dev = true;
	inquiry->link = search.pod.link;
	out = evaluate(inquiry);
	search_finish(&search, out);
	call_succeed(job->call, out);
}

static void explain(void *self, struct call *call)
{
	struct env *env = self;
	struct query_call *job = xzalloc(sizeof(*job));

	job->inquiry = (struct inquiry){ .env = env, .datapath = datapath_of(env) };
	job->call = call;
	if (read_inquiry(&job->inquiry, call, &job->error)) {
		call_fail(call, "%s", job->error.text);
	} else if (call_argument(call, "pod")) {
		worker_submit(env->disk, read_resolv_conf, explain_for_pod, job);
		return;
	} else {
		call_succeed(call, evaluate(&job->inquiry));
	}
	free(job);
}

static void print_explanation(json_object *explanation)
{
	json_object *records = take_rows(explanation, "records");
	json_object *search = take_rows(explanation, "search");
	AUTO_PUT json_object *later = take_rows(json_get(explanation, "forward"), "records");
	AUTO_PUT json_object *notes = take_rows(explanation, "notes");

	json_for_each (row, later)
		json_append_shared(records, row);
	print_tree(explanation, "query");
	print_rows(search, "query.search", TEXTS("tried", "result", "because"));
	print_rows(records, "query.records", TEXTS("name", "ttl", "type", "data", "owners"));
	if (json_length(notes))
		putchar('\n');
	json_for_each (note, notes) {
		AUTO_FREE char *text = text_printable(json_text(note));

		printf("note: %s\n", text);
	}
}

static const struct term terms[] = {
	{ "NAME", "The DNS name to look up" },
	{ "TYPE", "The record type, such as AAAA or SRV (default A)" },
	{ "dev", "Ask as a client on this interface would, such as a VM on its tap" },
	{ "pod", "Ask as this pod of the node would, trying each domain of its search path" },
	{ "vdns", "Ask this virtual DNS server. `@host` names the host's own view, and "
		  "`@outside` the view of outside clients. Give only one of dev, pod and vdns" },
	{ 0 },
};

static const struct command commands[] = {
	{ "query", "NAME [TYPE] [dev IFACE] [pod NAMESPACE/NAME] [vdns NAME]",
	  "Show the answer for a name, where it comes from, and whether the kernel or "
	  "the daemon would give it",
	  .examples = TEXTS("query www.example.test", "query db pod shop/web-0",
			    "query db AAAA dev tap0"),
	  .summary = "Explain the answer for a name", .terms = terms, .run = explain,
	  .page = PAGE_TRUSTED, .print = print_explanation },
	{ 0 },
};

const struct component query_component = { .commands = commands };
