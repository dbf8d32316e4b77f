/* LOC (RFC 1876). Angles are in thousandths of a second, and lengths in centimetres. */
#include <ctype.h>

#include "lib/dns/rdata_field.h"
#include "lib/dns/wire.h"

#define LOC_SIZE 16
#define SECOND 1000U
#define MINUTE (60 * SECOND)
#define DEGREE (60 * MINUTE)
#define ANGLE_ZERO (1U << 31)
#define ALTITUDE_ZERO 10000000U
#define PRECISION_MAX 9000000099ULL

static const struct axis {
	const char *name, *positive, *negative;
	uint32_t degrees;
} axes[] = { { "latitude", "N", "S", 90 }, { "longitude", "E", "W", 180 } };

/* Returns a number with at most `places` decimals, times ten for each; or -1. */
static int64_t read_decimal(const char *text, unsigned places, const char *unit, uint64_t max)
{
	char *at;
	uint64_t value = strtoull(text, &at, 10);
	bool has_digit = at != text, has_point = *at == '.';

	if (value > max)
		return -1;
	for (at += has_point; places; places--) {
		value *= 10;
		if (has_point && isdigit((unsigned char)*at)) {
			value += (uint64_t)(*at++ - '0');
			has_digit = true;
		}
	}
	return has_digit && value <= max && (!*at || !strcmp(at, unit)) ? (int64_t)value : -1;
}

static bool is_at_direction(const struct field_parser *parser)
{
	return !field_has_words(parser) || isalpha((unsigned char)*parser->at->text);
}

static int parse_angle(struct field_parser *parser, const struct axis *axis)
{
	uint32_t degrees, minutes = 0, angle;
	int64_t seconds = 0;
	const char *word;

	if (field_take_number(parser, axis->degrees, &degrees) ||
	    (!is_at_direction(parser) && field_take_number(parser, 59, &minutes)))
		return -EINVAL;
	if (!is_at_direction(parser)) {
		if (!(word = field_take_word(parser)))
			return -EINVAL;
		if ((seconds = read_decimal(word, 3, "", MINUTE - 1)) < 0)
			return error_set(parser->error, "\"%s\" is not seconds from 0 to 59.999",
					 word);
	}
	if (!(word = field_take_word(parser)))
		return -EINVAL;
	if (strcmp(word, axis->positive) != 0 && strcmp(word, axis->negative) != 0)
		return error_set(parser->error, "the %s ends in %s or %s, not \"%s\"", axis->name,
				 axis->positive, axis->negative, word);
	angle = degrees * DEGREE + minutes * MINUTE + (uint32_t)seconds;
	field_put_number(parser, *word == *axis->positive ? ANGLE_ZERO + angle : ANGLE_ZERO - angle,
			 4);
	return 0;
}

static int parse_altitude(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	bool is_below;
	int64_t height;

	if (!word)
		return -EINVAL;
	is_below = *word == '-';
	height = read_decimal(word + is_below, 2, "m",
			      is_below ? ALTITUDE_ZERO : UINT32_MAX - ALTITUDE_ZERO);
	if (height < 0)
		return error_set(parser->error,
				 "\"%s\" is not an altitude from -100000.00m to 42849672.95m",
				 word);
	field_put_number(parser, (uint32_t)(ALTITUDE_ZERO + (is_below ? -height : height)), 4);
	return 0;
}

/* Only its first digit is kept, with a power of ten. */
static int parse_precision(struct field_parser *parser, uint8_t *precision)
{
	const char *word = field_take_word(parser);
	unsigned exponent = 0;
	int64_t length;

	if (!word)
		return -EINVAL;
	if ((length = read_decimal(word, 2, "m", PRECISION_MAX)) < 0)
		return error_set(parser->error, "\"%s\" is not a length from 0.00m to 90000000.00m",
				 word);
	for (; length > 9; length /= 10)
		exponent++;
	*precision = (uint8_t)(length << 4 | exponent);
	return 0;
}

static int parse_loc(struct field_parser *parser)
{
	/* The version; a size of 1 m; and precisions of 10 km and 10 m. */
	static const uint8_t defaults[] = { 0, 0x12, 0x16, 0x13 };

	vector_append(parser->rdata, defaults, sizeof(defaults));
	if (parse_angle(parser, &axes[0]) || parse_angle(parser, &axes[1]) ||
	    parse_altitude(parser))
		return -EINVAL;
	for (size_t i = 1; i < sizeof(defaults) && field_has_words(parser); i++) {
		if (parse_precision(parser, &parser->rdata->items[i]))
			return -EINVAL;
	}
	return 0;
}

static bool show_angle(struct field_printer *printer, uint32_t stored, const struct axis *axis)
{
	uint32_t angle = stored < ANGLE_ZERO ? ANGLE_ZERO - stored : stored - ANGLE_ZERO;

	field_print_word(printer, "%u %u %u.%03u %s", angle / DEGREE, angle % DEGREE / MINUTE,
			 angle % MINUTE / SECOND, angle % SECOND,
			 stored < ANGLE_ZERO ? axis->negative : axis->positive);
	return angle <= axis->degrees * DEGREE;
}

static void print_length(struct field_printer *printer, long long length)
{
	field_print_word(printer, "%s%lld", length < 0 ? "-" : "", llabs(length) / 100);
	if (length % 100)
		field_print(printer, ".%02lld", llabs(length) % 100);
	field_print(printer, "m");
}

static const char *show_loc(struct field_printer *printer)
{
	const uint8_t *loc;

	if (field_bytes_left(printer) && *printer->at)
		return field_show_opaque(printer); /* a later version */
	if (!(loc = field_get_bytes(printer, LOC_SIZE)))
		return CUT_SHORT;
	if (!show_angle(printer, wire_get_u32(loc + 4), &axes[0]))
		return "the latitude is more than 90 degrees";
	if (!show_angle(printer, wire_get_u32(loc + 8), &axes[1]))
		return "the longitude is more than 180 degrees";
	print_length(printer, (long long)wire_get_u32(loc + 12) - ALTITUDE_ZERO);
	for (size_t i = 1; i <= 3; i++) {
		long long length = loc[i] >> 4;
		unsigned exponent = loc[i] & 15;

		if (length > 9 || exponent > 9 || (exponent && !length))
			return "a size or precision is not a digit and a power of ten";
		while (exponent--)
			length *= 10;
		print_length(printer, length);
	}
	return NULL;
}

const struct field_kind loc_fields[RD_COUNT] = { [RD_LOC] = { parse_loc, .show = show_loc } };
