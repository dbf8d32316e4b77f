/* What a reply may cost to read and to print, and the order of its aliases. */
#include "selftests/support/unit.h"

#include <sys/resource.h>

#include "lib/dns/scrub.h"
#include "lib/dns/wire.h"

#define NAME(text) ((const uint8_t *)(text))

static uint8_t wire[DNS_MESSAGE_MAX], rdata[RDATA_MAX];

static size_t message_of(const struct query *query, const struct record *records, size_t count)
{
	struct writer writer;

	writer_start(&writer, query, wire, sizeof(wire));
	for (size_t i = 0; i < count; i++)
		assert_true(writer_add(&writer, SECTION_ANSWER, &records[i]));
	return writer_finish(&writer, DNS_FLAG_QR, DNS_NOERROR);
}

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* Zeros are 30,000 empty strings, or as many names of the root. */
TEST(a_record_of_many_fields_costs_little_in_any_type)
{
	struct query query = query_make(NAME("\001a"), DNS_ANY, 0);
	struct response response;
	long before = peak_kib();

	for (uint16_t type = 1; type < 270; type++) {
		struct record record = { query.name, rdata, 60, type, 30000 };
		AUTO_FREE char *text = rdata_text(type, rdata, record.length);

		assert_true(strlen(text) <= 5 * (size_t)record.length);
		assert_int_equal(response_parse(&response, wire, message_of(&query, &record, 1)),
				 0);
		response_free(&response);
	}
	/* ASan holds what was freed. */
	assert_in_range(peak_kib() - before, 0, 400 << 10);
}

TEST(strings_are_printed_whatever_their_number)
{
	AUTO_FREE char *text = rdata_text(DNS_TXT, NAME("\001a\000\002\"b"), 6);
	AUTO_FREE char *cut = rdata_text(DNS_TXT, NAME("\005a"), 2);
	AUTO_FREE char *many = rdata_text(DNS_TXT, rdata, 30000);

	assert_string_equal(text, "\"a\" \"\" \"\\\"b\"");
	assert_string_equal(cut, "\\# 2 0561");
	assert_int_equal(strlen(many), 3 * 30000 - 1);
}

/* Each record is 16 bytes, and its two pointers stand for the longest name. */
TEST(pointers_cannot_make_a_reply_much_larger)
{
	static const uint8_t record[] = { 0xc0, 12, 0, 17, 0,    1,  0,    0,
					  0,    9,  0, 4,  0xc0, 12, 0xc0, 12 };
	uint8_t name[DNS_NAME_MAX] = { 0 };
	struct response response;
	struct query query;
	size_t size;

	while (name_make_child(name, "a", name))
		continue;
	query = query_make(name, 17, 0);
	size = message_of(&query, NULL, 0);
	for (unsigned count = 1; count <= 4000; count++, size += sizeof(record))
		memcpy(wire + size, record, sizeof(record));
	wire_set_u16(wire + 6, 4000);
	assert_int_equal(response_parse(&response, wire, size), -EBADMSG);
	wire_set_u16(wire + 6, 2);
	assert_int_equal(response_parse(&response, wire, size - 3998 * sizeof(record)), 0);
	assert_int_equal(response.sections[SECTION_ANSWER].items[1].length, 2 * DNS_NAME_MAX);
	response_free(&response);
}

TEST(a_pointer_must_lead_backwards)
{
	struct query query = query_make(NAME("\001a"), DNS_A, 0);
	size_t at = message_of(&query, NULL, 0);
	size_t size = message_of(&query, &(struct record){ query.name, rdata, 60, DNS_A, 4 }, 1);
	const size_t pointers[] = { DNS_POINTER | at, DNS_POINTER | (at + 2), 0x400c, 0x800c };
	struct response response;

	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		wire_set_u16(wire + at, (unsigned)pointers[i]);
		assert_int_equal(response_parse(&response, wire, size), -EBADMSG);
	}
}

TEST(a_truncated_reply_gives_its_whole_records)
{
	struct query query = query_make(NAME("\001a"), DNS_A, 0);
	struct record record = { query.name, rdata, 60, DNS_A, 4 };
	size_t size = message_of(&query, (struct record[]){ record, record }, 2) - 3;
	struct response response;

	assert_int_equal(response_parse(&response, wire, size), -EBADMSG);
	wire_set_u16(wire + 2, DNS_FLAG_QR | DNS_FLAG_TC);
	assert_int_equal(response_parse(&response, wire, size), 0);
	assert_int_equal(response.sections[SECTION_ANSWER].count, 1);
	response_free(&response);
}

TEST(a_chain_is_put_in_order)
{
	struct query query = query_make(NAME("\001a"), DNS_A, 0);
	const struct record chain[] = {
		{ NAME("\001a"), NAME("\001b\001x"), 0, DNS_CNAME, 5 },
		{ NAME("\001x"), NAME("\001y"), 1, DNS_DNAME, 3 },
		{ NAME("\001b\001x"), NAME("\001b\001y"), 2, DNS_CNAME, 5 },
		{ NAME("\001b\001y"), rdata, 3, DNS_A, 4 },
	};
	struct record sent[ARRAY_SIZE(chain)];
	struct response response;

	/* Every rotation, forwards and backwards. */
	for (size_t order = 0; order < 8; order++) {
		for (size_t i = 0; i < 4; i++)
			sent[i] = chain[(order + (order < 4 ? i : 4 - i)) % 4];
		assert_int_equal(response_parse(&response, wire, message_of(&query, sent, 4)), 0);
		response_scrub(&response, &query);
		assert_int_equal(response.sections[SECTION_ANSWER].count, 4);
		for (size_t i = 0; i < 4; i++)
			assert_int_equal(response.sections[SECTION_ANSWER].items[i].ttl, i);
		response_free(&response);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_of_many_fields_costs_little_in_any_type),
		cmocka_unit_test(strings_are_printed_whatever_their_number),
		cmocka_unit_test(pointers_cannot_make_a_reply_much_larger),
		cmocka_unit_test(a_pointer_must_lead_backwards),
		cmocka_unit_test(a_truncated_reply_gives_its_whole_records),
		cmocka_unit_test(a_chain_is_put_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
