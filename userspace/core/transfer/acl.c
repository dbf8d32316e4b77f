#include "core/transfer/acl.h"

#include "lib/dns/key_file.h"

static bool looks_like_address(const char *text)
{
	return strpbrk(text, ":/") || !text[strspn(text, "0123456789.")];
}

static int parse_entry(struct acl_entry *entry, const tsig_keys *keys, struct error *error)
{
	const char *value = entry->rule->value;
	AUTO_FREE char *known = NULL;
	uint8_t name[DNS_NAME_MAX];

	if (!name_parse(value, NAME_ROOT, name, error) && (entry->key = tsig_keys_find(keys, name)))
		return 0;
	if (looks_like_address(value))
		return prefix_parse(value, &entry->prefix, error);
	known = key_names_text(keys);
	return error_set(error, "no --tsig-key-file has the key %s; %s", value, known);
}

int acl_build(acl *entries, const zone_rules *rules, const tsig_keys *keys, struct error *error)
{
	vector_for_each (rule, rules) {
		struct acl_entry entry = { .rule = rule };

		if (parse_entry(&entry, keys, error))
			return error_wrap(error, "--allow-transfer %s", rule->zone);
		vector_push(entries, entry);
	}
	return 0;
}

/* During an update what was last found may be out of date, so a match is checked anew. */
bool acl_allows(const acl *entries, const struct env *env, const struct node *apex,
		const struct ip *client, const struct tsig_key *key)
{
	struct node_name name = node_name(apex);
	uint32_t home = zone_home(apex);

	vector_for_each (entry, entries) {
		if (zone_rule_has(entry->rule, home, name.wire) &&
		    (entry->key ? entry->key == key : prefix_holds(&entry->prefix, client)) &&
		    zone_rule_applies(env, entry->rule, apex))
			return true;
	}
	return false;
}
