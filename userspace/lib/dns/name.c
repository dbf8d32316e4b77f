#include "lib/dns/name.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/dns/wire.h"

bool name_equal(const uint8_t *a, const uint8_t *b)
{
	size_t length = name_length(a);

	return length == name_length(b) && !memcmp(a, b, length);
}

bool name_is_within(const uint8_t *name, const uint8_t *ancestor)
{
	size_t length = name_length(ancestor);
	const uint8_t *end = name + name_length(name);

	while ((size_t)(end - name) > length)
		name = name_parent(name);
	return (size_t)(end - name) == length && !memcmp(name, ancestor, length);
}

void name_copy(uint8_t to[DNS_NAME_MAX], const uint8_t *name)
{
	memmove(to, name, name_length(name));
}

bool name_make_child(uint8_t name[DNS_NAME_MAX], const char *label, const uint8_t *parent)
{
	size_t size = strlen(label), length = name_length(parent);

	if (!size || size > DNS_LABEL_MAX || 1 + size + length > DNS_NAME_MAX)
		return false;
	memmove(name + 1 + size, parent, length);
	name[0] = (uint8_t)size;
	for (size_t i = 0; i < size; i++)
		name[1 + i] = (uint8_t)label[i];
	return true;
}

bool label_is_host_name(const uint8_t *name)
{
	for (unsigned i = 1; i <= name[0]; i++) {
		if (!isalnum(name[i]) && name[i] != '-')
			return false;
	}
	return name[0];
}

static uint8_t lower_case(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

size_t name_check(const uint8_t *wire, size_t size)
{
	for (size_t at = 0; at < size && at < DNS_NAME_MAX; at += 1 + wire[at]) {
		if (!wire[at])
			return at + 1;
		if (wire[at] > DNS_LABEL_MAX)
			break;
	}
	return 0;
}

size_t name_read(const uint8_t *wire, size_t size, uint8_t name[DNS_NAME_MAX])
{
	size_t length = name_check(wire, size);

	for (size_t i = 0; i < length; i++)
		name[i] = lower_case(wire[i]);
	return length;
}

int text_unescape(const char **at)
{
	const unsigned char *text = (const unsigned char *)*at;
	int value;

	if (text[0] != '\\') {
		*at += 1;
		return text[0];
	}
	if (!text[1])
		return -1;
	if (!isdigit(text[1])) {
		*at += 2;
		return text[1];
	}
	if (!isdigit(text[2]) || !isdigit(text[3]))
		return -1;
	*at += 4;
	value = (text[1] - '0') * 100 + (text[2] - '0') * 10 + (text[3] - '0');
	return value <= UINT8_MAX ? value : -1;
}

static const char *check_characters(const char *text, bool is_host_name)
{
	for (const char *at = text; *at; at++) {
		if (*at & 0x80)
			return "it is not ASCII; write an international name in its xn-- form";
		if (!is_host_name || isalnum((unsigned char)*at) || strchr("-_./", *at))
			continue;
		if (*at != '*')
			return "it may hold only letters, digits, \"-\", \"_\", \"/\" and dots";
		if (at != text || (at[1] && at[1] != '.'))
			return "\"*\" must be the whole first label";
	}
	return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *parse_labels(const char *text, const uint8_t *origin, bool keeps_case,
				uint8_t *name)
{
	static const char too_long[] = "it is longer than 253 characters";
	uint8_t built[DNS_NAME_MAX];
	size_t length = 0;

	while (*text) {
		size_t start = length++;

		while (*text && *text != '.') {
			int byte = text_unescape(&text);

			if (byte < 0)
				return "it has a bad \\ escape";
			if (length >= DNS_NAME_MAX - 1)
				return too_long;
			built[length++] = keeps_case ? (uint8_t)byte : lower_case((uint8_t)byte);
		}
		if (length - start == 1)
			return "it has an empty label";
		if (length - start - 1 > DNS_LABEL_MAX)
			return "a label is longer than 63 characters";
		built[start] = (uint8_t)(length - start - 1);
		if (*text == '.' && !*++text)
			origin = NAME_ROOT;
	}
	if (length + name_length(origin) > DNS_NAME_MAX)
		return too_long;
	memcpy(built + length, origin, name_length(origin));
	name_copy(name, built);
	return NULL;
}

static int parse(const char *text, const uint8_t *origin, bool as_written, uint8_t *name,
		 struct error *error)
{
	const char *fault = *text ? NULL : "it is empty";

	if (!strcmp(text, ".") || (origin && !strcmp(text, "@"))) {
		name_copy(name, *text == '@' ? origin : NAME_ROOT);
		return 0;
	}
	if (!fault && !as_written)
		fault = check_characters(text, !origin);
	if (!fault)
		fault = parse_labels(text, origin ? origin : NAME_ROOT, as_written, name);
	return fault ? error_set(error, "\"%s\" is not a DNS name: %s", text, fault) : 0;
}

int name_parse(const char *text, const uint8_t *origin, uint8_t name[DNS_NAME_MAX],
	       struct error *error)
{
	return parse(text, origin, false, name, error);
}

int name_parse_as_written(const char *text, const uint8_t *origin, uint8_t name[DNS_NAME_MAX],
			  struct error *error)
{
	return parse(text, origin, true, name, error);
}

struct name_text name_text(const uint8_t *name)
{
	struct name_text out;
	char *to = out.text;

	if (!*name)
		*to++ = '.';
	for (; *name; name = name_parent(name)) {
		for (const uint8_t *at = name + 1; at < name_parent(name); at++) {
			if (*at <= ' ' || *at > '~') {
				to += snprintf(to, 5, "\\%03u", *at);
				continue;
			}
			if (strchr(".\\\"();@$", *at))
				*to++ = '\\';
			*to++ = (char)*at;
		}
		*to++ = '.';
	}
	*to = '\0';
	return out;
}

/* Pointers lead only backwards, and are counted, so this ends. */
size_t name_expand(const uint8_t *wire, size_t end, size_t *cursor, uint8_t name[DNS_NAME_MAX])
{
	size_t at = *cursor, length = 0;

	for (unsigned pointers = 0; at < end && pointers < DNS_LABELS_MAX;) {
		uint8_t label = wire[at];
		size_t size = label > DNS_LABEL_MAX ? 2 : 1 + (size_t)label, target;

		if (at + size > end)
			break;
		if (!pointers)
			*cursor = at + size;
		if (label > DNS_LABEL_MAX) {
			/* With any other first two bits it is past every pointer's reach. */
			target = wire_get_u16(wire + at) ^ DNS_POINTER;
			if ((target & DNS_POINTER) || target >= at)
				break;
			at = target;
			pointers++;
			continue;
		}
		if (length + size > DNS_NAME_MAX)
			break;
		memcpy(name + length, wire + at, size);
		length += size;
		at += size;
		if (!label)
			return length;
	}
	return 0;
}
