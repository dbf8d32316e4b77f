/*
 * Flags of the form ZONE=VALUE. ZONE is DOMAIN@SERVER for a zone of a tenant's server, or
 * DOMAIN@host. A plain DOMAIN is the zone of that name that our sockets serve, or else that of the
 * one server which has it.
 */
#pragma once

#include "core/env.h"

#define ZONE_RULES_MAX 4096

struct zone_rule {
	uint8_t apex[DNS_NAME_MAX];
	char *zone;         /* as it was typed, for messages */
	const char *server; /* within `zone`; NULL if it names none */
	char *value;        /* never empty */

	/* From the last zone_rules_find(). */
	bool has_zone;
	uint32_t home;
};

typedef VECTOR(struct zone_rule) zone_rules;

/* For a setting's row. */
#define ADD_ZONE_RULE(field) \
	ADD_TO(field, zone_rules, zone_rules, ZONE_RULES_MAX), .free = zone_rules_free

setting_parse_fn setting_parse_zone_rules;
void zone_rules_free(void *rules);

/* NULL unless a zone of that view starts at the name. */
const struct node *store_find_zone(const struct store *store, uint32_t view, const uint8_t *apex);
/* The view whose zone it is. That is its own, unless it is what outside clients see of a server. */
uint32_t zone_home(const struct node *apex);

/* Finds the home of the zone that the rule names, or says why there is none just now. */
MUST_CHECK int zone_rule_find(const struct env *env, const struct zone_rule *rule, uint32_t *home,
			      struct error *error);
/* Whether it names this zone, which a request has found with store_find_zone() in its own view. */
bool zone_rule_applies(const struct env *env, const struct zone_rule *rule,
		       const struct node *apex);

/* Finding a zone takes time in proportion to the tenants' servers, so this notes it in each rule.
 */
void zone_rules_find(const struct env *env, zone_rules *rules);

static inline bool zone_rule_has(const struct zone_rule *rule, uint32_t home, const uint8_t *apex)
{
	return rule->has_zone && rule->home == home && name_equal(rule->apex, apex);
}
