/* --follow-corefile, and how to see what it does. */
#include "core/resolver/component.h"
#include "lib/control/print.h"
#include "node/following.h"
#include "node/node.h"
#include "sources/cluster/component.h"

static int open_following(void *self, struct error *error UNUSED)
{
	struct following *following = self;
	struct kube_node *node = node_of(following->env);
	const struct forwarding *forwarding = forwarding_of(following->env);

	following->is_on &=
		following->env->node_name && node->watch.options.mode != MODE_STANDALONE;
	if (!following->is_on)
		return 0;
	following->watch = (struct corefile_watch){
		.node = &node->watch,
		.cluster = cluster_of(following->env),
		.options = { .own_zones = &forwarding->zones,
			     .has_own_upstream = !forwarding->to_cluster },
		.changed = following_take,
		.context = following,
	};
	corefile_watch_start(&following->watch);
	return 0;
}

static void notify(void *self, enum env_event event)
{
	struct following *following = self;

	if (event == EVENT_HOST_CHANGED || event == EVENT_CLUSTER_CHANGED)
		following_review_clients(following);
	else if (event == EVENT_DOMAIN_CHANGED && following->watch.node)
		mailbox_post(following->watch.cluster->kube->inbox, node_watch_request_refresh,
			     following->watch.node);
}

static void close_following(void *self)
{
	struct following *following = self;

	following->env->store.rules = NULL;
	corefile_watch_free(&following->watch);
	corefile_free(following->corefile);
}

static int check_ready(void *self, string_vector *notes, struct error *why)
{
	struct following *following = self;

	if (following->is_on && !following->corefile)
		return not_ready(why, "the Corefile is not read yet",
				 watch_set_failure(&following->watch.watches, why));
	if (following->corefile && following->corefile->error)
		vector_push(notes,
			    xstrdup("a Corefile is not followed: see `wirednsctl corefile`"));
	return 0;
}

static void add_watches(void *self, watch_statuses *statuses)
{
	struct following *following = self;

	if (following->watch.node)
		watch_set_add_status(&following->watch.watches, statuses);
}

static const char *state_of(const struct following *following)
{
	const struct corefile *corefile = following->corefile;

	if (!following->is_on || !corefile)
		return following->is_on ? "reading" : "off";
	return corefile->error ? "failed" : corefile->label ? "followed" : "none";
}

struct rule_counts {
	uint64_t rules, takes_domain, errors;
};

static struct rule_counts count_rules(const struct corefile *corefile)
{
	struct rule_counts counts = { .errors = corefile && corefile->error };

	for (size_t i = 0; corefile && i < corefile->rules.count; i++) {
		const struct corefile_rule *rule = corefile->rules.items[i];

		counts.rules += corefile_rule_applies(rule);
		counts.takes_domain |= rule->takes_domain && rule->cause.types == ALL_TYPE_BITS;
	}
	return counts;
}

static void describe_state(const struct following *following, json_object *out)
{
	const struct corefile *corefile = following->corefile;

	json_set_text(out, "state", state_of(following));
	json_set_text(out, "file", corefile ? corefile->label : NULL);
	json_set_text(out, "node_local", corefile ? corefile->node_local_label : NULL);
	json_set_text(out, "error", corefile ? corefile->error : NULL);
}

static void describe(void *self, json_object *status)
{
	const struct following *following = self;
	json_object *out = json_set_object(status, "corefile");

	describe_state(following, out);
	json_set_number(out, "rules_left", count_rules(following->corefile).rules);
	json_set_bool(out, "leaves_domain", count_rules(following->corefile).takes_domain);
	if (following->is_on)
		status_set_watches(out, add_watches, self);
}

static void describe_rule(json_object *row, const struct corefile_rule *rule)
{
	static const char *const manners[] = { "forwarded", "relayed", "untouched" };
	AUTO_FREE char *names = rule->name_count ? corefile_rule_names(rule) : NULL;

	json_set_text(row, "rule", rule->cause.text);
	json_set_text(row, "leaves", names);
	json_set_text(row, "how",
		      corefile_rule_applies(rule) ? manners[rule->cause.manner]
		      : names                     ? "no pod here"
						  : NULL);
	json_set_text(row, "remark", rule->remark);
}

static void show(void *self, struct call *call)
{
	const struct following *following = self;
	const struct cache_limits *limits = &forwarding_of(following->env)->cache->limits;
	json_object *out = json_object_new_object(), *rows;

	describe_state(following, out);
	json_set_number(out, "cache_ttl", limits->ttl);
	json_set_number(out, "cache_negative_ttl", limits->negative_ttl);
	json_set_number(out, "serve_stale", limits->stale_seconds);
	rows = json_set_array(out, "rules");
	for (size_t i = 0; following->corefile && i < following->corefile->rules.count; i++) {
		const struct corefile_rule *rule = following->corefile->rules.items[i];

		if (rule->name_count || rule->remark)
			describe_rule(json_append_object(rows), rule);
	}
	call_succeed(call, out);
}

static void print_rules(json_object *result)
{
	json_object *rows = take_rows(result, "rules");

	print_tree(result, "corefile");
	print_rows(rows, "corefile.rules", TEXTS("how", "leaves", "rule", "remark"));
}

static void from_rules(void *self, struct samples *samples)
{
	struct rule_counts counts = count_rules(((struct following *)self)->corefile);

	sample_field(samples, NULL, &counts);
}

#define SETTINGS struct following
static const struct setting settings[] = {
	{ "follow-corefile", "on|off",
	  "Leave to CoreDNS the names that its Corefile changes, and take over the Corefile's "
	  "settings",
	  "on", SET_SWITCH(is_on) },
	{ 0 },
};

static const struct command commands[] = {
	{ "corefile show", "",
	  "List the Corefile's rules, and the names that each leaves to CoreDNS",
	  .examples = TEXTS("corefile show"),
	  .summary = "Show how the cluster's Corefile is followed", .since = 2, .run = show,
	  .print = print_rules },
	{ 0 },
};

static const struct metric metrics[] = {
	{ "corefile_rules", "Rules of the Corefile that leave names to the cluster's DNS.",
	  from_rules, METRIC_FIELD(struct rule_counts, rules) },
	{ "corefile_leaves_domain",
	  "Whether a rule leaves the whole cluster domain to the cluster's DNS.", from_rules,
	  METRIC_FIELD(struct rule_counts, takes_domain) },
	{ "corefile_failed", "Whether a Corefile cannot be read.", from_rules,
	  METRIC_FIELD(struct rule_counts, errors) },
	{ 0 },
};

static const struct public_keys public_keys[] = {
	{ "status.corefile", "state file node_local rules_left leaves_domain" },
	{ "status.corefile.watches", WATCH_PUBLIC_KEYS },
	{ 0 },
};

const struct component corefile_component = {
	.size = sizeof(struct following),
	.settings = settings,
	.commands = commands,
	.metrics = metrics,
	.public_keys = public_keys,
	.open = open_following,
	.close = close_following,
	.notify = notify,
	.check_ready = check_ready,
	.status = describe,
	.watches = add_watches,
};
