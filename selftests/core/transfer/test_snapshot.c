/* A transfer leaves out what the cluster's DNS would answer in our place. */
#include "selftests/support/unit.h"

#include "core/store/update.h"
#include "core/transfer/snapshot.h"

#define ZONE ((const uint8_t *)"\004zone")
#define PLAIN ((const uint8_t *)"\005plain\004zone")
#define RULED ((const uint8_t *)"\005ruled\004zone")
#define PASSED ((const uint8_t *)"\006passed\004zone")

static bool has_label(const struct snapshot *snapshot, const uint8_t *name)
{
	return memmem(snapshot->records.items, snapshot->records.count, name, 1 + (size_t)name[0]);
}

TEST(names_of_a_corefiles_rule_or_of_pass_are_left_out)
{
	struct pass_cause cause = { .manner = PASS_UNTOUCHED, .types = UINT8_MAX };
	struct pass_rule rule = {
		.cause = &cause, .types = UINT8_MAX, .scope = PASS_ANY_NAME, .layer = 1
	};
	struct changeset *changeset = changeset_new("", VIEW_HOST);
	const uint8_t *const names[] = { PLAIN, RULED, PASSED };
	struct update *update = update_new();
	struct pass_rules rules = { 0 };
	struct store store = { .rules = &rules };
	struct snapshot snapshot = { 0 };
	const struct node *apex;

	changeset->is_in_cluster_dns = true;
	changeset_add_default_soa(changeset, ZONE, ZONE, 60, 60);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		changeset_add_address(changeset, names[i], &(struct ip){ .bytes = { 10 } }, 60);
	changeset_mark(changeset, PASSED, CLAIM_PASS_THROUGH);
	changeset_finish(changeset, &(struct problems){ .origin = "" });
	update_replace_object(update, "test", changeset);
	while (!update_run_slice(update, &store, 1))
		;
	update_free(update);
	apex = store_find(&store, VIEW_HOST, ZONE);
	pass_rules_add(&rules, RULED, &rule);

	assert_int_equal(zone_state(&store, apex), ZONE_WHOLE);
	snapshot_start(&snapshot, &store, apex, 1);
	while (snapshot_step(&snapshot) > 0)
		;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_int_equal(has_label(&snapshot, names[i]), !i);
	assert_int_equal(snapshot.left_out, 2);
	pass_rules_add(&rules, ZONE, &rule);
	assert_int_equal(zone_state(&store, apex), ZONE_NOT_SERVED);

	snapshot_free(&snapshot);
	pass_rules_free(&rules);
	store_clear(&store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_of_a_corefiles_rule_or_of_pass_are_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
