/* The moments in the middle of an update, which a race would hit too rarely to be a test. */
#include "selftests/support/kernel.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/resolver/resolver.h"
#include "core/store/footprint.h"
#include "core/store/update.h"
#include "datapath/table/publisher.h"
#include "sources/files/zone.h"

#define MANY 20000
#define NO_REPLY (-1)
#define DEMAND_BYTES (1 << 20)

static struct event_base *loop;
static struct store store;
static struct updater *updater;
static struct publisher *publisher;
static struct publisher_options options;
static int tables_fd; /* a copy, which a test can spoil */

static void submit(const char *text)
{
	struct problems problems = { .origin = "z.zone" };
	struct update *update = update_new();
	changeset_vector changesets = { 0 };
	struct error error;

	assert_int_equal(zone_parse(text, &(struct zone_file){ .path = "z.zone" },
				    &(struct decoding){ 5, &problems }, &changesets, &error),
			 0);
	update_replace_origin(update, "z.zone", &changesets);
	updater_submit(updater, update, NULL, NULL);
}

/* Returns with the store changed, and with the loop, and so any grace period, not yet run. */
static void commit(const char *text)
{
	submit(text);
	updater_drain(updater);
}

/* libevent would go on for as long as something is due. */
static void run_one_turn(void)
{
	event_base_loopexit(loop, NULL);
	event_base_loop(loop, EVLOOP_ONCE);
}

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

static void settle(void)
{
	bool settled = false;

	publisher_wait(publisher, set_flag, &settled);
	while (!settled)
		event_base_loop(loop, EVLOOP_ONCE);
}

static int kernel_rcode(const char *name)
{
	return ask_for(name, 0, false) == REASON_NONE ? reply.message[3] & DNS_RCODE_MASK
						      : NO_REPLY;
}

static char *zone_of(const char *first_line, const char *each)
{
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fputs(first_line, out);
	for (int i = 0; i < MANY; i++)
		fprintf(out, "h%05d %s\n", i, each);
	fclose(out);
	return text;
}

static char *zone_of_many(const char *first_line)
{
	return zone_of(first_line, "A 192.0.2.1");
}

static int start(void **state UNUSED)
{
	struct error error;

	options = (struct publisher_options){ .store = &store,
					      .tables_fd = tables_fd = dup(programs.fds[TABLE_MAP]),
					      .memory_max = 64 << 20,
					      .demand = { DEMAND_BYTES, DEMAND_IDLE_MS } };
	loop = must(event_base_new());
	updater = updater_new(loop, &store);
	admit(VIEW_HOST, ACCESS_LOCAL);
	return publisher_open(&publisher, loop, &options, &error);
}

static int stop(void **state UNUSED)
{
	updater_free(updater);
	publisher_close(publisher);
	close(tables_fd);
	store_clear(&store);
	event_base_free(loop);
	return 0;
}

TEST(a_name_closes_only_after_a_grace_period)
{
	commit("*.a A 192.0.2.1\n");
	settle();
	commit("x.a A 192.0.2.1\n");
	assert_int_equal(kernel_rcode("x.a.z"), DNS_NOERROR);
	assert_int_equal(kernel_rcode("y.a.z"), NO_REPLY);
	settle();
	assert_int_equal(kernel_rcode("y.a.z"), DNS_NXDOMAIN);
}

TEST(a_name_opens_at_once_and_leaves_only_after_a_grace_period)
{
	commit("x.a A 192.0.2.1\nb A 192.0.2.1\n");
	settle();
	commit("*.a A 192.0.2.1\n");
	assert_int_equal(ask_for("y.a.z", 0, false), REASON_UNKNOWN_NAME);
	assert_int_equal(ask_for("b.z", 0, false), REASON_UPDATING);
	assert_int_equal(kernel_rcode("c.z"), DNS_NXDOMAIN);
	settle();
	assert_int_equal(kernel_rcode("b.z"), DNS_NXDOMAIN);
}

TEST(memory_is_reused_only_after_a_grace_period)
{
	size_t before;

	commit("a A 192.0.2.1\n");
	settle();
	before = publisher_stats(publisher).memory_used;
	commit("a A 192.0.2.2\n");
	assert_true(publisher_stats(publisher).memory_used > before);
	settle();
	assert_int_equal(publisher_stats(publisher).memory_used, before);
}

/* The kernel refuses to update what is no map, and then waits for nothing. */
static void fail_grace_periods(bool fails)
{
	int null = open("/dev/null", O_RDONLY);

	assert_int_equal(dup2(fails ? null : programs.fds[TABLE_MAP], tables_fd), tables_fd);
	close(null);
}

static void run_until_kernel_says(const char *name, int rcode)
{
	while (kernel_rcode(name) != rcode)
		assert_int_equal(event_base_loop(loop, EVLOOP_ONCE), 0);
}

TEST(a_failed_grace_period_closes_and_frees_nothing_and_is_tried_again)
{
	size_t before;

	commit("*.a A 192.0.2.1\nb A 192.0.2.1\n");
	settle();
	fail_grace_periods(true);
	commit("x.a A 192.0.2.1\n");
	before = publisher_stats(publisher).memory_used;
	settle();
	assert_int_equal(kernel_rcode("x.a.z"), DNS_NOERROR);
	assert_int_equal(kernel_rcode("y.a.z"), NO_REPLY);
	assert_int_equal(kernel_rcode("b.z"), NO_REPLY);
	assert_int_equal(publisher_stats(publisher).memory_used, before);
	fail_grace_periods(false);
	run_until_kernel_says("b.z", DNS_NXDOMAIN);
	settle();
	assert_int_equal(kernel_rcode("y.a.z"), DNS_NXDOMAIN);
	assert_true(publisher_stats(publisher).memory_used < before);
}

TEST(a_first_table_that_was_not_handed_over_is_handed_over_later)
{
	bool settled = false;

	fail_grace_periods(true);
	commit("first A 192.0.2.1\n");
	publisher_wait(publisher, set_flag, &settled);
	for (int turn = 0; turn < 4; turn++)
		event_base_loop(loop, EVLOOP_ONCE);
	assert_false(settled);
	fail_grace_periods(false);
	while (!settled)
		event_base_loop(loop, EVLOOP_ONCE);
	assert_int_equal(kernel_rcode("first.z"), DNS_NOERROR);
}

TEST(a_lagging_table_denies_nothing)
{
	char *many = zone_of_many("a A 192.0.2.1\n");

	commit("a A 192.0.2.1\n");
	settle();
	commit(many);
	assert_int_equal(kernel_rcode("h19999.z"), NO_REPLY);
	while (publisher_stats(publisher).pending) {
		assert_int_equal(kernel_rcode("a.z"), DNS_NOERROR);
		assert_int_not_equal(kernel_rcode("h19999.z"), DNS_NXDOMAIN);
		run_one_turn();
	}
	settle();
	assert_int_equal(kernel_rcode("h19999.z"), DNS_NOERROR);
	assert_int_equal(kernel_rcode("h20000.z"), DNS_NXDOMAIN);
	free(many);
}

TEST(a_change_reaches_thousands_of_aliases_over_several_turns)
{
	AUTO_FREE char *with = zone_of("a A 192.0.2.1\n", "CNAME a"),
		       *without = zone_of("", "CNAME a");

	commit(with);
	settle();
	commit(without);
	assert_true(publisher_stats(publisher).pending);
	settle();
	for (int i = 0; i < MANY; i += 97) {
		AUTO_FREE char *name = xformat("h%05d.z", i);

		assert_int_equal(kernel_rcode(name), DNS_NXDOMAIN);
	}
}

TEST(a_dname_reaches_thousands_of_children_though_some_leave_meanwhile)
{
	AUTO_FREE char *before = zone_of_many(""), *after = zone_of_many("@ DNAME elsewhere.\n");

	commit(before);
	settle();
	commit(after);
	commit("@ DNAME elsewhere.\nh19999 A 192.0.2.1\n");
	settle();
	assert_int_equal(kernel_rcode("h00000.z"), NO_REPLY);
	assert_int_equal(kernel_rcode("h19999.z"), NO_REPLY);
	commit(before);
	settle();
	assert_int_equal(kernel_rcode("h19999.z"), DNS_NOERROR);
}

TEST(an_alias_of_a_large_name_takes_bounded_room)
{
	AUTO_VECTOR byte_vector text = { 0 };
	size_t before;

	for (int type = 1000; type < 1020; type++) {
		AUTO_FREE char *line = xformat("a TYPE%d \\# 600 %01200d\n", type, type);

		vector_append(&text, line, strlen(line));
	}
	vector_append(&text, "a A 192.0.2.1\n;b CNAME a\n", sizeof("a A 192.0.2.1\n;b CNAME a\n"));
	commit((char *)text.items);
	settle();
	before = publisher_stats(publisher).memory_used;
	*strchr((char *)text.items, ';') = '\n';
	commit((char *)text.items);
	settle();
	assert_in_range(publisher_stats(publisher).memory_used - before, 1, ALIAS_RECORD_MAX + 256);
	assert_int_equal(kernel_rcode("b.z"), DNS_NOERROR);
}

/* With changed options. */
static void reopen(void)
{
	struct error error;

	publisher_close(publisher);
	assert_int_equal(publisher_open(&publisher, loop, &options, &error), 0);
}

static void demand(const char *name, uint32_t link, uint8_t client)
{
	struct query query = query_for(name);

	publisher_demand(publisher,
			 &(struct demand_request){ query.name_as_sent, VIEW_HOST, link,
						   &(struct ip){ .bytes = { client } } });
}

/* From many addresses. */
static void flood(uint32_t link)
{
	for (int i = 0; i < MANY; i++) {
		AUTO_FREE char *name = xformat("r%d-%u.a.z", i, link);

		demand(name, link, (uint8_t)i);
	}
	settle();
}

TEST(a_flood_of_demands_is_bounded_and_leaves_room_for_others)
{
	struct publisher_stats stats;

	commit("*.a A 192.0.2.1\n");
	settle();
	demand("early.a.z", 1, 1);
	assert_int_equal(kernel_rcode("early.a.z"), DNS_NOERROR);
	assert_int_equal(ask_for("below.early.a.z", 0, false), REASON_UNKNOWN_NAME);
	flood(1);
	stats = publisher_stats(publisher);
	assert_in_range(stats.demand_memory, DEMAND_BYTES / 4, DEMAND_BYTES / 2);
	assert_true(stats.demand_refused > MANY / 2);
	assert_int_equal(kernel_rcode("early.a.z"), DNS_NOERROR);
	assert_int_equal(kernel_rcode("r19999-1.a.z"), NO_REPLY);
	/* Quotas are hashed, so one link in thousands shares the flood's. */
	for (uint32_t link = 2; link < 5; link++)
		demand("late.a.z", link, (uint8_t)link);
	settle();
	assert_int_equal(kernel_rcode("late.a.z"), DNS_NOERROR);
}

TEST(demanded_names_that_outgrow_their_quota_leave)
{
	AUTO_FREE char *large = xformat("*.a A 192.0.2.1\n*.a TYPE999 \\# 900 %01800d\n", 0);
	size_t before;

	commit("*.a A 192.0.2.1\n");
	settle();
	flood(1);
	before = publisher_stats(publisher).demanded;
	commit(large);
	settle();
	assert_in_range(publisher_stats(publisher).demanded, 1, before / 2);
	assert_true(publisher_stats(publisher).demand_memory <= DEMAND_BYTES / 2);
}

TEST(demanded_names_leave_room_for_our_own)
{
	options.memory_max = TABLE_MEMORY_MIN;
	reopen();
	commit("*.a A 192.0.2.1\n");
	settle();
	for (int i = 0; i < 2000; i++) {
		AUTO_FREE char *name = xformat("r%d.a.z", i);

		demand(name, 1, (uint8_t)i);
	}
	commit("*.a A 192.0.2.1\na-name-that-is-longer-than-any-of-those A 192.0.2.1\n");
	assert_int_equal(kernel_rcode("a-name-that-is-longer-than-any-of-those.z"), DNS_NOERROR);
	assert_int_equal(kernel_rcode("r0.a.z"), DNS_NOERROR);
	assert_int_equal(kernel_rcode("r1999.a.z"), NO_REPLY);
}

TEST(a_demanded_name_stays_while_it_is_used)
{
	size_t before;

	options.demand.idle_ms = 10;
	reopen();
	commit("*.a A 192.0.2.1\n");
	settle();
	before = publisher_stats(publisher).memory_used;
	demand("hot.a.z", 1, 1);
	demand("cold.a.z", 1, 1);
	while (publisher_stats(publisher).demanded == 2) {
		assert_int_equal(kernel_rcode("hot.a.z"), DNS_NOERROR);
		run_one_turn();
	}
	assert_int_equal(kernel_rcode("hot.a.z"), DNS_NOERROR);
	/* It is never withdrawn, which would hide that the wildcard is only ours. */
	while (publisher_stats(publisher).demanded || publisher_stats(publisher).pending)
		run_one_turn();
	assert_int_equal(ask_for("hot.a.z", 0, false), REASON_UNKNOWN_NAME);
	settle();
	assert_int_equal(publisher_stats(publisher).memory_used, before);
	assert_int_equal(publisher_stats(publisher).demand_memory, 0);
}

TEST(a_demanded_nxdomain_is_paused_with_the_others)
{
	struct changeset *changeset = changeset_new("pods", VIEW_HOST);
	struct update *update = update_new();

	changeset_mark(changeset, query_for("pods.z").name_as_sent, CLAIM_ADDRESS_NAMES);
	changeset_finish(changeset, &(struct problems){ .origin = "pods" });
	update_replace_object(update, "pods", changeset);
	updater_submit(updater, update, NULL, NULL);
	commit("a A 192.0.2.1\n");
	settle();
	demand("no.pods.z", 1, 1);
	demand("10-0-0-1.pods.z", 1, 1);
	demand("no.z", 1, 1);
	assert_int_equal(publisher_stats(publisher).demanded, 2);
	assert_int_equal(kernel_rcode("no.pods.z"), DNS_NXDOMAIN);
	table_pause_installed_negative_answers(tables_fd);
	assert_int_equal(ask_for("no.pods.z", 0, false), REASON_UPDATING);
	assert_int_equal(kernel_rcode("10-0-0-1.pods.z"), DNS_NOERROR);
}

static void note_rcode(void *context, const uint8_t *wire, size_t size)
{
	**(int **)context = size ? wire[3] & DNS_RCODE_MASK : NO_REPLY;
}

/* The alias is applied first and its target last, so in between it leads nowhere. */
TEST(the_daemon_holds_a_negative_answer_until_the_update_ends)
{
	char *many = zone_of_many("a CNAME h19999\n");
	struct access_policy access = { 0 };
	struct timers *timers = timers_new(loop);
	struct cache *cache = cache_new(timers, &(struct cache_limits){ 0 });
	struct resolver *resolver = resolver_new(&(struct resolver_options){
		.store = &store, .access = &access, .timers = timers, .cache = cache });
	uint8_t wire[MESSAGE_MAX], out[MESSAGE_MAX];
	struct query query = query_for("a.z");
	int rcode = NO_REPLY, *context = &rcode;
	struct request request = { .wire = wire,
				   .reply = note_rcode,
				   .reply_context = &context,
				   .reply_context_size = sizeof(context) };
	struct writer writer;

	access_policy_build(&access, &(struct access_policy){ 0 }, &(prefix_vector){ 0 }, NULL);
	writer_start(&writer, &query, wire, sizeof(wire));
	request.size = writer_finish(&writer, 0, DNS_NOERROR);
	commit("a A 192.0.2.1\n");
	settle();
	submit(many);
	while (!store.half_updated)
		run_one_turn();

	assert_true(resolver_resolve(resolver, &request, out) == RESOLVE_LATER);
	assert_int_equal(kernel_rcode("a.z"), DNS_NOERROR);
	while (resolver->responder.pending_count)
		event_base_loop(loop, EVLOOP_ONCE);
	assert_int_equal(rcode, DNS_NOERROR);
	resolver_free(resolver);
	cache_free(cache);
	timers_free(timers);
	access_policy_free(&access);
	free(many);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_name_closes_only_after_a_grace_period, start,
						stop),
		cmocka_unit_test_setup_teardown(
			a_name_opens_at_once_and_leaves_only_after_a_grace_period, start, stop),
		cmocka_unit_test_setup_teardown(memory_is_reused_only_after_a_grace_period, start,
						stop),
		cmocka_unit_test_setup_teardown(
			a_failed_grace_period_closes_and_frees_nothing_and_is_tried_again, start,
			stop),
		cmocka_unit_test_setup_teardown(
			a_first_table_that_was_not_handed_over_is_handed_over_later, start, stop),
		cmocka_unit_test_setup_teardown(
			a_change_reaches_thousands_of_aliases_over_several_turns, start, stop),
		cmocka_unit_test_setup_teardown(
			a_dname_reaches_thousands_of_children_though_some_leave_meanwhile, start,
			stop),
		cmocka_unit_test_setup_teardown(an_alias_of_a_large_name_takes_bounded_room, start,
						stop),
		cmocka_unit_test_setup_teardown(
			a_flood_of_demands_is_bounded_and_leaves_room_for_others, start, stop),
		cmocka_unit_test_setup_teardown(demanded_names_that_outgrow_their_quota_leave,
						start, stop),
		cmocka_unit_test_setup_teardown(demanded_names_leave_room_for_our_own, start, stop),
		cmocka_unit_test_setup_teardown(a_demanded_name_stays_while_it_is_used, start,
						stop),
		cmocka_unit_test_setup_teardown(a_demanded_nxdomain_is_paused_with_the_others,
						start, stop),
		cmocka_unit_test_setup_teardown(a_lagging_table_denies_nothing, start, stop),
		cmocka_unit_test_setup_teardown(
			the_daemon_holds_a_negative_answer_until_the_update_ends, start, stop),
	};

	return cmocka_run_group_tests(tests, load, unload);
}
