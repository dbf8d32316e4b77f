/* The target and the parameters of SVCB and HTTPS (RFC 9460). */
#include <ctype.h>
#include <netinet/in.h>

#include "lib/base/text.h"
#include "lib/dns/rdata_field.h"
#include "lib/dns/wire.h"

#define PARAMETER_HEAD 4 /* its key, and its value's length */

enum {
	MANDATORY,
	ALPN,
	NO_DEFAULT_ALPN,
	PORT,
	IPV4HINT,
	ECH,
	IPV6HINT,
	DOHPATH
};

static const struct mnemonic keys[] = {
	{ "mandatory", MANDATORY },
	{ "alpn", ALPN },
	{ "no-default-alpn", NO_DEFAULT_ALPN },
	{ "port", PORT },
	{ "ipv4hint", IPV4HINT },
	{ "ech", ECH },
	{ "ipv6hint", IPV6HINT },
	{ "dohpath", DOHPATH },
	{ 0 },
};

/* Both keys and parameters begin with the key, in network order. */
static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, 2);
}

static int compare_parameters(const void *a, const void *b)
{
	return compare_keys(*(const uint8_t *const *)a, *(const uint8_t *const *)b);
}

static size_t parameter_size(const uint8_t *parameter)
{
	return PARAMETER_HEAD + (size_t)wire_get_u16(parameter + 2);
}

static int put_key(struct field_parser *parser, const char *text)
{
	long key = mnemonic_number(keys, text);

	if (!strncmp(text, "key", 3) && isdigit((unsigned char)text[3]) &&
	    (text[3] != '0' || !text[4]))
		key = signed_number(text + 3, UINT16_MAX);
	if (key < 0)
		return error_set(parser->error,
				 "\"%s\" is not a key such as alpn or port, or key0 to key65535",
				 text);
	field_put_number(parser, (uint32_t)key, 2);
	return 0;
}

static int put_list(struct field_parser *parser, int key, char *value)
{
	byte_vector *rdata = parser->rdata;
	size_t start = rdata->count;

	while (value) {
		const char *item = strsep(&value, ",");

		if (key == MANDATORY
			    ? put_key(parser, item)
			    : field_put_address(parser, key == IPV4HINT ? AF_INET : AF_INET6, item))
			return -EINVAL;
	}
	if (key == MANDATORY)
		qsort(rdata->items + start, (rdata->count - start) / 2, 2, compare_keys);
	return 0;
}

/* There are two levels of escapes: the zone file's, and then one for commas (appendix A.1). */
static int put_protocols(struct field_parser *parser, const char *value)
{
	size_t start = field_begin_string(parser);

	for (const char *at = value; *at;) {
		int byte = text_unescape(&at);

		if (byte == ',') {
			if (field_end_string(parser, start))
				return -EINVAL;
			start = field_begin_string(parser);
			continue;
		}
		if (byte == '\\')
			byte = *at ? text_unescape(&at) : -1;
		if (byte < 0)
			return error_set(parser->error, "\"%.200s\" has a bad \\ escape", value);
		vector_push(parser->rdata, (uint8_t)byte);
	}
	return field_end_string(parser, start);
}

/* `key` is -1 for keyN, whose value is always plain bytes. */
static int put_value(struct field_parser *parser, int key, const char *value)
{
	AUTO_FREE char *copy = NULL;
	uint64_t port;

	switch (key) {
	case MANDATORY:
	case IPV4HINT:
	case IPV6HINT:
		copy = xstrdup(value);
		return put_list(parser, key, copy);
	case ALPN:
		return put_protocols(parser, value);
	case PORT:
		if (text_to_number(value, UINT16_MAX, &port, parser->error))
			return -EINVAL;
		field_put_number(parser, (uint32_t)port, 2);
		return 0;
	case ECH:
		return field_put_base64(parser, value);
	default:
		return field_put_unescaped(parser, value);
	}
}

static int parse_parameter(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	AUTO_FREE char *name = word ? xstrdup(word) : NULL;
	byte_vector *rdata = parser->rdata;
	size_t start = rdata->count;
	char *equals;
	const char *value;
	int key;

	if (!name)
		return -EINVAL;
	equals = strchr(name, '=');
	value = equals ? equals + 1 : "";
	if (equals && !*value && field_has_words(parser) && parser->at->quoted &&
	    parser->at->joined)
		value = parser->at++->text;
	if (equals)
		*equals = '\0';
	key = mnemonic_number(keys, name);
	if (key >= 0 && strcmp(name, keys[key].name) != 0)
		return error_set(parser->error, "write the key \"%s\" in lower case", name);
	if (put_key(parser, name))
		return -EINVAL;
	field_put_number(parser, 0, 2);
	if (put_value(parser, key, value))
		return error_wrap(parser->error, "%s", name);
	if (rdata->count - start - PARAMETER_HEAD > UINT16_MAX)
		return error_set(parser->error, "%s is longer than %d bytes", name, UINT16_MAX);
	wire_set_u16(rdata->items + start + 2, (unsigned)(rdata->count - start - PARAMETER_HEAD));
	return 0;
}

static void sort_parameters(byte_vector *rdata, size_t start)
{
	size_t size = rdata->count - start;
	AUTO_FREE uint8_t *given = xmemdup(rdata->items + start, size);
	AUTO_VECTOR VECTOR(const uint8_t *) parameters = { 0 };

	for (size_t at = 0; at < size; at += parameter_size(given + at))
		vector_push(&parameters, given + at);
	vector_sort(&parameters, compare_parameters);
	rdata->count = start;
	vector_for_each (parameter, &parameters)
		vector_append(rdata, *parameter, parameter_size(*parameter));
}

static int parse_svcb(struct field_parser *parser)
{
	const char *target = field_take_string(parser);
	size_t start;

	if (!target || field_put_name(parser, target))
		return -EINVAL;
	for (start = parser->rdata->count; field_has_words(parser);) {
		if (parse_parameter(parser))
			return -EINVAL;
	}
	if (parser->rdata->count > start)
		sort_parameters(parser->rdata, start);
	return 0;
}

static bool is_percent_escape(const char *at)
{
	return at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
}

/* The variables of a URI template (RFC 6570), after a "{". Returns what follows "}", or NULL. */
static const char *skip_variables(const char *at, bool *has_dns)
{
	do {
		const char *name = at += *at && strchr("+#./;?&", *at);

		while (isalnum((unsigned char)*at) || *at == '_' || is_percent_escape(at))
			at++;
		if (at == name)
			return NULL;
		*has_dns |= at - name == 3 && !strncmp(name, "dns", 3);
		if (*at == ':' && at[1] >= '1' && at[1] <= '9' && strspn(at + 1, DIGITS) <= 4)
			at += 1 + strspn(at + 1, DIGITS);
		else
			at += *at == '*';
	} while (*at++ == ',');
	return at[-1] == '}' ? at : NULL;
}

/* RFC 9461, section 5. */
static bool is_doh_path(const uint8_t *value, size_t size)
{
	AUTO_FREE char *text = memcpy(xzalloc(size + 1), value, size);
	const char *at = text;
	bool has_dns = false;

	if (*text != '/' || !text_is_utf8(text, size))
		return false;
	while (at && at < text + size) {
		if (*at == '%' && !is_percent_escape(at))
			return false;
		at = *at == '{' ? skip_variables(at + 1, &has_dns) : at + 1;
	}
	return at && has_dns;
}

static void print_key(struct field_printer *printer, unsigned key)
{
	if (mnemonic_name(keys, key))
		field_print(printer, "%s", mnemonic_name(keys, key));
	else
		field_print(printer, "key%u", key);
}

static const char *show_mandatory(struct field_printer *printer, const uint8_t *value, size_t size)
{
	unsigned last = MANDATORY;

	if (!size || size % 2)
		return "mandatory is not a list of keys";
	for (size_t at = 0; at < size; at += 2) {
		if (wire_get_u16(value + at) <= last)
			return "mandatory lists itself, or a key twice or out of order";
		last = wire_get_u16(value + at);
		field_print(printer, at ? "," : "=");
		print_key(printer, last);
	}
	return NULL;
}

static const char *show_protocols(struct field_printer *printer, const uint8_t *value, size_t size)
{
	size_t at = 0;

	do {
		if (!size || !value[at] || value[at] >= size - at)
			return "alpn has a protocol that is empty or cut short";
		field_print(printer, at ? "," : "=");
		for (size_t i = at + 1; i <= at + value[at]; i++) {
			if (value[i] == ',' || value[i] == '\\')
				field_print(printer, "\\\\");
			field_print(printer,
				    isgraph(value[i]) && !strchr("\"();\\", value[i]) ? "%c"
										      : "\\%03u",
				    value[i]);
		}
		at += 1 + (size_t)value[at];
	} while (at < size);
	return NULL;
}

static const char *show_hints(struct field_printer *printer, int family, const uint8_t *value,
			      size_t size)
{
	size_t each = family == AF_INET ? 4 : 16;

	if (!size || size % each)
		return "a hint is not a list of addresses";
	for (size_t at = 0; at < size; at += each) {
		field_print(printer, at ? "," : "=");
		field_print_address(printer, family, value + at);
	}
	return NULL;
}

static const char *show_value(struct field_printer *printer, unsigned key, const uint8_t *value,
			      size_t size)
{
	switch (key) {
	case MANDATORY:
		return show_mandatory(printer, value, size);
	case ALPN:
		return show_protocols(printer, value, size);
	case NO_DEFAULT_ALPN:
		return size ? "no-default-alpn takes no value" : NULL;
	case PORT:
		if (size != 2)
			return "the port is not of two bytes";
		field_print(printer, "=%u", wire_get_u16(value));
		return NULL;
	case IPV4HINT:
	case IPV6HINT:
		return show_hints(printer, key == IPV4HINT ? AF_INET : AF_INET6, value, size);
	default:
		if (key == DOHPATH && !is_doh_path(value, size))
			return "dohpath is not a template such as /dns-query{?dns}";
		if (size) {
			field_print(printer, "=");
			(key == ECH ? field_print_base64 : field_print_quoted)(printer, value,
									       size);
		}
		return NULL;
	}
}

static const char *show_svcb(struct field_printer *printer)
{
	const char *fault = field_show_name(printer);
	const uint8_t *wanted = NULL, *wanted_end = NULL; /* the mandatory keys still to come */
	int last = -1;

	while (!fault && field_bytes_left(printer)) {
		const uint8_t *head = field_get_bytes(printer, PARAMETER_HEAD), *value;
		uint16_t key;

		if (!head || !(value = field_get_bytes(printer, wire_get_u16(head + 2))))
			return CUT_SHORT;
		if ((key = wire_get_u16(head)) <= last)
			return "a key is given twice, or out of order";
		if (key == NO_DEFAULT_ALPN && last != ALPN)
			return "no-default-alpn needs alpn";
		if (key == MANDATORY) {
			wanted = value;
			wanted_end = printer->at;
		} else if (wanted != wanted_end && wire_get_u16(wanted) == key) {
			wanted += 2;
		}
		field_begin_word(printer);
		print_key(printer, key);
		fault = show_value(printer, key, value, wire_get_u16(head + 2));
		last = key;
	}
	return fault || wanted == wanted_end ? fault : "mandatory lists a key that is not given";
}

const struct field_kind svcb_fields[RD_COUNT] = { [RD_SVCB] = { parse_svcb, .show = show_svcb } };
