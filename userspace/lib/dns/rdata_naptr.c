/*
 * A NAPTR's substitution (RFC 3402, section 3.2). BIND drops a whole reply for a bad one, so ours
 * are held to its rules. regcomp() has other rules, and can take gigabytes for 255 bytes.
 */
#include <ctype.h>

#include "lib/dns/rdata_field.h"

#define REPEATS_MAX 255
#define BAD_REGEXP "the regexp is not a POSIX extended regular expression"
#define BAD_FORM "the regexp is not of the form !PATTERN!REPLACEMENT! or !PATTERN!REPLACEMENT!i"

/* In these, `at` is past the opening character. They return what follows, or NULL if it is bad. */
static const char *skip_bound(const char *at)
{
	char *end;
	unsigned long least = strtoul(at, &end, 10), most = least;

	if (*end == ',' && isdigit((unsigned char)*++end))
		most = strtoul(end, &end, 10);
	return *end == '}' && least <= most && most <= REPEATS_MAX ? end + 1 : NULL;
}

/* [:class:], [=equivalent=] or [.element.]. */
static const char *skip_named(const char *at)
{
	static const char classes[] = ":alnum:alpha:blank:cntrl:digit:graph:lower:print:punct:"
				      "space:upper:xdigit:";
	const char *end = strstr(at + 1, (const char[]){ *at, ']', 0 });

	if (!end || end == at + 1)
		return NULL;
	if (*at == ':' && (strchr(at + 1, ':') != end ||
			   !memmem(classes, strlen(classes), at, (size_t)(end + 1 - at))))
		return NULL;
	return end + 2;
}

static const char *skip_bracket(const char *at)
{
	enum {
		OUTSIDE,
		AFTER_RANGE,
		IN_RANGE
	} place = OUTSIDE;
	const char *first = at += *at == '^';
	int low = 0;

	while (at && *at && (*at != ']' || at == first)) {
		int byte = (unsigned char)*at++;

		if (byte == '-' && at - 1 != first && place != IN_RANGE) {
			if (place == AFTER_RANGE)
				return NULL;
			place = IN_RANGE;
		} else if (byte == '[' && (*at == ':' || *at == '=')) {
			at = place == IN_RANGE ? NULL : skip_named(at);
		} else if (byte == '[' && *at == '.') {
			const char *element = at + 1;

			at = skip_named(at);
			/* An element of several bytes starts no range. */
			low = at != element + 3 ? UINT8_MAX + 1 : *element & 0x80 ? 0 : *element;
			place = place == IN_RANGE ? AFTER_RANGE : OUTSIDE;
		} else if (byte != '[') {
			if (place == IN_RANGE && byte < low)
				return NULL;
			low = byte;
			place = place == IN_RANGE ? AFTER_RANGE : OUTSIDE;
		}
	}
	return at && *at ? at + 1 : NULL;
}

/* Returns how many groups the pattern has, or -1 if it is bad. */
static int count_groups(const char *at)
{
	enum {
		NOTHING,
		OPENING,
		ATOM,
		UNREPEATABLE
	} last = NOTHING;
	int groups = 0, depth = 0;

	while (at && *at) {
		char byte = *at++;

		if (strchr("*+?", byte) || (byte == '{' && isdigit((unsigned char)*at))) {
			if (last != ATOM)
				return -1;
			at = byte == '{' ? skip_bound(at) : at;
			last = UNREPEATABLE;
		} else if (byte == '(') {
			groups++;
			depth++;
			last = OPENING;
		} else if (byte == '|') {
			if (last == NOTHING || last == OPENING)
				return -1;
			last = NOTHING;
		} else if (byte == ')' && depth) {
			if (last == NOTHING)
				return -1;
			depth--;
			last = ATOM;
		} else if (byte == '\\') {
			if (!*at || (isdigit((unsigned char)*at) && *at - '0' > groups))
				return -1;
			at++;
			last = ATOM;
		} else {
			at = byte == '[' ? skip_bracket(at) : at;
			last = byte == '^' || byte == '$' ? UNREPEATABLE : ATOM;
		}
	}
	return at && !depth && last != NOTHING ? groups : -1;
}

/* Ends the text at its first delimiter that is not escaped. Returns what follows, or NULL. */
static char *cut_at(char *text, char delimiter)
{
	for (; text && *text; text += 1 + (*text == '\\' && text[1])) {
		if (*text == delimiter) {
			*text = '\0';
			return text + 1;
		}
	}
	return NULL;
}

static const char *check_substitution(const uint8_t *string)
{
	char text[STRING_MAX + 1] = "", *replacement, *flags;
	int groups;

	memcpy(text, string + 1, *string);
	if (strlen(text) != *string || strchr(DIGITS "\\i", *text))
		return BAD_FORM;
	replacement = cut_at(text + 1, *text);
	flags = cut_at(replacement, *text);
	if (!replacement || !flags || flags[strspn(flags, "i")])
		return BAD_FORM;
	if ((groups = count_groups(text + 1)) < 0)
		return BAD_REGEXP;
	for (const char *at = replacement; (at = strchr(at, '\\')); at += 2) {
		if (isdigit((unsigned char)at[1]) && (at[1] == '0' || at[1] - '0' > groups))
			return "the regexp's replacement refers to a group that its pattern lacks";
	}
	return NULL;
}

static const char *show_regexp(struct field_printer *printer)
{
	const uint8_t *string = printer->at;

	if (field_show_string(printer))
		return CUT_SHORT;
	return *string ? check_substitution(string) : NULL;
}

const struct field_kind naptr_fields[RD_COUNT] = {
	[RD_REGEXP] = { field_parse_string, .show = show_regexp },
};
