#include "core/zone_rule.h"

#include "core/listing.h"

static int parse_zone(struct zone_rule *rule, struct error *error)
{
	size_t length = strcspn(rule->zone, "@");
	AUTO_FREE char *domain = xformat("%.*s", (int)length, rule->zone);

	if (name_parse(domain, NULL, rule->apex, error))
		return -EINVAL;
	if (name_is_wildcard(rule->apex))
		return error_set(error, "a zone's name cannot be a wildcard");
	if (!rule->zone[length])
		return 0;
	rule->server = rule->zone + length + 1;
	return *rule->server ? 0
			     : error_set(error, "the @ must be followed by a virtual DNS server's "
						"name, or by the word host");
}

int setting_parse_zone_rules(const struct setting *setting, void *field, const char *value,
			     struct error *error)
{
	const char *equals = strchr(value, '=');
	struct zone_rule rule = { 0 };
	zone_rules *rules = field;

	if (!equals || equals == value || !equals[1])
		return error_set(error, "expected %s", setting->argument);
	if (rules->count == setting->max)
		return error_set(error, "it can be given at most %u times", setting->max);
	rule.zone = xformat("%.*s", (int)(equals - value), value);
	if (parse_zone(&rule, error)) {
		free(rule.zone);
		return -EINVAL;
	}
	rule.value = xstrdup(equals + 1);
	vector_push(rules, rule);
	return 0;
}

void zone_rules_free(void *field)
{
	zone_rules *rules = field;

	vector_for_each (rule, rules) {
		free(rule->zone);
		free(rule->value);
	}
	vector_free(rules);
}

const struct node *store_find_zone(const struct store *store, uint32_t view, const uint8_t *apex)
{
	const struct node *node = store_find(store, view, apex);

	return node && node_rrset(node, DNS_SOA) ? node : NULL;
}

uint32_t zone_home(const struct node *apex)
{
	uint32_t copy_of = claim_owner(node_served(apex, DNS_SOA).claim)->copy_of;

	return copy_of ? copy_of : node_view(apex);
}

static int find_only_server(const struct env *env, const struct zone_rule *rule, uint32_t *home,
			    struct error *error)
{
	size_t count = 0;

	for (const struct node *root = arena_at(env->store.roots.first); root;
	     root = node_next_sibling(root)) {
		if (store_find_zone(&env->store, node_view(root), rule->apex)) {
			*home = node_view(root);
			count++;
		}
	}
	if (count > 1)
		return error_set(error,
				 "%zu virtual DNS servers have the zone %s: name one, as %s@SERVER",
				 count, name_text(rule->apex).text, rule->zone);
	return count ? 0 : error_set(error, "there is no zone %s", name_text(rule->apex).text);
}

static int find_in_view(const struct env *env, const struct zone_rule *rule, uint32_t *home,
			struct error *error)
{
	bool is_hosts = !strcmp(rule->server - 1, HOST_VIEW_NAME);
	const struct node *apex;

	*home = VIEW_HOST;
	if (!is_hosts && env->views.find(env->views.context, rule->server, home, error))
		return -EINVAL;
	apex = store_find_zone(&env->store, *home, rule->apex);
	if (apex && zone_home(apex) == *home)
		return 0;
	return error_set(error, "%s%s has no zone %s", is_hosts ? "the " : "vdns ", rule->server,
			 name_text(rule->apex).text);
}

int zone_rule_find(const struct env *env, const struct zone_rule *rule, uint32_t *home,
		   struct error *error)
{
	if (rule->server)
		return find_in_view(env, rule, home, error);
	for (uint32_t view = VIEW_HOST; view <= VIEW_EXTERNAL; view++) {
		const struct node *apex = store_find_zone(&env->store, view, rule->apex);

		if (apex) {
			*home = zone_home(apex);
			return 0;
		}
	}
	return find_only_server(env, rule, home, error);
}

bool zone_rule_applies(const struct env *env, const struct zone_rule *rule, const struct node *apex)
{
	struct error ignored;
	uint32_t home;

	return name_equal(rule->apex, node_name(apex).wire) &&
	       !zone_rule_find(env, rule, &home, &ignored) && home == zone_home(apex);
}

void zone_rules_find(const struct env *env, zone_rules *rules)
{
	struct error ignored;

	vector_for_each (rule, rules)
		rule->has_zone = !zone_rule_find(env, rule, &rule->home, &ignored);
}
