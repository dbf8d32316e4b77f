/* Which upstream is asked, and when: loss, delay, errors and loops, with no sleeping. */
#include "core/upstream/next_servers.h"
#include "selftests/support/forwarding.h"

static struct outcome got, other;
static struct heard first, second;

static void ask(const char *name)
{
	ask_as(1, name, &got);
}

static const char *state_of(unsigned upstream)
{
	return upstream_state(forwarder->zones.items[0].upstreams[upstream]);
}

TEST(a_lost_query_is_sent_again_and_then_fails)
{
	start_with(1, 0);
	ask("a.test");
	assert_true(hears(0, &first));
	timers_skip(timers, 1000);
	assert_false(hears(0, &second));
	timers_skip(timers, 300);
	assert_true(hears(0, &second) && second.query.id == first.query.id);
	assert_true(first.query.udp_size == MESSAGE_MAX && second.query.udp_size == 512);
	timers_skip(timers, 2500);
	assert_int_equal(got.rcode, NO_REPLY);
	timers_skip(timers, 300);
	assert_int_equal(got.rcode, DNS_SERVFAIL);
}

static void keep_event(void *kept, const struct query_event *event)
{
	*(struct query_event *)kept = *event;
}

TEST(a_trace_says_why_an_answer_is_missing_or_stale)
{
	static struct query_event event;

	start_with(2, 0);
	resolver->responder.sink = (struct trace_sink){ keep_event, &event };
	ask("old.test");
	assert_int_equal(serve(DNS_NOERROR, 1, 1), 1);
	assert_string_equal(event.cause, "");
	pass(2000);
	ask("old.test");
	pass(2000);
	assert_int_equal(event.by, BY_STALE_CACHE);
	assert_string_equal(event.cause, "no upstream has given a fresh answer");

	ask("a.test");
	pass(4100);
	assert_int_equal(got.rcode, DNS_SERVFAIL);
	/* The probes' jitter decides which of the two is down by now, and so asked last. */
	assert_ptr_equal(strstr(event.cause, sockaddr_text(&event.upstream).text), event.cause);
	for (size_t i = 0; i < 2; i++) {
		AUTO_FREE char *part = xformat("%s failed: it did not reply in time",
					       sockaddr_text(&addresses[i]).text);

		assert_non_null(strstr(event.cause, part));
	}
}

TEST(a_dead_upstream_is_asked_last_until_it_answers_a_probe)
{
	start_with(2, 0);
	ask("a.test");
	pass(990);
	assert_true(hears(0, &first) && !hears(1, &second));
	pass(210);
	assert_true(hears(1, &second));
	reply(&second, DNS_NOERROR, 2, 60);
	assert_int_equal(got.host, 2);

	pass(20000);
	while (hears(0, &first))
		continue;
	assert_string_equal(state_of(0), "down");
	ask("private.test");
	assert_true(hears(1, &second) && hears(0, &first));
	reply(&second, DNS_NXDOMAIN, 0, 30);
	assert_int_equal(got.rcode, DNS_NXDOMAIN);

	inboxes[0].is_live = true;
	pass(1100);
	assert_string_equal(state_of(0), "up");
	pass(3900);
	ask("private.test");
	assert_int_equal(serve(DNS_NOERROR, 1, 60), 1);
	assert_int_equal(got.host, 1);
}

TEST(an_upstream_that_ignores_probes_comes_back_by_a_clients_question)
{
	start_with(2, 0);
	ask("slow.test");
	pass(1200);
	assert_string_equal(state_of(0), "down");
	assert_true(hears(0, &first));
	while (hears(0, &first))
		continue;
	ask("a.test");
	ask("b.test");
	assert_int_equal(serve(DNS_NOERROR, 1, 60), 1);
	assert_string_equal(state_of(0), "up");
}

/* Everything takes it 1.3 s, as over a satellite link under load. */
static void pass_with_slow_probes(void)
{
	uint8_t wire[MESSAGE_MAX];
	union sockaddr_any sender;
	socklen_t length = sizeof(sender);
	ssize_t size;

	timers_skip(timers, 400);
	do
		size = recvfrom(upstreams[0], wire, sizeof(wire), 0, &sender.any, &length);
	while (size > 0 && (wire_get_u16(wire + 2) & DNS_FLAG_RD));
	assert_true(size > 0);
	pass(1300);
	wire_set_u16(wire + 2, DNS_FLAG_QR | DNS_REFUSED);
	send_reply(&(struct heard){ upstreams[0], .sender = sender }, wire, (size_t)size);
}

TEST(a_slow_servers_pace_is_learned_from_its_probes)
{
	start_with(2, 0);
	ask("a.test");
	pass_with_slow_probes();
	assert_string_equal(state_of(0), "up");
	assert_true(hears(1, &second));
	reply(&second, DNS_NOERROR, 2, 60);
	pass(1000);
	ask("private.test");
	pass_with_slow_probes();
	assert_false(hears(1, &second));
}

TEST(a_live_upstream_is_waited_for_and_stays_first)
{
	start_with(2, 0);
	inboxes[0].is_live = true;
	ask("slow.test");
	pass(2900);
	assert_false(hears(1, &second));
	serve(DNS_NOERROR, 1, 60);
	assert_int_equal(got.host, 1);
	ask("private.test");
	assert_true(serve(DNS_NOERROR, 1, 60) == 1 && !hears(1, &second));
}

TEST(a_later_upstream_never_denies_what_a_live_one_may_have)
{
	start_with(2, 0);
	inboxes[0].is_live = true;
	ask("private.test");
	ask_as(1, "public.test", &other);
	pass(3100);
	for (unsigned i = 0; i < 2; i++) {
		assert_true(hears(1, &second));
		if (second.query.name[2] == 'r')
			reply(&second, DNS_NXDOMAIN, 0, 30);
		else
			reply(&second, DNS_NOERROR, 2, 30);
	}
	assert_true(got.rcode == NO_REPLY && other.host == 2);
	pass(1000);
	assert_int_equal(got.rcode, DNS_SERVFAIL);
	assert_string_equal(state_of(0), "up");
}

TEST(equal_upstreams_race)
{
	start_with(2, 0);
	forwarder->specs.items[0].policy = POLICY_ROUND_ROBIN;
	inboxes[0].is_live = true;
	ask("a.test");
	pass(400);
	assert_true(hears(0, &first) && hears(1, &second));
	reply(&second, DNS_NXDOMAIN, 0, 30);
	assert_int_equal(got.rcode, DNS_NXDOMAIN);
}

TEST(broken_names_leave_an_upstream_up_and_first)
{
	char name[32];

	start_with(2, 0);
	inboxes[0].is_live = inboxes[1].is_live = true;
	for (unsigned i = 0; i < 12; i++) {
		snprintf(name, sizeof(name), "n%u.broken", i);
		ask(name);
		if (i % 3) {
			assert_int_equal(serve(i % 3 == 1 ? DNS_REFUSED : DNS_SERVFAIL, 0, 0), 1);
			assert_true(hears(1, &second));
			reply(&second, DNS_SERVFAIL, 0, 0);
		} else {
			pass(4000);
			while (hears(0, &first) || hears(1, &second))
				continue;
		}
		assert_int_equal(got.rcode, DNS_SERVFAIL);
		assert_string_equal(state_of(0), "up");
		assert_string_equal(state_of(1), "up");
	}
}

TEST(a_failure_is_cached_for_a_few_seconds)
{
	static const unsigned holds_ms[] = { 2000, 5000, 5000 };

	start_with(1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(holds_ms); i++) {
		ask("a.test");
		assert_int_equal(serve(DNS_REFUSED, 0, 0), 1);
		timers_skip(timers, holds_ms[i] - 1);
		ask("a.test");
		assert_true(got.rcode == DNS_REFUSED && !hears(0, &first));
		timers_skip(timers, 1);
	}
	ask("a.test");
	serve(DNS_REFUSED, 0, 0);
	ask("b.test");
	assert_int_equal(serve(DNS_NOERROR, 1, 60), 1);
	fetcher_forget(&resolver->recursion.fetcher, NAME_ROOT);
	ask("a.test");
	assert_int_equal(serve(DNS_NOERROR, 1, 60), 1);
}

TEST(what_failed_while_the_server_was_down_works_as_soon_as_it_is_back)
{
	start_with(1, 0);
	ask("a.test");
	pass(4000);
	assert_int_equal(got.rcode, DNS_SERVFAIL);
	ask("a.test");
	serve(DNS_NOERROR, 1, 60);
	assert_int_equal(got.host, 1);
}

TEST(a_replicas_refusal_is_final_and_its_failure_is_not)
{
	start_with(2, 0);
	forwarder->root_has_replicas = true;
	ask("refused.test");
	serve(DNS_REFUSED, 0, 0);
	assert_true(got.rcode == DNS_REFUSED && !hears(1, &second));
	ask("a.test");
	serve(DNS_SERVFAIL, 0, 0);
	assert_true(hears(1, &second));
	reply(&second, DNS_NOERROR, 2, 60);
	assert_int_equal(got.host, 2);
}

/* Client 2 is the upstream. */
static void send_back(const struct heard *heard)
{
	ask_as(2, name_text(heard->query.name).text, &other);
}

TEST(only_the_question_that_loops_goes_past_the_upstream)
{
	start_with(2, 0);
	inboxes[0].is_live = true;
	ask("a.test");
	assert_true(hears(0, &first));
	send_back(&first);
	pass(400);
	assert_true(hears(0, &second) && second.query.name[0] + 2 == second.query.name_length);
	ask_as(2, name_text(second.query.name).text, &(struct outcome){ 0 });
	reply(&second, DNS_REFUSED, 0, 0);
	assert_string_equal(state_of(0), "loop");
	pass(200);
	assert_true(hears(1, &second));
	reply(&second, DNS_NXDOMAIN, 0, 30);
	assert_true(other.rcode == DNS_NXDOMAIN && got.rcode == NO_REPLY);
	reply(&first, DNS_NOERROR, 0, 30);
	assert_int_equal(got.rcode, DNS_NOERROR);

	/* Another client's repeat is no loop, however long the upstream takes. */
	ask("b.test");
	ask_as(3, "b.test", &other);
	pass(300);
	assert_true(!hears(1, &second) && serve(DNS_NOERROR, 1, 60) == 1 && other.host == 1);

	/* Nor is one from its address, while it has not caught up. */
	inboxes[0].is_live = false;
	ask("c.test");
	ask_as(2, "c.test", &other);
	pass(300);
	assert_true(!hears(1, &second) && serve(DNS_NOERROR, 1, 60) == 1 && other.host == 1);

	timers_skip(timers, 30000);
	assert_int_equal(serve(DNS_NXDOMAIN, 0, 0), 1);
	assert_string_equal(state_of(0), "up");
}

static void note_end(void *ended, struct response *response UNUSED, bool was_up UNUSED)
{
	*(bool *)ended = true;
}

/* Its name would go below one that the tenant chose, whose servers could send it back. */
TEST(a_tenants_server_gets_no_loop_probe)
{
	static const struct forward_handlers handlers = { .done = note_end };
	struct query question = query_make((const uint8_t *)"\006tenant", DNS_A, DNS_FLAG_RD);
	struct forward *forward;
	bool ended = false;
	unsigned count = 0;

	start_with(1, 0);
	forward = forwarder_ask_at(forwarder, addresses, 1, &question, &handlers, &ended);
	forward_note_repeat(forward, 1);
	pass(4000);
	for (; hears(0, &first); count++)
		assert_true(name_equal(first.query.name, question.name));
	assert_true(ended && count);
}

/* The second answers. Returns whether the first was asked before it. */
static bool asks_the_first(void)
{
	static const struct forward_handlers handlers = { .done = note_end };
	struct query question = query_make((const uint8_t *)"\006tenant", DNS_A, DNS_FLAG_RD);
	bool ended = false, was_asked;

	assert_non_null(forwarder_ask_at(forwarder, addresses, 2, &question, &handlers, &ended));
	was_asked = hears(0, &first);
	if (was_asked)
		pass(400);
	assert_true(hears(1, &first));
	reply(&first, DNS_NOERROR, 1, 60);
	assert_true(ended);
	return was_asked;
}

TEST(a_tenants_silent_server_is_asked_last_for_a_while)
{
	start_with(1, 0);
	forwarder_set_zones(forwarder, &(forward_zones){ 0 });
	assert_true(asks_the_first());
	assert_false(asks_the_first());
	timers_skip(timers, 30000);
	assert_true(asks_the_first());
}

static struct upstream next_server(struct network *known, unsigned number)
{
	struct upstream upstream = { .network = known, .spec.address = addresses[0] };

	upstream.spec.address.ipv4.sin_port = (uint16_t)(1 + number);
	return upstream;
}

TEST(failed_next_servers_are_all_remembered_up_to_the_limit)
{
	static struct network known;

	start_with(1, 0);
	known.timers = timers;
	for (unsigned i = 0; i <= SILENT_SERVERS; i++) {
		struct upstream upstream = next_server(&known, i);

		timers_skip(timers, 1);
		next_server_note_failure(&upstream, "it does not reply", true);
	}
	for (unsigned i = 0; i <= SILENT_SERVERS; i++) {
		struct upstream upstream = next_server(&known, i);

		assert_int_equal(next_server_goes_last(&upstream), i > 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_lost_query_is_sent_again_and_then_fails, stop),
		cmocka_unit_test_teardown(a_trace_says_why_an_answer_is_missing_or_stale, stop),
		cmocka_unit_test_teardown(a_dead_upstream_is_asked_last_until_it_answers_a_probe,
					  stop),
		cmocka_unit_test_teardown(a_live_upstream_is_waited_for_and_stays_first, stop),
		cmocka_unit_test_teardown(a_later_upstream_never_denies_what_a_live_one_may_have,
					  stop),
		cmocka_unit_test_teardown(
			an_upstream_that_ignores_probes_comes_back_by_a_clients_question, stop),
		cmocka_unit_test_teardown(a_slow_servers_pace_is_learned_from_its_probes, stop),
		cmocka_unit_test_teardown(equal_upstreams_race, stop),
		cmocka_unit_test_teardown(broken_names_leave_an_upstream_up_and_first, stop),
		cmocka_unit_test_teardown(a_failure_is_cached_for_a_few_seconds, stop),
		cmocka_unit_test_teardown(
			what_failed_while_the_server_was_down_works_as_soon_as_it_is_back, stop),
		cmocka_unit_test_teardown(a_replicas_refusal_is_final_and_its_failure_is_not, stop),
		cmocka_unit_test_teardown(only_the_question_that_loops_goes_past_the_upstream,
					  stop),
		cmocka_unit_test_teardown(a_tenants_server_gets_no_loop_probe, stop),
		cmocka_unit_test_teardown(a_tenants_silent_server_is_asked_last_for_a_while, stop),
		cmocka_unit_test_teardown(failed_next_servers_are_all_remembered_up_to_the_limit,
					  stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
