#include "lib/dns/rdata_field.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <openssl/crypto.h>
#include <strings.h>

#include "lib/base/base64.h"
#include "lib/base/text.h"

/* A bitmap prints a word for each bit, so with more it is far shorter in the \# form. */
#define PRINTED_BITS_MAX 1024

const char *field_take_string(struct field_parser *parser)
{
	if (field_has_words(parser))
		return parser->at++->text;
	parser->lacks_words = true;
	return NULL;
}

const char *field_take_word(struct field_parser *parser)
{
	if (!field_has_words(parser) || !parser->at->quoted)
		return field_take_string(parser);
	error_format(parser->error, 0, "\"%.200s\" is not a string, so it takes no quotes",
		     parser->at->text);
	return NULL;
}

char *field_take_rest(struct field_parser *parser)
{
	byte_vector joined = { 0 };

	while (field_has_words(parser)) {
		const char *word = field_take_word(parser);

		if (!word) {
			vector_free(&joined);
			return NULL;
		}
		vector_append(&joined, word, strlen(word));
	}
	vector_push(&joined, 0);
	return (char *)joined.items;
}

int field_take_number(struct field_parser *parser, uint32_t max, uint32_t *number)
{
	const char *word = field_take_word(parser);
	uint64_t value;

	if (!word || text_to_number(word, max, &value, parser->error))
		return -EINVAL;
	*number = (uint32_t)value;
	return 0;
}

long signed_number(const char *text, long max)
{
	char *end;
	long number = strtol(text, &end, 10);

	return end == text || *end || number < 0 || number > max ? -1 : number;
}

int mnemonic_number(const struct mnemonic *mnemonics, const char *name)
{
	for (; mnemonics->name; mnemonics++) {
		if (!strcasecmp(mnemonics->name, name))
			return mnemonics->number;
	}
	return -1;
}

const char *mnemonic_name(const struct mnemonic *mnemonics, uint32_t number)
{
	while (mnemonics->name && mnemonics->number != number)
		mnemonics++;
	return mnemonics->name;
}

void field_put_number(struct field_parser *parser, uint32_t number, size_t size)
{
	while (size--)
		vector_push(parser->rdata, (uint8_t)(number >> 8 * size));
}

int field_put_address(struct field_parser *parser, int family, const char *text)
{
	size_t size = family == AF_INET ? 4 : 16;
	uint8_t bytes[16];

	if (inet_pton(family, text, bytes) != 1)
		return error_set(parser->error, "\"%s\" is not an IPv%d address", text,
				 family == AF_INET ? 4 : 6);
	vector_append(parser->rdata, bytes, size);
	return 0;
}

int field_put_name(struct field_parser *parser, const char *text)
{
	uint8_t name[DNS_NAME_MAX];

	if (name_parse_as_written(text, parser->origin ? parser->origin : NAME_ROOT, name,
				  parser->error))
		return -EINVAL;
	vector_append(parser->rdata, name, name_length(name));
	return 0;
}

int field_put_unescaped(struct field_parser *parser, const char *text)
{
	for (const char *at = text; *at;) {
		int byte = text_unescape(&at);

		if (byte < 0)
			return error_set(parser->error, "\"%.200s\" has a bad \\ escape", text);
		vector_push(parser->rdata, (uint8_t)byte);
	}
	return 0;
}

int field_put_hex(struct field_parser *parser, const char *text)
{
	size_t length = strlen(text), size = length / 2;

	vector_reserve(parser->rdata, size);
	if (length % 2 || strspn(text, HEX_DIGITS) != length ||
	    !OPENSSL_hexstr2buf_ex(parser->rdata->items + parser->rdata->count, size, NULL, text,
				   0))
		return error_set(parser->error, "\"%.200s\" is not pairs of hex digits", text);
	parser->rdata->count += size;
	return 0;
}

/* The decoder overlooks bad padding and stray bits, so the bytes must give the same text again. */
int field_put_base64(struct field_parser *parser, const char *text)
{
	byte_vector *rdata = parser->rdata;
	size_t start = rdata->count;
	AUTO_FREE char *again = base64_decode(text, rdata)
					? base64_encode(rdata->items + start, rdata->count - start)
					: NULL;

	if (!text_equal(text, again))
		return error_set(parser->error, "\"%.200s\" is not base64", text);
	return 0;
}

void field_put_bit(struct field_parser *parser, size_t start, unsigned bit)
{
	while (parser->rdata->count <= start + bit / 8)
		vector_push(parser->rdata, 0);
	parser->rdata->items[start + bit / 8] |= 0x80 >> bit % 8;
}

void strings_append(byte_vector *rdata, const void *text, size_t length)
{
	size_t done = 0;

	do {
		size_t piece = length - done < STRING_MAX ? length - done : STRING_MAX;

		vector_push(rdata, (uint8_t)piece);
		if (piece)
			vector_append(rdata, (const char *)text + done, piece);
		done += piece;
	} while (done < length);
}

size_t field_begin_string(struct field_parser *parser)
{
	vector_push(parser->rdata, 0);
	return parser->rdata->count;
}

int field_end_string(struct field_parser *parser, size_t start)
{
	if (parser->rdata->count - start > STRING_MAX)
		return error_set(parser->error, "a string is longer than %d bytes", STRING_MAX);
	parser->rdata->items[start - 1] = (uint8_t)(parser->rdata->count - start);
	return 0;
}

const uint8_t *field_get_bytes(struct field_printer *printer, size_t size)
{
	if (size > field_bytes_left(printer))
		return NULL;
	printer->at += size;
	return printer->at - size;
}

const uint8_t *field_get_string(struct field_printer *printer)
{
	return field_bytes_left(printer) ? field_get_bytes(printer, 1 + (size_t)*printer->at)
					 : NULL;
}

void field_begin_word(struct field_printer *printer)
{
	if (printer->out && printer->has_word)
		fputc(' ', printer->out);
	printer->has_word = true;
}

void field_print_word(struct field_printer *printer, const char *format, ...)
{
	va_list arguments;

	field_begin_word(printer);
	va_start(arguments, format);
	if (printer->out)
		vfprintf(printer->out, format, arguments);
	va_end(arguments);
}

void field_print(struct field_printer *printer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (printer->out)
		vfprintf(printer->out, format, arguments);
	va_end(arguments);
}

void field_print_address(struct field_printer *printer, int family, const uint8_t *bytes)
{
	char text[INET6_ADDRSTRLEN];

	if (printer->out)
		fputs(inet_ntop(family, bytes, text, sizeof(text)), printer->out);
}

void field_print_hex(struct field_printer *printer, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; printer->out && i < size; i++) {
		fputc_unlocked(HEX_DIGITS[bytes[i] >> 4], printer->out);
		fputc_unlocked(HEX_DIGITS[bytes[i] & 15], printer->out);
	}
}

void field_print_base64(struct field_printer *printer, const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *text = printer->out ? base64_encode(bytes, size) : NULL;

	if (text)
		fputs(text, printer->out);
}

void field_print_quoted(struct field_printer *printer, const uint8_t *bytes, size_t size)
{
	if (!printer->out)
		return;
	fputc('"', printer->out);
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '"' || bytes[i] == '\\')
			fputc_unlocked('\\', printer->out);
		if (bytes[i] < ' ' || bytes[i] > '~')
			fprintf(printer->out, "\\%03u", bytes[i]);
		else
			fputc_unlocked(bytes[i], printer->out);
	}
	fputc('"', printer->out);
}

void field_print_bits(struct field_printer *printer, const uint8_t *bitmap, size_t size,
		      unsigned base, bool as_types)
{
	for (unsigned bit = 0; printer->out && !printer->needs_generic && bit < 8 * size; bit++) {
		if (!(bitmap[bit / 8] & 0x80 >> bit % 8))
			continue;
		if (++printer->bits > PRINTED_BITS_MAX)
			printer->needs_generic = true;
		else if (as_types)
			field_print_word(printer, "%s", type_text((uint16_t)(base + bit)).text);
		else
			field_print_word(printer, "%u", base + bit);
	}
}

int field_parse_number(struct field_parser *parser)
{
	const struct field_kind *kind = parser->kind;
	uint32_t max = UINT32_MAX >> 8 * (4 - kind->size);
	const char *word = field_take_word(parser);
	int named = word && kind->mnemonics ? mnemonic_number(kind->mnemonics, word) : -1;
	uint64_t number = (uint64_t)named;

	if (!word)
		return -EINVAL;
	if (named < 0 && kind->mnemonics && !isdigit((unsigned char)*word))
		return error_set(parser->error, "\"%s\" is not a number, or a name such as %s",
				 word, kind->mnemonics->name);
	if (named < 0 && text_to_number(word, max, &number, parser->error))
		return -EINVAL;
	field_put_number(parser, (uint32_t)number, kind->size);
	return 0;
}

static const char *show_number(struct field_printer *printer, const struct mnemonic *mnemonics)
{
	const uint8_t *bytes = field_get_bytes(printer, printer->kind->size);
	uint32_t number = 0;
	const char *name;

	if (!bytes)
		return CUT_SHORT;
	while (bytes < printer->at)
		number = number << 8 | *bytes++;
	if (mnemonics && (name = mnemonic_name(mnemonics, number)))
		field_print_word(printer, "%s", name);
	else
		field_print_word(printer, "%u", number);
	return NULL;
}

const char *field_show_number(struct field_printer *printer)
{
	return show_number(printer, NULL);
}

const char *field_show_mnemonic(struct field_printer *printer)
{
	return show_number(printer, printer->kind->mnemonics);
}

const char *field_show_opaque(struct field_printer *printer)
{
	printer->needs_generic = true;
	printer->at = printer->end;
	return NULL;
}

int field_parse_name(struct field_parser *parser)
{
	const char *word = field_take_word(parser);

	return word ? field_put_name(parser, word) : -EINVAL;
}

const char *field_show_name(struct field_printer *printer)
{
	size_t length = name_check(printer->at, field_bytes_left(printer));

	if (!length)
		return BAD_NAME;
	if (printer->out)
		field_print_word(printer, "%s", name_text(printer->at).text);
	printer->at += length;
	return NULL;
}

int field_parse_string(struct field_parser *parser)
{
	const char *text = field_take_string(parser);
	size_t start = field_begin_string(parser);

	return !text || field_put_unescaped(parser, text) ? -EINVAL
							  : field_end_string(parser, start);
}

const char *field_show_string(struct field_printer *printer)
{
	const uint8_t *string = field_get_string(printer);

	if (!string)
		return CUT_SHORT;
	field_begin_word(printer);
	field_print_quoted(printer, string + 1, *string);
	return NULL;
}

int field_parse_hex(struct field_parser *parser)
{
	AUTO_FREE char *text = field_take_rest(parser);

	return text ? field_put_hex(parser, text) : -EINVAL;
}

int field_parse_base64(struct field_parser *parser)
{
	AUTO_FREE char *text = field_take_rest(parser);

	return text ? field_put_base64(parser, text) : -EINVAL;
}

static const char *show_rest(struct field_printer *printer,
			     void (*print)(struct field_printer *, const uint8_t *, size_t))
{
	if (!field_bytes_left(printer))
		return printer->kind->is_optional ? NULL : CUT_SHORT;
	field_begin_word(printer);
	print(printer, printer->at, field_bytes_left(printer));
	printer->at = printer->end;
	return NULL;
}

const char *field_show_hex(struct field_printer *printer)
{
	return show_rest(printer, field_print_hex);
}

const char *field_show_base64(struct field_printer *printer)
{
	return show_rest(printer, field_print_base64);
}
