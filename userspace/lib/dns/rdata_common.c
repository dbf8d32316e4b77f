/* Fields that are numbers, names, strings and plain bytes. */
#include <ctype.h>

#include "lib/dns/rdata_field.h"
#include "lib/dns/ttl.h"
#include "lib/dns/wire.h"

static int parse_seconds(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	uint32_t seconds;

	if (!word || soa_time_parse(word, &seconds, parser->error))
		return -EINVAL;
	field_put_number(parser, seconds, 4);
	return 0;
}

static int parse_type(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	long type;

	if (!word)
		return -EINVAL;
	if ((type = type_number(word)) < 0 && (type = signed_number(word, UINT16_MAX)) < 0)
		return error_set(parser->error, "\"%s\" is not a record type", word);
	field_put_number(parser, (uint32_t)type, 2);
	return 0;
}

static const char *show_type(struct field_printer *printer)
{
	const uint8_t *type = field_get_bytes(printer, 2);

	if (!type)
		return CUT_SHORT;
	field_print_word(printer, "%s", type_text(wire_get_u16(type)).text);
	return NULL;
}

/* With no origin it must be a host name, unless an escape shows that more is meant. */
static int parse_host(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	uint8_t name[DNS_NAME_MAX];

	if (!word ||
	    name_parse(word, !parser->origin && strchr(word, '\\') ? NAME_ROOT : parser->origin,
		       name, parser->error))
		return -EINVAL;
	vector_append(parser->rdata, name, name_length(name));
	return 0;
}

/* Escapes all that a host name cannot have, so that it is read back with no origin too. */
static void print_host(struct field_printer *printer, const uint8_t *name)
{
	struct name_text plain = name_text(name);

	field_begin_word(printer);
	for (const char *at = plain.text; *at; at++) {
		if (*at == '\\')
			fputc_unlocked(*at++, printer->out);
		else if (!isalnum((unsigned char)*at) && !strchr("-_./", *at) &&
			 !(at == plain.text && name_is_wildcard(name)))
			fputc_unlocked('\\', printer->out);
		fputc_unlocked(*at, printer->out);
	}
}

static const char *show_host(struct field_printer *printer)
{
	size_t length = name_check(printer->at, field_bytes_left(printer));

	if (!length)
		return BAD_NAME;
	if (printer->lowered)
		name_read(printer->at, length, printer->lowered + (printer->at - printer->start));
	if (printer->out)
		print_host(printer, printer->at);
	printer->at += length;
	return NULL;
}

static int parse_optional_string(struct field_parser *parser)
{
	return field_has_words(parser) ? field_parse_string(parser) : 0;
}

static const char *show_optional_string(struct field_printer *printer)
{
	return field_bytes_left(printer) ? field_show_string(printer) : NULL;
}

static int parse_strings(struct field_parser *parser)
{
	while (field_has_words(parser)) {
		if (field_parse_string(parser))
			return -EINVAL;
	}
	return 0;
}

static int parse_txt_strings(struct field_parser *parser)
{
	while (field_has_words(parser)) {
		AUTO_VECTOR byte_vector text = { 0 };

		if (field_put_unescaped(
			    &(struct field_parser){ .rdata = &text, .error = parser->error },
			    field_take_string(parser)))
			return -EINVAL;
		strings_append(parser->rdata, text.items, text.count);
	}
	return 0;
}

static const char *show_strings(struct field_printer *printer)
{
	const char *fault;

	do
		fault = field_show_string(printer);
	while (!fault && field_bytes_left(printer));
	return fault;
}

static int parse_opaque(struct field_parser *parser)
{
	return error_set(parser->error, "write %s data as \\# LENGTH HEX",
			 type_text(parser->type).text);
}

static int parse_caa_tag(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	size_t start = field_begin_string(parser);

	if (!word)
		return -EINVAL;
	vector_append(parser->rdata, word, strlen(word));
	return field_end_string(parser, start);
}

static const char *show_caa_tag(struct field_printer *printer)
{
	const uint8_t *tag = field_get_string(printer);

	if (!tag)
		return CUT_SHORT;
	if (!label_is_host_name(tag) || memchr(tag + 1, '-', *tag))
		return "the tag must be letters and digits";
	field_print_word(printer, "%.*s", *tag, tag + 1);
	return NULL;
}

static int parse_long_string(struct field_parser *parser)
{
	const char *text = field_take_string(parser);

	return text ? field_put_unescaped(parser, text) : -EINVAL;
}

static const char *show_long_string(struct field_printer *printer)
{
	field_begin_word(printer);
	field_print_quoted(printer, printer->at, field_bytes_left(printer));
	printer->at = printer->end;
	return NULL;
}

static int parse_uri(struct field_parser *parser)
{
	if (field_has_words(parser) && !parser->at->quoted)
		return error_set(parser->error, "the target \"%.200s\" must be in quotes",
				 parser->at->text);
	return parse_long_string(parser);
}

static int parse_doa_data(struct field_parser *parser)
{
	if (field_has_words(parser) && !strcmp(parser->at->text, "-"))
		return field_take_word(parser) ? 0 : -EINVAL;
	return field_parse_base64(parser);
}

static const char *show_doa_data(struct field_printer *printer)
{
	if (field_bytes_left(printer))
		return field_show_base64(printer);
	field_print_word(printer, "-");
	return NULL;
}

static const struct mnemonic dsync_schemes[] = { { "NOTIFY", 1 }, { 0 } };

const struct field_kind common_fields[RD_COUNT] = {
	[RD_U8] = { field_parse_number, field_show_number, .size = 1 },
	[RD_U16] = { field_parse_number, field_show_number, .size = 2 },
	[RD_U32] = { field_parse_number, field_show_number, .size = 4 },
	[RD_SECONDS] = { parse_seconds, field_show_number, .size = 4 },
	[RD_TYPE] = { parse_type, .show = show_type },
	[RD_HOST] = { parse_host, .show = show_host },
	[RD_NAME] = { field_parse_name, .show = field_show_name },
	[RD_STRING] = { field_parse_string, .show = field_show_string },
	[RD_OPTIONAL_STRING] = { parse_optional_string, show_optional_string, .is_optional = true },
	[RD_STRINGS] = { parse_strings, .show = show_strings },
	[RD_TXT_STRINGS] = { parse_txt_strings, .show = show_strings },
	[RD_HEX] = { field_parse_hex, .show = field_show_hex },
	[RD_BASE64] = { field_parse_base64, .show = field_show_base64 },
	[RD_OPTIONAL_BASE64] = { field_parse_base64, field_show_base64, .is_optional = true },
	[RD_OPAQUE] = { parse_opaque, .show = field_show_opaque },
	[RD_CAA_TAG] = { parse_caa_tag, .show = show_caa_tag },
	[RD_CAA_VALUE] = { parse_long_string, .show = show_long_string },
	[RD_URI] = { parse_uri, .show = show_long_string },
	[RD_DOA_DATA] = { parse_doa_data, .show = show_doa_data },
	[RD_DSYNC_SCHEME] = { field_parse_number, field_show_mnemonic, .size = 1,
			      .mnemonics = dsync_schemes },
};
