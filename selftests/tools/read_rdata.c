/*
 * Reads lines of "TYPE DATA", with the origin z.test. For each it prints the bytes in hex, a tab
 * and their text; or "!" and why it is refused. It fails if that text does not read back.
 */
#include <err.h>
#include <stdio.h>

#include "lib/dns/rdata.h"

#define ORIGIN ((const uint8_t *)"\1z\4test")

static int parse(const char *line, uint16_t *type, byte_vector *rdata, struct error *error)
{
	struct tokens tokens = { 0 };
	unsigned lines = 0;
	int err = tokens_read(&tokens, &line, &lines, error);

	if (!err)
		err = type_parse(tokens.list.items[0].text, type, error);
	if (!err)
		err = rdata_parse(*type, tokens.list.items + 1, tokens.list.count - 1, ORIGIN,
				  rdata, error);
	tokens_free(&tokens);
	return err;
}

static void print(uint16_t type, const byte_vector *rdata)
{
	AUTO_FREE char *text = rdata_text(type, rdata->items, rdata->count);
	AUTO_VECTOR byte_vector again = { 0 };
	struct error error;

	if (rdata_parse_target(type, text, strlen(text), &again, &error))
		errx(1, "%s %s: %s", type_text(type).text, text, error.text);
	if (again.count != rdata->count || memcmp(again.items, rdata->items, again.count) != 0)
		errx(1, "%s %s reads back as other bytes", type_text(type).text, text);
	vector_for_each (byte, rdata)
		printf("%02x", *byte);
	printf("\t%s %s\n", type_text(type).text, text);
}

int main(void)
{
	AUTO_VECTOR byte_vector rdata = { 0 };
	AUTO_FREE char *line = NULL;
	struct error error;
	size_t size = 0;
	uint16_t type;

	while (getline(&line, &size, stdin) > 0) {
		if (parse(line, &type, &rdata, &error))
			printf("!%s\n", error.text);
		else
			print(type, &rdata);
	}
	return 0;
}
