#include "sources/externaldns/owner_set.h"

#include "lib/base/digest.h"
#include "lib/dns/name.h"
#include "lib/dns/wire.h"

#define HEADING "format 1\n"
#define TOKEN_DIGITS 16

uint64_t token_make(const uint8_t *name, uint16_t type, const char *uid)
{
	uint8_t digest[SHA256_SIZE], wire_type[2];
	AUTO_VECTOR byte_vector input = { 0 };

	wire_set_u16(wire_type, type);
	vector_append(&input, name, name_length(name));
	vector_append(&input, wire_type, sizeof(wire_type));
	vector_append(&input, uid, strlen(uid));
	digest_sha256(input.items, input.count, digest);
	return (uint64_t)wire_get_u32(digest) << 32 | wire_get_u32(digest + 4);
}

static int token_compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

void owner_set_sort(owner_set *tokens)
{
	vector_sort(tokens, token_compare);
}

bool owner_set_has(const owner_set *tokens, uint64_t token)
{
	return vector_find(tokens, &token, token_compare);
}

int owner_set_parse(const char *text, owner_set *tokens, struct error *error)
{
	size_t before = tokens->count;
	unsigned line = 2;

	if (!text || !*text)
		return 0;
	if (strncmp(text, HEADING, strlen(HEADING)) != 0)
		return error_set(error, "this release reads only format 1");
	for (text += strlen(HEADING); *text; line++) {
		if (strspn(text, "0123456789abcdef") != TOKEN_DIGITS) {
			tokens->count = before;
			return error_set(error, "line %u does not start with a token", line);
		}
		vector_push(tokens, strtoull(text, NULL, 16));
		text = strchrnul(text, '\n');
		text += *text == '\n';
	}
	owner_set_sort(tokens);
	return 0;
}

char *owner_set_format(string_vector *lines, size_t size_max, bool *is_cut)
{
	byte_vector text = { 0 };

	vector_sort(lines, string_compare);
	vector_append(&text, HEADING, strlen(HEADING));
	*is_cut = false;
	for (size_t i = 0; i < lines->count && !*is_cut; i++) {
		*is_cut = text.count + strlen(lines->items[i]) > size_max;
		if (!*is_cut)
			vector_append(&text, lines->items[i], strlen(lines->items[i]));
	}
	vector_push(&text, 0);
	string_vector_free(lines);
	return (char *)text.items;
}
