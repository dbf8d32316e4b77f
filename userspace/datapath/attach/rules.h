/* Which links to attach to, and with which hook. */
#pragma once

#include "datapath/attach/hooks.h"
#include "lib/base/json.h"
#include "lib/base/vector.h"

#define RULE_PATTERN_MAX 64
#define RULES_MAX 16384

struct link_rule {
	char pattern[RULE_PATTERN_MAX]; /* a name or a glob */
	enum hook hook;                 /* HOOK_NONE: stay off it */
};

typedef VECTOR(struct link_rule) rule_vector;

/* `hook` may be NULL, for auto. */
MUST_CHECK int rule_make(struct link_rule *rule, const char *pattern, const char *hook,
			 struct error *error);
/* IFACE[:HOOK] */
MUST_CHECK int rule_parse(struct link_rule *rule, const char *text, struct error *error);

bool rule_is_glob(const struct link_rule *rule);
size_t rule_pattern_length(const char *text);
bool rule_matches(const struct link_rule *rule, const char *name);

/*
 * The rule for a link, or NULL. The latest override comes first; then a configured rule that
 * names the link; then the first configured glob.
 */
const struct link_rule *rules_choose(const rule_vector *configured, const rule_vector *overrides,
				     const char *name);

bool rules_attach_any(const rule_vector *rules);

/* Appends the rule, in place of the earlier ones that it makes void. */
void rules_override(rule_vector *overrides, const struct link_rule *rule);

/* A file that does not exist has no rules. Both block. */
MUST_CHECK int rules_load(rule_vector *rules, const char *path, struct error *error);
MUST_CHECK int rules_save(const rule_vector *rules, const char *path, struct error *error);
