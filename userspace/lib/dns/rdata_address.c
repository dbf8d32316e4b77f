/* Fields that hold addresses, of the Internet and of other networks. */
#include <ctype.h>
#include <netdb.h>
#include <netinet/in.h>

#include "lib/dns/rdata_field.h"
#include "lib/dns/wire.h"

#define APL_NEGATED 0x80
#define AMT_DISCOVERY 0x80
#define X25_DIGITS_MIN 4

enum {
	ATMA_AESA,
	ATMA_E164
};
/* IPSECKEY and AMTRELAY number them alike, and so does APL its two families. */
enum {
	GATEWAY_NONE,
	GATEWAY_IPV4,
	GATEWAY_IPV6,
	GATEWAY_NAME
};

static int family_of(unsigned gateway_type)
{
	return gateway_type == GATEWAY_IPV4 ? AF_INET : AF_INET6;
}

static int take_address(struct field_parser *parser, int family)
{
	const char *word = field_take_word(parser);

	return word ? field_put_address(parser, family, word) : -EINVAL;
}

static const char *show_address(struct field_printer *printer, int family)
{
	const uint8_t *bytes = field_get_bytes(printer, family == AF_INET ? 4 : 16);

	if (!bytes)
		return CUT_SHORT;
	field_begin_word(printer);
	field_print_address(printer, family, bytes);
	return NULL;
}

static int parse_ip(struct field_parser *parser)
{
	return take_address(parser, parser->kind->size == 4 ? AF_INET : AF_INET6);
}

static const char *show_ip(struct field_printer *printer)
{
	return show_address(printer, printer->kind->size == 4 ? AF_INET : AF_INET6);
}

/* Hex numbers of `width` bytes each. */
static int parse_groups(struct field_parser *parser, size_t width, char separator)
{
	const char *word = field_take_word(parser), *at = word;
	size_t count = parser->kind->size / width;

	for (size_t i = 1; word && i <= count; i++) {
		size_t digits = strspn(at, HEX_DIGITS);

		if (!digits || digits > 2 * width || at[digits] != (i < count ? separator : 0))
			return error_set(
				parser->error,
				"\"%s\" is not %zu groups of %zu hex digits, joined by \"%c\"",
				word, count, 2 * width, separator);
		field_put_number(parser, (uint32_t)strtoul(at, NULL, 16), width);
		at += digits + 1;
	}
	return word ? 0 : -EINVAL;
}

static const char *show_groups(struct field_printer *printer, size_t width, char separator)
{
	const uint8_t *bytes = field_get_bytes(printer, printer->kind->size);

	if (!bytes)
		return CUT_SHORT;
	field_begin_word(printer);
	for (size_t at = 0; at < printer->kind->size; at += width) {
		if (at)
			field_print(printer, "%c", separator);
		field_print_hex(printer, bytes + at, width);
	}
	return NULL;
}

static int parse_eui(struct field_parser *parser)
{
	return parse_groups(parser, 1, '-');
}

static const char *show_eui(struct field_printer *printer)
{
	return show_groups(printer, 1, '-');
}

static int parse_ilnp64(struct field_parser *parser)
{
	return parse_groups(parser, 2, ':');
}

static const char *show_ilnp64(struct field_printer *printer)
{
	return show_groups(printer, 2, ':');
}

static bool are_digits(const uint8_t *at, const uint8_t *end)
{
	while (at < end && isdigit(*at))
		at++;
	return at == end;
}

static int parse_x25(struct field_parser *parser)
{
	if (field_has_words(parser) && strchr(parser->at->text, '\\'))
		return error_set(parser->error, "an X.121 address has no escapes");
	return field_parse_string(parser);
}

static const char *show_x25(struct field_printer *printer)
{
	const uint8_t *string = printer->at;

	if (field_show_string(printer))
		return CUT_SHORT;
	return *string >= X25_DIGITS_MIN && are_digits(string + 1, printer->at)
		       ? NULL
		       : "an X.121 address is four or more digits";
}

static char *without_dots(const char *text)
{
	char *copy = xstrdup(text), *to = copy;

	for (; *text; text++) {
		if (*text != '.')
			*to++ = *text;
	}
	*to = '\0';
	return copy;
}

static int parse_nsap(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	AUTO_FREE char *digits = NULL;

	if (!word)
		return -EINVAL;
	if (word[0] != '0' || tolower((unsigned char)word[1]) != 'x')
		return error_set(parser->error, "\"%s\" does not begin with 0x", word);
	digits = without_dots(word + 2);
	return field_put_hex(parser, digits);
}

static const char *show_nsap(struct field_printer *printer)
{
	size_t size = field_bytes_left(printer);

	field_print_word(printer, "0x");
	field_print_hex(printer, field_get_bytes(printer, size), size);
	return size ? NULL : CUT_SHORT;
}

static int parse_atma(struct field_parser *parser)
{
	const char *word = field_take_word(parser), *text;
	AUTO_FREE char *digits = NULL;

	if (!word)
		return -EINVAL;
	text = word + (*word == '+');
	if (*text == '.' || strstr(text, "..") || word[strlen(word) - 1] == '.')
		return error_set(parser->error, "\"%s\" has a dot that is not between digits",
				 word);
	digits = without_dots(text);
	field_put_number(parser, *word == '+' ? ATMA_E164 : ATMA_AESA, 1);
	if (*word != '+')
		return field_put_hex(parser, digits);
	vector_append(parser->rdata, digits, strlen(digits));
	return 0;
}

static const char *show_atma(struct field_printer *printer)
{
	size_t size = field_bytes_left(printer);
	const uint8_t *bytes = field_get_bytes(printer, size);

	if (size < 2)
		return CUT_SHORT;
	printer->needs_generic = *bytes > ATMA_E164;
	if (*bytes != ATMA_E164) {
		field_print_hex(printer, bytes + 1, size - 1);
		return NULL;
	}
	field_print(printer, "+%.*s", (int)size - 1, bytes + 1);
	return are_digits(bytes + 1, printer->end) ? NULL : "an E.164 address has only digits";
}

/* RFC 2874: only the bits after the prefix are stored, and the name supplies the others. */
static int parse_a6(struct field_parser *parser)
{
	byte_vector *rdata = parser->rdata;
	uint32_t prefix;

	if (field_take_number(parser, 128, &prefix))
		return -EINVAL;
	field_put_number(parser, prefix, 1);
	if (prefix < 128) {
		if (take_address(parser, AF_INET6))
			return -EINVAL;
		rdata->count -= prefix / 8;
		memmove(rdata->items + 1, rdata->items + 1 + prefix / 8, rdata->count - 1);
		rdata->items[1] &= 0xff >> prefix % 8;
	}
	return prefix ? field_parse_name(parser) : 0;
}

static const char *show_a6(struct field_printer *printer)
{
	const uint8_t *prefix = field_get_bytes(printer, 1), *suffix;
	uint8_t address[16] = { 0 };

	if (prefix && *prefix > 128)
		return "the prefix is longer than 128 bits";
	if (!prefix || !(suffix = field_get_bytes(printer, 16 - *prefix / 8)))
		return CUT_SHORT;
	field_print_word(printer, "%u", *prefix);
	if (*prefix < 128) {
		if (*suffix > 0xff >> *prefix % 8)
			return "the suffix has bits within the prefix";
		memcpy(address + *prefix / 8, suffix, 16 - *prefix / 8);
		field_begin_word(printer);
		field_print_address(printer, AF_INET6, address);
	}
	return *prefix ? field_show_name(printer) : NULL;
}

/* RFC 3123: an address is stored without its last bytes, if those are zero. */
static int parse_prefix(struct field_parser *parser, const char *word)
{
	AUTO_FREE char *copy = xstrdup(word + (*word == '!'));
	char *length = copy, *family_text = strsep(&length, ":"), *address = strsep(&length, "/");
	long family = signed_number(family_text, GATEWAY_IPV6);
	long bits = length && isdigit((unsigned char)*length) ? signed_number(length, 128) : -1;
	byte_vector *rdata = parser->rdata;
	size_t start;

	if (family < GATEWAY_IPV4 || bits < 0)
		return error_set(
			parser->error,
			"\"%s\" is not a prefix such as 1:192.0.2.0/24 or !2:2001:db8::/32", word);
	field_put_number(parser, (uint32_t)family, 2);
	field_put_number(parser, (uint32_t)bits, 1);
	start = field_begin_string(parser);
	if (field_put_address(parser, family_of((unsigned)family), address))
		return -EINVAL;
	while (rdata->count > start && !rdata->items[rdata->count - 1])
		rdata->count--;
	rdata->items[start - 1] =
		(uint8_t)(rdata->count - start) | (*word == '!' ? APL_NEGATED : 0);
	return 0;
}

static int parse_prefixes(struct field_parser *parser)
{
	while (field_has_words(parser)) {
		const char *word = field_take_word(parser);

		if (!word || parse_prefix(parser, word))
			return -EINVAL;
	}
	return 0;
}

static const char *show_prefix(struct field_printer *printer)
{
	const uint8_t *head = field_get_bytes(printer, 4), *bytes;
	size_t size = head ? head[3] & ~APL_NEGATED : 0, most;
	uint8_t address[16] = { 0 };
	unsigned family;

	if (!head || !(bytes = field_get_bytes(printer, size)))
		return CUT_SHORT;
	if (size && !bytes[size - 1])
		return "an address ends in a zero byte, which must be left out";
	family = wire_get_u16(head);
	if (family != GATEWAY_IPV4 && family != GATEWAY_IPV6) {
		printer->needs_generic = true;
		return NULL;
	}
	most = family == GATEWAY_IPV4 ? 4 : 16;
	if (size > most || head[2] > 8 * most)
		return "a prefix is too long for its family";
	memcpy(address, bytes, size);
	field_print_word(printer, "%s%u:", head[3] & APL_NEGATED ? "!" : "", family);
	field_print_address(printer, family_of(family), address);
	field_print(printer, "/%u", head[2]);
	return NULL;
}

static const char *show_prefixes(struct field_printer *printer)
{
	const char *fault = NULL;

	while (!fault && field_bytes_left(printer))
		fault = show_prefix(printer);
	return fault;
}

static long protocol_number(const char *word)
{
	long number = signed_number(word, UINT8_MAX);
	struct protoent entry, *found = NULL;
	char buffer[1024];

	if (number < 0)
		getprotobyname_r(word, &entry, buffer, sizeof(buffer), &found);
	return found && found->p_proto <= UINT8_MAX ? found->p_proto : number;
}

static long port_number(const char *word, long protocol)
{
	const char *over = protocol == IPPROTO_TCP ? "tcp" : protocol == IPPROTO_UDP ? "udp" : NULL;
	long number = signed_number(word, UINT16_MAX);
	AUTO_FREE char *name = xstrdup(word);
	struct servent entry, *found = NULL;
	char buffer[1024];

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (number < 0)
		getservbyname_r(name, over, &entry, buffer, sizeof(buffer), &found);
	return found ? ntohs((uint16_t)found->s_port) : number;
}

static int parse_services(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	long protocol, port;
	size_t start;

	if (!word)
		return -EINVAL;
	if ((protocol = protocol_number(word)) < 0)
		return error_set(parser->error,
				 "\"%s\" is not a protocol's number, or its name in /etc/protocols",
				 word);
	field_put_number(parser, (uint32_t)protocol, 1);
	for (start = parser->rdata->count; field_has_words(parser);) {
		if (!(word = field_take_word(parser)))
			return -EINVAL;
		if ((port = port_number(word, protocol)) < 0)
			return error_set(parser->error,
					 "\"%s\" is not a port, or its name in /etc/services",
					 word);
		field_put_bit(parser, start, (unsigned)port);
	}
	return 0;
}

static const char *show_services(struct field_printer *printer)
{
	const char *fault = field_show_number(printer);
	size_t size = field_bytes_left(printer);

	if (fault)
		return fault;
	if (size > BITMAP_MAX || (size && !printer->end[-1]))
		return "the bitmap of ports is too long, or ends in a zero byte";
	field_print_bits(printer, field_get_bytes(printer, size), size, 0, false);
	return NULL;
}

static int take_gateway(struct field_parser *parser, unsigned type)
{
	const char *word;

	if (type > GATEWAY_NAME)
		return error_set(parser->error, "the gateway's type is %u, not 0 to 3", type);
	if (type == GATEWAY_NAME)
		return field_parse_name(parser);
	if (type != GATEWAY_NONE)
		return take_address(parser, family_of(type));
	if ((word = field_take_word(parser)) && strcmp(word, ".") != 0)
		return error_set(parser->error, "a gateway of type 0 is \".\", not \"%s\"", word);
	return word ? 0 : -EINVAL;
}

static const char *show_gateway_of(struct field_printer *printer, unsigned type)
{
	if (type > GATEWAY_NAME)
		return "the gateway's type is not 0 to 3";
	if (type == GATEWAY_NAME)
		return field_show_name(printer);
	if (type != GATEWAY_NONE)
		return show_address(printer, family_of(type));
	field_print_word(printer, ".");
	return NULL;
}

static int parse_gateway(struct field_parser *parser)
{
	return take_gateway(parser, parser->rdata->items[1]);
}

static const char *show_gateway(struct field_printer *printer)
{
	return show_gateway_of(printer, printer->start[1]);
}

static int parse_relay(struct field_parser *parser)
{
	uint32_t discovery, type;

	if (field_take_number(parser, 1, &discovery) ||
	    field_take_number(parser, GATEWAY_NAME, &type))
		return -EINVAL;
	field_put_number(parser, type | (discovery ? AMT_DISCOVERY : 0), 1);
	return take_gateway(parser, type);
}

static const char *show_relay(struct field_printer *printer)
{
	const uint8_t *byte = field_get_bytes(printer, 1);
	unsigned type;

	if (!byte)
		return CUT_SHORT;
	if ((type = *byte & ~AMT_DISCOVERY) > GATEWAY_NAME)
		return field_show_opaque(printer);
	field_print_word(printer, "%d %u", !!(*byte & AMT_DISCOVERY), type);
	return show_gateway_of(printer, type);
}

const struct field_kind address_fields[RD_COUNT] = {
	[RD_IPV4] = { parse_ip, show_ip, .size = 4 },
	[RD_IPV6] = { parse_ip, show_ip, .size = 16 },
	[RD_EUI48] = { parse_eui, show_eui, .size = 6 },
	[RD_EUI64] = { parse_eui, show_eui, .size = 8 },
	[RD_ILNP64] = { parse_ilnp64, show_ilnp64, .size = 8 },
	[RD_X25] = { parse_x25, .show = show_x25 },
	[RD_NSAP] = { parse_nsap, .show = show_nsap },
	[RD_ATMA] = { parse_atma, .show = show_atma },
	[RD_A6] = { parse_a6, .show = show_a6 },
	[RD_PREFIXES] = { parse_prefixes, show_prefixes, .is_optional = true },
	[RD_SERVICES] = { parse_services, show_services, .size = 1 },
	[RD_GATEWAY] = { parse_gateway, .show = show_gateway },
	[RD_RELAY] = { parse_relay, .show = show_relay },
};
