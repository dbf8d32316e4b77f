/* "TYPE DATA", where the data is tried as text and as bytes. What is taken must read back. */
#include "selftests/fuzz/fuzz.h"

static void check_bytes(uint16_t type, const uint8_t *data, size_t size)
{
	/* Of the exact size, so that the sanitizer sees a read past the end. */
	AUTO_FREE uint8_t *rdata = size ? xmemdup(data, size) : NULL;
	AUTO_VECTOR byte_vector again = { 0 };
	AUTO_FREE char *text = NULL;
	struct error error;
	int err = rdata_check(type, rdata, size, &error);

	text = rdata_text(type, rdata, size);
	if (err)
		return;
	must_hold(!rdata_parse_target(type, text, strlen(text), &again, &error));
	must_hold(again.count == size && (!size || !memcmp(again.items, rdata, size)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *line = text_of(data, size);
	AUTO_VECTOR byte_vector rdata = { 0 };
	char *text = line;
	struct error error;
	uint16_t type;

	if (type_parse(strsep(&text, " "), &type, &error) || !text)
		return 0;
	check_bytes(type, data + (text - line), size - (size_t)(text - line));
	if (rdata_parse_target(type, text, strlen(text), &rdata, &error))
		return 0;
	check_bytes(type, rdata.items, rdata.count);
	if (rdata.count)
		check_bytes(type, rdata.items, size % rdata.count);
	return 0;
}
