#include "datapath/attach/rule_provider.h"

#define rules_of(base) container_of(base, struct rule_provider, provider)

static bool needs_programs(const struct link_provider *provider)
{
	return rules_attach_any(&rules_of(provider)->configured) ||
	       rules_attach_any(&rules_of(provider)->overrides);
}

static void prepare(struct link_provider *provider, struct link_plan *plan UNUSED)
{
	struct rule_provider *rules = rules_of(provider);

	vector_for_each (rule, &rules->overrides)
		vector_push(&rules->planned_overrides, *rule);
}

static void describe(struct link_provider *provider, const struct link_plan *plan UNUSED,
		     const struct link_state *old UNUSED, struct link_state *state)
{
	const struct rule_provider *rules = rules_of(provider);
	const struct link_rule *rule =
		rules_choose(&rules->configured, &rules->planned_overrides, state->link.name);
	struct link_spec *spec = &state->spec;
	bool needs_name = spec->rule_scope == RULES_BY_NAME || !state->link.is_ethernet;

	if (!rule || spec->rule_scope == RULES_IGNORED)
		return;
	spec->hook = needs_name && rule_is_glob(rule) ? HOOK_NONE : rule->hook;
	if (spec->rule_scope == RULES_BY_NAME && rule->hook == HOOK_NONE)
		spec->is_listed = false;
}

const struct problems *rule_provider_find_absent(struct rule_provider *rules,
						 const struct host *host)
{
	problems_clear(&rules->absent);
	rules->absent.origin = "--attach";
	vector_for_each (rule, &rules->configured) {
		const struct link_rule *chosen =
			rules_choose(&rules->configured, &rules->overrides, rule->pattern);
		bool is_absent = !rule_is_glob(rule) && chosen->hook != HOOK_NONE;

		vector_for_each (link, &host->links)
			is_absent &= !rule_matches(rule, link->name);
		if (is_absent)
			problems_warn(
				&rules->absent, 0,
				"there is no interface %s yet; wiredns will attach to it when "
				"it appears. `ip link` lists the interfaces of this host",
				rule->pattern);
	}
	return &rules->absent;
}

static void finish(struct link_provider *provider, struct link_plan *plan,
		   const link_states *links UNUSED)
{
	if (plan->is_first)
		problems_log(rule_provider_find_absent(rules_of(provider), plan->host));
	vector_free(&rules_of(provider)->planned_overrides);
}

void rule_provider_init(struct rule_provider *rules)
{
	rules->provider = (struct link_provider){ .needs_programs = needs_programs,
						  .prepare = prepare,
						  .describe = describe,
						  .finish = finish };
}
