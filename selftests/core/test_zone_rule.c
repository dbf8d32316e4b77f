/* Which zone a ZONE=VALUE flag names, where the host and tenants have the same domains. */
#include "selftests/support/unit.h"

#include "core/zone_rule.h"

enum {
	BLUE = 7,
	RED = 8
};

static const struct setting setting = { "allow", "ZONE=KEY", .max = 1 };
static struct env env;

static int find_view(void *context UNUSED, const char *name, uint32_t *view, struct error *error)
{
	*view = !strcmp(name, "blue") ? BLUE : !strcmp(name, "red") ? RED : 0;
	return *view ? 0 : error_set(error, "there is no vdns %s", name);
}

static void add_zone(const char *text, uint32_t view, uint32_t copy_of)
{
	AUTO_FREE char *object = xformat("%s in %u", text, view);
	struct changeset *changeset = changeset_new(object, view);
	struct update *update = update_new();
	uint8_t apex[DNS_NAME_MAX];
	struct error error;

	assert_int_equal(name_parse(text, NULL, apex, &error), 0);
	changeset->copy_of = copy_of;
	changeset_add_default_soa(changeset, apex, apex, 60, 60);
	changeset_finish(changeset, &(struct problems){ .origin = "" });
	update_replace_object(update, "test", changeset);
	while (!update_run_slice(update, &env.store, 1))
		;
	update_free(update);
}

/* The views in which the rule applies, or else its error. */
static void check(const char *flag, const char *expected)
{
	static const uint32_t views[] = { VIEW_HOST, VIEW_EXTERNAL, BLUE, RED };
	struct error error = { 0 };
	zone_rules rules = { 0 };
	size_t length = 0;
	uint32_t home;

	if (!setting_parse_zone_rules(&setting, &rules, flag, &error) &&
	    !zone_rule_find(&env, rules.items, &home, &error)) {
		for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
			const struct node *apex =
				store_find_zone(&env.store, views[i], rules.items->apex);

			if (apex && zone_rule_applies(&env, rules.items, apex))
				error.text[length++] = (char)('0' + views[i]);
		}
	}
	assert_string_equal(error.text, expected);
	zone_rules_free(&rules);
}

TEST(a_rule_names_one_zone_or_says_why_not)
{
	env.views.find = find_view;
	add_zone("all.test", VIEW_HOST, 0);
	add_zone("all.test", BLUE, 0);
	add_zone("all.test", RED, 0);
	add_zone("shown.test", VIEW_EXTERNAL, RED);
	add_zone("shown.test", BLUE, 0);
	add_zone("shown.test", RED, 0);
	add_zone("both.test", BLUE, 0);
	add_zone("both.test", RED, 0);
	add_zone("0.10.in-addr.arpa", BLUE, 0);

	check("ALL.test.=k", "0");
	check("all.test@host=k", "0");
	check("all.test@blue=k", "7");
	check("shown.test=k", "18");
	check("shown.test@red=k", "18");
	check("shown.test@blue=k", "7");
	check("0.10.in-addr.arpa=k", "7");
	check("both.test=k",
	      "2 virtual DNS servers have the zone both.test.: name one, as both.test@SERVER");
	check("both.test@host=k", "the host has no zone both.test.");
	check("0.10.in-addr.arpa@red=k", "vdns red has no zone 0.10.in-addr.arpa.");
	check("all.test@green=k", "there is no vdns green");
	check("test=k", "there is no zone test.");
	check("all.test", "expected ZONE=KEY");
	check("all.test=", "expected ZONE=KEY");
	check("all.test@=k",
	      "the @ must be followed by a virtual DNS server's name, or by the word host");
	check("*.test=k", "a zone's name cannot be a wildcard");
	store_clear(&env.store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rule_names_one_zone_or_says_why_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
