#include "node/evaluator.h"

#include <stdio.h>

#include "lib/base/text.h"
#include "lib/kube/selector.h"
#include "node/foreign_policies.h"
#include "node/subject.h"

#define SET_REASON(reason, ...) snprintf(reason, POD_REASON_SIZE, __VA_ARGS__)

/* For each thing that a policy of another kind can mean for a pod, the first by name that does. */
struct foreign_rules {
	struct item *egress, *names, *cluster_names, *proxy, *proxies_all;
};

/* A query may land on any of the DNS pods, so all must be in reach. */
static const struct item *find_policy(const struct evaluator *evaluator,
				      const struct api_pod *client, const char *protocol,
				      json_object *port)
{
	struct policy_flow flow = { .client = client,
				    .protocol = protocol,
				    .port = json_get(port, "targetPort"),
				    .ip_blocks_match_pods = !node_cache_first(
					    evaluator->node_cache, ITEM_API, CILIUM_API) };

	for (size_t i = 0; i < 2 * evaluator->servers.count; i++) {
		const struct item *policy;

		flow.server = &evaluator->servers.items[i / 2];
		flow.is_ipv6 = i % 2;
		if (!evaluator->cluster_ips.has[flow.is_ipv6] &&
		    evaluator->cluster_ips.has[!flow.is_ipv6])
			continue;
		policy = policy_find_denying(evaluator->node_cache, &flow);
		if (policy)
			return policy;
	}
	return NULL;
}

static bool has_name_within(json_object *names, const uint8_t *domain)
{
	uint8_t name[DNS_NAME_MAX];
	struct error ignored;

	json_for_each (text, names) {
		if (!name_parse(json_text(text), NAME_ROOT, name, &ignored) &&
		    name_is_within(name, domain))
			return true;
	}
	return false;
}

static void note(struct item **found, struct item *policy, bool applies)
{
	if (applies && (!*found || strcmp(policy->name, (*found)->name) < 0))
		*found = policy;
}

static void find_foreign(const struct evaluator *evaluator, const char *scope,
			 const struct subject_pod *pod, struct foreign_rules *found)
{
	node_cache_for_each (policy, evaluator->node_cache, ITEM_FOREIGN_POLICY, scope) {
		json_for_each (rule, json_get(item_json(policy), "rules")) {
			json_object *names = json_get(rule, "names"),
				    *proxied = json_get(rule, "proxied");

			if (!subject_selects(json_get(rule, "subject"), pod))
				continue;
			note(&found->egress, policy, json_get_bool(rule, "egress"));
			note(&found->names, policy, json_length(names) || json_length(proxied));
			note(&found->cluster_names, policy,
			     has_name_within(names, evaluator->options->cluster->domain));
			note(&found->proxy, policy, json_length(proxied));
			note(&found->proxies_all, policy, texts_include(proxied, "*"));
		}
	}
}

static void cite(char *reason, struct item *policy, const char *what)
{
	SET_REASON(reason, "the %s %s %s", json_get_text(item_json(policy), "kind"), policy->name,
		   what);
}

/* No probe reveals a transparent DNS proxy, or what the CNI learns from the answers. */
static void evaluate_names(const struct evaluator *evaluator, const struct foreign_rules *rules,
			   struct node_pod *pod)
{
	if (evaluator->options->outside_names == OUTSIDE_NAMES_SERVE)
		return;
	if (rules->proxy && !rules->proxies_all)
		cite(pod->why_unserved, rules->proxy, "limits which names it may look up");
	else if (rules->cluster_names)
		cite(pod->why_unserved, rules->cluster_names,
		     "has rules for names in the cluster domain, so the CNI must see the answers");
	else if (rules->names)
		cite(pod->why_own_names, rules->names,
		     "has rules by DNS name, so the CNI must see the answers");
	else if (evaluator->progress->forbidden_path)
		SET_REASON(pod->why_own_names,
			   "wiredns may not list %s, which may have rules by DNS name",
			   evaluator->progress->forbidden_path);
	else if (evaluator->options->outside_names == OUTSIDE_NAMES_PASS)
		SET_REASON(pod->why_own_names, "--outside-names is set to pass");
}

static void evaluate_network_policy(const struct evaluator *evaluator, const struct api_pod *client,
				    struct node_pod *pod)
{
	const struct item *udp = find_policy(evaluator, client, "UDP", evaluator->udp_port);
	const struct item *tcp =
		find_policy(evaluator, client, "TCP",
			    evaluator->tcp_port ? evaluator->tcp_port : evaluator->udp_port);
	bool is_final = !evaluator->progress->has_foreign_kinds;

	if (udp)
		SET_REASON(is_final ? pod->why_unserved : pod->why_unsure,
			   "the NetworkPolicy %s/%s does not let it reach the cluster's DNS",
			   udp->scope, udp->name);
	if (tcp)
		SET_REASON(
			is_final ? pod->why_no_tcp : pod->why_unsure_of_tcp,
			"the NetworkPolicy %s/%s does not let it reach the cluster's DNS over TCP",
			tcp->scope, tcp->name);
}

static void evaluate_policies(const struct evaluator *evaluator, const struct api_pod *client,
			      const struct subject_pod *subject, struct node_pod *pod)
{
	struct foreign_rules rules = { 0 };

	find_foreign(evaluator, client->namespace, subject, &rules);
	find_foreign(evaluator, "", subject, &rules);
	evaluate_names(evaluator, &rules, pod);
	if (!evaluator->options->ignores_foreign_policies && rules.egress)
		cite(pod->why_unsure, rules.egress,
		     "selects it, and wiredns cannot evaluate that kind of policy");
	else if (!evaluator->options->ignores_foreign_policies &&
		 evaluator->progress->forbidden_path)
		SET_REASON(pod->why_unsure, "wiredns may not list %s, which may deny it DNS",
			   evaluator->progress->forbidden_path);
	evaluate_network_policy(evaluator, client, pod);
}

static uint64_t hash_policies(const struct evaluator *evaluator, const char *scope)
{
	uint64_t sum = 0;

	node_cache_for_each (policy, evaluator->node_cache, ITEM_POLICY, scope)
		sum += policy->spec_hash;
	node_cache_for_each (policy, evaluator->node_cache, ITEM_FOREIGN_POLICY, scope)
		sum += policy->spec_hash;
	return sum;
}

static bool is_dns_pod(const struct evaluator *evaluator, const struct api_pod *pod)
{
	json_object *selector = json_get(item_json(evaluator->service), "selector");

	return selector && text_equal(pod->namespace, evaluator->service->scope) &&
	       labels_include(pod->labels, selector);
}

static const char *find_exemption(const struct evaluator *evaluator, const struct api_pod *client,
				  json_object *namespace_labels)
{
	if (client->is_host_network)
		return "it uses the node's own network";
	if (is_dns_pod(evaluator, client))
		return "it is a pod of the cluster's DNS";
	if (label_is_true(client->labels, BYPASS_LABEL))
		return "it has the label " BYPASS_LABEL;
	if (label_is_true(namespace_labels, BYPASS_LABEL))
		return "its namespace has the label " BYPASS_LABEL;
	return NULL;
}

void evaluate_pod(const struct evaluator *evaluator, const struct api_pod *client,
		  struct node_pod *pod)
{
	struct item *namespace =
		node_cache_first(evaluator->node_cache, ITEM_NAMESPACE, client->namespace);
	const struct subject_pod subject = { client->namespace, client->account, client->labels,
					     item_json(namespace) };
	const char *exemption = find_exemption(evaluator, client, subject.namespace_labels);
	uint64_t policies =
		hash_policies(evaluator, "") + hash_policies(evaluator, client->namespace) +
		(evaluator->service ? hash_policies(evaluator, evaluator->service->scope) : 0);

	pod->policy_hash = json_hash(client->labels, json_hash(subject.namespace_labels, policies));
	pod->has_unread_policy = evaluator->progress->has_foreign_kinds &&
				 (policies || evaluator->progress->forbidden_path);
	pod->is_exempt = exemption;
	if (exemption)
		SET_REASON(pod->why_unserved, "%s", exemption);
	else if (!namespace)
		SET_REASON(pod->why_unserved, "its namespace is not known yet");
	else
		evaluate_policies(evaluator, client, &subject, pod);
}
