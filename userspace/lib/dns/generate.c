#include "lib/dns/generate.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/text.h"

/* These two are BIND's. */
#define WIDTH_MAX 127
#define EXPANSION_MAX 65535

struct modifier {
	long long offset, width;
	char base;
};

int generate_parse_range(const char *text, struct generate_range *range, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *step = copy, *stop = strsep(&step, "/");
	const char *start = strsep(&stop, "-");

	if (!stop || text_to_number(start, INT32_MAX, &range->start, error) ||
	    text_to_number(stop, INT32_MAX, &range->stop, error) ||
	    text_to_number(step ? step : "1", INT32_MAX, &range->step, error) ||
	    range->stop < range->start || !range->step)
		return error_set(error, "\"%.80s\" is not a rising range, such as 1-254 or 0-90/10",
				 text);
	return 0;
}

static bool read_number(const char **at, long long min, long long max, long long *number)
{
	const char *start = *at;
	char *end;

	*number = strtoll(start, &end, 10);
	*at = end;
	return end != start && *number >= min && *number <= max;
}

/* Moves `*at` from the opening brace to past the closing one. */
static bool read_modifier(const char **at, struct modifier *modifier)
{
	++*at;
	if (!read_number(at, INT32_MIN, INT32_MAX, &modifier->offset))
		return false;
	if (**at == ',') {
		++*at;
		if (!read_number(at, 0, WIDTH_MAX, &modifier->width))
			return false;
	}
	if (**at == ',' && (*at)[1] && strchr("doxXnN", (*at)[1])) {
		modifier->base = (*at)[1];
		*at += 2;
	}
	return *(*at)++ == '}';
}

/* A label for each, lowest first, as under ip6.arpa. The width counts the dots too. */
static void append_nibbles(byte_vector *text, uint32_t value, const struct modifier *modifier)
{
	const char *digits = modifier->base == 'n' ? "0123456789abcdef" : "0123456789ABCDEF";
	size_t end = text->count + (size_t)modifier->width;

	do {
		vector_push(text, (uint8_t)digits[value & 0xf]);
		value >>= 4;
		if (value || text->count < end)
			vector_push(text, '.');
	} while (value || text->count < end);
}

static void append_number(byte_vector *text, int value, const struct modifier *modifier)
{
	int width = (int)modifier->width;
	char digits[WIDTH_MAX + 1];

	if (modifier->base == 'd')
		snprintf(digits, sizeof(digits), "%0*d", width, value);
	else if (modifier->base == 'o')
		snprintf(digits, sizeof(digits), "%0*o", width, (unsigned)value);
	else
		snprintf(digits, sizeof(digits), modifier->base == 'x' ? "%0*x" : "%0*X", width,
			 (unsigned)value);
	vector_append(text, digits, strlen(digits));
}

int generate_expand(const char *template, uint64_t number, byte_vector *text, struct error *error)
{
	/* As in BIND, an offset also holds for each plain "$" after it. */
	struct modifier modifier = { 0 };

	text->count = 0;
	for (const char *at = template; *at;) {
		long long value;

		if (text->count > EXPANSION_MAX)
			return error_set(error, "it makes more than %d characters", EXPANSION_MAX);
		if (*at != '$' || at[1] == '$') {
			size_t length = *at == '\\' && at[1] ? 2 : 1;

			vector_append(text, at, length);
			at += length + (*at == '$');
			continue;
		}
		modifier = (struct modifier){ modifier.offset, 0, 'd' };
		if (*++at == '{' && !read_modifier(&at, &modifier))
			return error_set(
				error,
				"\"%.80s\" needs the form ${OFFSET,WIDTH,BASE}, with a width "
				"of up to %d and a base of d, o, x, X, n or N",
				template, WIDTH_MAX);
		value = (long long)number + modifier.offset;
		if (value > INT32_MAX)
			return error_set(
				error,
				"with its offset the counter reaches %lld, which is more than %d",
				value, INT32_MAX);
		if (tolower(modifier.base) == 'n')
			append_nibbles(text, (uint32_t)value, &modifier);
		else
			append_number(text, (int)value, &modifier);
	}
	vector_push(text, 0);
	return 0;
}
