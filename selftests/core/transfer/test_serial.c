/* When a kept serial rises, and to what. */
#include "selftests/support/unit.h"

#include "core/store/answer.h"
#include "core/store/serial.h"
#include "core/store/update.h"

#define ZONE ((const uint8_t *)"\004zone")
#define INNER ((const uint8_t *)"\005inner\004zone")
#define INNER_NS ((const uint8_t *)"\002ns\005inner\004zone")
#define INNER_WWW ((const uint8_t *)"\003www\005inner\004zone")
#define WWW ((const uint8_t *)"\003www\004zone")

static struct store store;
static struct serials serials;
static struct zone_serial *zone;

static void on_raised(void *context UNUSED, struct zone_serial *raised UNUSED)
{
}

static void on_committed(void *context UNUSED, bool has_other_zones UNUSED)
{
}

static void apply(struct changeset *changeset)
{
	static uint32_t generation;
	struct update *update = update_new();

	changeset_finish(changeset, &(struct problems){ .origin = "" });
	update_replace_object(update, "test", changeset);
	for (generation++; !update_run_slice(update, &store, generation);)
		;
	update_free(update);
}

static void set_soa(uint32_t serial)
{
	struct changeset *changeset = changeset_new("soa", VIEW_HOST);
	uint8_t soa[2 + SOA_NUMBERS_SIZE] = { 0 };

	wire_set_u32(soa + 2, serial);
	changeset_add(changeset, &(struct record){ ZONE, soa, 60, DNS_SOA, sizeof(soa) }, 0);
	apply(changeset);
}

static void set_address(const uint8_t *name, uint8_t last)
{
	struct changeset *changeset = changeset_new(name_text(name).text, VIEW_HOST);

	changeset_add_address(changeset, name, &(struct ip){ .bytes = { 10, 0, 0, last } }, 60);
	apply(changeset);
}

static uint32_t served(void)
{
	struct record soa = zone_soa(store_find(&store, VIEW_HOST, ZONE), ZONE);

	return wire_get_u32(soa.rdata + soa.length - SOA_NUMBERS_SIZE);
}

/* A `former` daemon's limit may be NULL. */
static void start(uint32_t serial, const uint32_t *former, uint32_t limit)
{
	store_clear(&store);
	serials_free(&serials);
	serials = (struct serials){ .raised = on_raised, .committed = on_committed };
	list_init(&serials.changed);
	set_soa(serial);
	store.serials = &serials;
	serial_keep(&store, VIEW_HOST, ZONE, former);
	zone = serial_find(&store, VIEW_HOST, ZONE);
	serial_set_limit(&store, zone, limit);
}

TEST(an_edit_gives_the_files_serial_only_if_that_is_newer)
{
	static const struct {
		uint32_t before, edited, after;
	} cases[] = {
		{ 5, 5, 5 },
		{ 5, 6, 6 },
		{ 5, 900, 900 },
		{ 5, 4, 6 },
		{ 5, 0x80000004, 0x80000004 },
		{ 5, 0x80000005, 6 },
		{ 0xfffffff0, 3, 3 },
		{ UINT32_MAX, 0xfffffff0, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start(cases[i].before, NULL, cases[i].before + 10);
		set_soa(cases[i].edited);
		serial_set_limit(&store, zone, zone->wanted + 10);
		assert_int_equal(served(), cases[i].after);
	}
}

TEST(a_new_daemon_starts_above_the_former_limit)
{
	start(5, &(uint32_t){ 70 }, 100);
	assert_int_equal(served(), 71);
	start(80, &(uint32_t){ 70 }, 100);
	assert_int_equal(served(), 80);
	start(70, &(uint32_t){ 70 }, 100);
	assert_int_equal(served(), 71);
}

TEST(it_never_passes_the_stored_limit)
{
	start(5, NULL, 7);
	for (uint8_t i = 1; i <= 4; i++) {
		set_address(WWW, i);
		assert_int_equal(served(), i < 2 ? 6 : 7);
		assert_int_equal(zone->is_stale, i > 2);
	}
	serial_set_limit(&store, zone, 20);
	assert_int_equal(served(), 9);
	assert_false(zone->is_stale);
}

TEST(only_a_change_to_what_is_transferred_raises_it)
{
	struct changeset *inner = changeset_new("inner", VIEW_HOST);

	start(5, NULL, 100);
	set_address(WWW, 1);
	set_address(WWW, 1);
	set_soa(5);
	assert_int_equal(served(), 6);
	set_address(ZONE, 1);
	assert_int_equal(served(), 7);

	changeset_add_default_soa(inner, INNER, INNER_NS, 60, 60);
	changeset_add_target(inner, INNER, DNS_NS, INNER_NS, 60);
	apply(inner);
	set_address(INNER_WWW, 1);
	assert_int_equal(served(), 8);
	set_address(INNER_NS, 1);
	assert_int_equal(served(), 9);
	apply(changeset_new("inner", VIEW_HOST));
	assert_int_equal(served(), 10);
}

TEST(it_rises_when_the_zone_returns_or_becomes_complete)
{
	struct changeset *marks = changeset_new("marks", VIEW_HOST);

	start(5, NULL, 100);
	apply(changeset_new("soa", VIEW_HOST));
	set_soa(5);
	assert_int_equal(served(), 6);
	changeset_mark(marks, NAME_ROOT, CLAIM_INCOMPLETE);
	apply(marks);
	apply(changeset_new("marks", VIEW_HOST));
	assert_int_equal(served(), 8);
}

TEST(it_rises_with_hosts_that_have_no_node)
{
	start(5, NULL, 100);
	for (uint8_t count = 1; count <= 3; count++) {
		struct changeset *changeset = changeset_new("slice", VIEW_HOST);
		AUTO_VECTOR byte_vector hosts = { 0 };

		for (uint8_t i = 0; i < count; i++)
			host_append(&hosts, &(struct ip){ .bytes = { 10, 0, 0, i } }, "");
		changeset->priority = PRIORITY_POOLED;
		changeset_take_hosts(changeset, host_list_new(WWW, &hosts, 60), true);
		apply(changeset);
		assert_true(store_find(&store, VIEW_HOST, WWW)->has_hosts);
		assert_int_equal(served(), 5 + count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_edit_gives_the_files_serial_only_if_that_is_newer),
		cmocka_unit_test(a_new_daemon_starts_above_the_former_limit),
		cmocka_unit_test(it_never_passes_the_stored_limit),
		cmocka_unit_test(only_a_change_to_what_is_transferred_raises_it),
		cmocka_unit_test(it_rises_when_the_zone_returns_or_becomes_complete),
		cmocka_unit_test(it_rises_with_hosts_that_have_no_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
