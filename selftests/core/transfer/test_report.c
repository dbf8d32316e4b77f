/* A secondary that is ahead of us answers NOTIFY, and then only asks for the SOA. */
#include "selftests/support/unit.h"

#include "core/transfer/report.h"

TEST(a_secondary_that_does_not_come_is_found)
{
	struct ip ip = ip_from_bytes((const uint8_t[]){ 192, 0, 2, 2 }, false);
	struct zone_rule rule = { .apex = "\004zone", .has_zone = true };
	struct zone_serial zone = { .apex = "\004zone", .value = 7 };
	struct secondary secondary = { .rule = &rule, .address = sockaddr_make(&ip, 53) };
	struct last_transfer last = { &zone, ip, TRANSFER_SENT, .serial = 6, .at_ms = 150 };
	struct axfr_server server = { 0 };

	assert_false(secondary_stays_away(&secondary, &server, 100 + FOLLOW_MS));
	secondary.first_answer_ms = 100;
	secondary.sent_ms = secondary.last_answer_ms = 200;
	assert_false(secondary_stays_away(&secondary, &server, 99 + FOLLOW_MS));
	assert_true(secondary_stays_away(&secondary, &server, 100 + FOLLOW_MS));

	vector_push(&server.history, last);
	assert_false(secondary_stays_away(&secondary, &server, 199 + FOLLOW_MS));
	assert_true(secondary_stays_away(&secondary, &server, 200 + FOLLOW_MS));
	server.history.items->serial = 7;
	assert_false(secondary_stays_away(&secondary, &server, 200 + FOLLOW_MS));
	server.history.items->client = (struct ip){ 0 };
	assert_true(secondary_stays_away(&secondary, &server, 200 + FOLLOW_MS));
	vector_free(&server.history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_secondary_that_does_not_come_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
