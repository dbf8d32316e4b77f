/* What becomes of each of a Corefile's rules, and whether that changes answers. */
#include "cmd/wirednsctl/doctor/doctor.h"

#include "lib/base/text.h"

#define FOLLOW_ADVICE "Upgrade the chart with --set config.follow-corefile=on"

bool follows_corefile(const struct examination *examination)
{
	json_object *status = examination->status;

	return !examination->is_standalone &&
	       !(text_equal(json_text_at(status, "corefile", "state"), "off") &&
		 json_text_at(status, "node", "name") &&
		 !text_equal(json_text_at(status, "node", "mode"), "standalone"));
}

void add_node_local(struct examination *examination, const char *finding)
{
	if (follows_corefile(examination))
		finding_add(examination, "nodelocal", FINDING_NOTE,
			    "Nothing while it stays. Before you remove it, move its stub zones to "
			    "the chart's config.forward, and set the kubelet's clusterDNS back to "
			    "the DNS Service's address",
			    "%s", finding);
	else
		finding_add(examination, "nodelocal", FINDING_WARNING,
			    "In the chart's values, add its link-local address to "
			    "config.intercept, and its stub zones to config.forward",
			    "%s", finding);
}

static bool is_passed(const struct examination *examination, const char *text)
{
	uint8_t name[DNS_NAME_MAX], suffix[DNS_NAME_MAX];
	struct error ignored;

	if (name_parse(text, NAME_ROOT, name, &ignored))
		return false;
	json_for_each (each, json_at(examination->status, "node", "pass")) {
		if (json_text(each) && !name_parse(json_text(each), NAME_ROOT, suffix, &ignored) &&
		    name_is_within(name, suffix))
			return true;
	}
	return false;
}

/* Returns NULL if --pass has them all. */
static char *advise_pass(const struct examination *examination, const struct corefile_rule *rule)
{
	AUTO_FREE char *list = NULL;

	vector_for_each (suffix, &rule->suffixes) {
		AUTO_FREE char *former = is_passed(examination, *suffix) ? NULL : list;

		if (!is_passed(examination, *suffix))
			list = xformat("%s%s%s", former ? former : "", former ? "," : "", *suffix);
	}
	return list ? xformat(FOLLOW_ADVICE ", or add to config.pass: %s", list) : NULL;
}

static void report(struct examination *examination, const struct corefile_rule *rule,
		   enum finding_level level, const char *advice, const char *before,
		   const char *after)
{
	AUTO_FREE char *names = corefile_rule_names(rule);

	finding_add(examination, "corefile", level, advice, "%s: %s%s%s%s%s", rule->cause.text,
		    before, names, after, rule->remark && *names ? "; " : "",
		    rule->remark ? rule->remark : "");
}

static void examine_followed(struct examination *examination, const struct corefile_rule *rule)
{
	const char *advice = rule->is_unseen ? "Mount that file from a ConfigMap, and add the "
					       "ConfigMap to the chart's corefileConfigMaps"
			     : rule->takes_domain
				     ? "Narrow the rule, so that wiredns can answer for the "
				       "cluster's names. If the rule changes nothing that pods ask "
				       "for, set the chart's config.follow-corefile=off"
				     : NULL;

	report(examination, rule, FINDING_NOTE, advice, "left to CoreDNS: ",
	       rule->cause.manner != PASS_UNTOUCHED ? ""
	       : rule->clients.count
		       ? ", and all queries over TCP, on nodes with a pod that the rule concerns"
		       : ", and all queries over TCP");
}

static void examine_ignored(struct examination *examination, const struct corefile_rule *rule)
{
	AUTO_FREE char *advice = advise_pass(examination, rule);

	if (advice || (rule->has_outside_names && rule->cause.manner != PASS_CACHED))
		report(examination, rule, FINDING_WARNING, advice ? advice : FOLLOW_ADVICE,
		       "with follow-corefile off, this rule no longer applies to ", "");
}

static void examine_rule(struct examination *examination, const struct corefile_rule *rule,
			 bool is_copy)
{
	if (rule->is_unseen && is_copy)
		finding_add(examination, "corefile",
			    examination->is_standalone ? FINDING_WARNING : FINDING_NOTE,
			    "Run `wirednsctl doctor` in a wiredns pod, where it can read the DNS "
			    "pods' files too",
			    "%s: %s", rule->cause.text, rule->remark);
	else if (examination->is_standalone && rule->is_upstream)
		report(examination, rule, FINDING_WARNING,
		       "Add these servers to the chart's config.upstream",
		       "in standalone mode, names outside the cluster go to the node's resolvers "
		       "instead",
		       "");
	else if (!rule->name_count && rule->remark)
		report(examination, rule, FINDING_NOTE, NULL, "", "");
	else if (rule->name_count && examination->is_standalone)
		report(examination, rule, FINDING_WARNING,
		       "Replace the rule with the chart's config.forward or records, or keep "
		       "mode=takeover",
		       "in standalone mode, this rule no longer applies to ", "");
	else if (rule->name_count && follows_corefile(examination))
		examine_followed(examination, rule);
	else if (rule->name_count)
		examine_ignored(examination, rule);
}

static void examine_settings(struct examination *examination, const struct corefile *corefile)
{
	if (corefile->ttl != NOT_STATED)
		finding_add(examination, "corefile", FINDING_NOTE, NULL,
			    "wiredns does not take its settings from the Corefile. To match them, "
			    "set config.cluster-ttl=%d and config.pods=%s",
			    (int)corefile->ttl, corefile->pod_names ? "insecure" : "disabled");
}

void examine_corefile(struct examination *examination, struct corefile_options options)
{
	const char *failure = json_text_at(examination->status, "corefile", "error");
	size_t before = json_length(examination->findings);
	struct corefile *corefile;

	options.domain = examination->domain;
	corefile = corefile_read(&options);
	if (corefile->error || (failure && !options.file))
		finding_add(
			examination, "corefile", FINDING_WARNING,
			corefile->is_invalid
				? "Correct the Corefile: CoreDNS cannot load it either"
				: "Add the Corefile's ConfigMap to the chart's corefileConfigMaps",
			"%s", corefile->error ? corefile->error : failure);
	for (size_t i = 0; i < corefile->rules.count; i++) {
		if (!corefile->rules.items[i]->is_whole_file)
			examine_rule(examination, corefile->rules.items[i], options.file);
	}
	if (json_length(examination->findings) == before && corefile->label)
		finding_add(examination, "corefile", FINDING_OK, NULL,
			    "%s has no rule that wiredns would override", corefile->label);
	else if (json_length(examination->findings) == before)
		finding_add(examination, "corefile", FINDING_NOTE,
			    "If the cluster's DNS has a Corefile, check a copy with: wirednsctl "
			    "doctor corefile FILE",
			    "no DNS pod mounts a Corefile");
	if (!follows_corefile(examination))
		examine_settings(examination, corefile);
	corefile_free(corefile);
}
