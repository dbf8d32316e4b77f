#include "datapath/attach/rules.h"

#include <fnmatch.h>
#include <net/if.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define RULES_FILE_MAX (4 << 20)
#define DETACHED "none"

bool rule_is_glob(const struct link_rule *rule)
{
	return strpbrk(rule->pattern, "*?[");
}

int rule_make(struct link_rule *rule, const char *pattern, const char *hook, struct error *error)
{
	int choice = hook ? text_to_choice(hook, hook_names, error) : HOOK_AUTO;
	size_t length = strlen(pattern);

	if (choice < 0)
		return error_wrap(error, "the hook");
	*rule = (struct link_rule){ .hook = (enum hook)choice };
	memcpy(rule->pattern, pattern, length < RULE_PATTERN_MAX ? length : 0);
	if (!*rule->pattern || strpbrk(pattern, "/ \t\n") ||
	    (!rule_is_glob(rule) && length >= IF_NAMESIZE))
		return error_set(error, "\"%s\" is not an interface's name or a glob", pattern);
	return 0;
}

size_t rule_pattern_length(const char *text)
{
	const char *colon = strrchr(text, ':');

	/* A colon may also end a class such as [[:digit:]]. */
	return colon && !strchr(colon, ']') ? (size_t)(colon - text) : strlen(text);
}

int rule_parse(struct link_rule *rule, const char *text, struct error *error)
{
	size_t length = rule_pattern_length(text);
	AUTO_FREE char *pattern = must(strndup(text, length));

	return rule_make(rule, pattern, text[length] ? text + length + 1 : NULL, error);
}

bool rule_matches(const struct link_rule *rule, const char *name)
{
	return !strcmp(rule->pattern, name) ||
	       (rule_is_glob(rule) && !fnmatch(rule->pattern, name, 0));
}

const struct link_rule *rules_choose(const rule_vector *configured, const rule_vector *overrides,
				     const char *name)
{
	const struct link_rule *chosen = NULL;

	for (size_t i = overrides->count; i--;) {
		if (rule_matches(&overrides->items[i], name))
			return &overrides->items[i];
	}
	vector_for_each (rule, configured) {
		if (!strcmp(rule->pattern, name))
			return rule;
		if (!chosen && rule_matches(rule, name))
			chosen = rule;
	}
	return chosen;
}

bool rules_attach_any(const rule_vector *rules)
{
	vector_for_each (rule, rules) {
		if (rule->hook != HOOK_NONE)
			return true;
	}
	return false;
}

void rules_override(rule_vector *overrides, const struct link_rule *rule)
{
	size_t kept = 0;

	vector_for_each (earlier, overrides) {
		if (rule_is_glob(earlier) ? strcmp(earlier->pattern, rule->pattern) != 0
					  : !rule_matches(rule, earlier->pattern))
			overrides->items[kept++] = *earlier;
	}
	overrides->count = kept;
	vector_push(overrides, *rule);
}

static int decode(rule_vector *rules, json_object *list, struct error *error)
{
	if (!json_object_is_type(list, json_type_array))
		return error_set(error, "the file is damaged: it is not a JSON list");
	for (size_t i = 0; i < json_length(list); i++) {
		const char *pattern = json_get_text(json_object_array_get_idx(list, i), "link");
		const char *hook = json_get_text(json_object_array_get_idx(list, i), "hook");
		bool detached = hook && !strcmp(hook, DETACHED);
		struct link_rule rule;

		if (rule_make(&rule, pattern ? pattern : "", detached ? NULL : hook, error))
			return error_wrap(error, "item %zu", i);
		if (detached)
			rule.hook = HOOK_NONE;
		vector_push(rules, rule);
	}
	return 0;
}

int rules_load(rule_vector *rules, const char *path, struct error *error)
{
	AUTO_FREE char *text = NULL;
	int err = file_read_text(path, RULES_FILE_MAX, &text, error);
	AUTO_PUT json_object *list = json_parse(text, NULL, NULL);

	if (!err && decode(rules, list, error))
		err = error_wrap(error, "%s", path);
	return err == -ENOENT ? 0 : err;
}

int rules_save(const rule_vector *rules, const char *path, struct error *error)
{
	AUTO_PUT json_object *list = json_object_new_array();
	const char *text;

	vector_for_each (rule, rules) {
		json_object *item = json_append_object(list);

		json_set_text(item, "link", rule->pattern);
		json_set_text(item, "hook",
			      rule->hook == HOOK_NONE ? DETACHED : hook_names[rule->hook]);
	}
	text = json_format_exact(list, true);
	return file_replace(path, text, strlen(text), error);
}
