#include "lib/dns/rdata.h"

#include <arpa/inet.h>

#include "lib/base/text.h"
#include "lib/dns/rdata_field.h"

static const struct field_kind *kind_of(enum rdata_field field)
{
	static const struct field_kind *const tables[] = { common_fields,   address_fields,
							   security_fields, loc_fields,
							   naptr_fields,    svcb_fields };
	const struct field_kind *const *table = tables;

	while (!(*table)[field].parse)
		table++;
	return &(*table)[field];
}

static struct field_printer printer_for(uint16_t type, const uint8_t *rdata, size_t length)
{
	const uint8_t *start = length ? rdata : NAME_ROOT; /* so that it is never NULL */

	return (struct field_printer){ type, .start = start, .at = start, .end = start + length };
}

/* Returns what is wrong, or NULL. */
static const char *show_fields(struct field_printer *printer)
{
	for (const uint8_t *field = rrtype_of(printer->type)->fields; *field; field++) {
		const char *fault;

		printer->kind = kind_of(*field);
		if ((fault = printer->kind->show(printer)))
			return fault;
	}
	return field_bytes_left(printer) ? "it goes on after its last field" : NULL;
}

static int check_length(size_t length, struct error *error)
{
	if (length > RDATA_MAX)
		return error_set(error, "the data is longer than %d bytes", RDATA_MAX);
	return 0;
}

int rdata_check(uint16_t type, uint8_t *rdata, size_t length, struct error *error)
{
	struct field_printer printer = printer_for(type, rdata, length);
	const char *fault;

	if (type == DNS_MD || type == DNS_MF)
		return error_set(error, "%s is obsolete; use MX", type_text(type).text);
	if (check_length(length, error))
		return -EINVAL;
	printer.lowered = rdata;
	fault = show_fields(&printer);
	return fault ? error_set(error, "bad %s data: %s", type_text(type).text, fault) : 0;
}

static int parse_fields(struct field_parser *parser)
{
	const struct rrtype *rrtype = rrtype_of(parser->type);
	size_t count = (size_t)(parser->end - parser->at), needed = 0;
	int err = 0;

	/* A missing word is a better clue than the next one's being of the wrong kind. */
	for (const uint8_t *field = rrtype->fields; *field; field++)
		needed += !kind_of(*field)->is_optional;
	parser->lacks_words = count < needed;
	for (const uint8_t *field = rrtype->fields; *field && !err && count >= needed; field++) {
		parser->kind = kind_of(*field);
		err = parser->kind->parse(parser);
	}
	if (parser->lacks_words || (!err && field_has_words(parser)))
		return error_set(parser->error, "%s data must be %s, not %zu word%s",
				 type_text(parser->type).text, rrtype->form, count,
				 count == 1 ? "" : "s");
	return err;
}

/* As in BIND, a TXT's \# with no length after it is only the string "#". */
static bool is_generic(uint16_t type, const struct token *tokens, size_t count)
{
	struct error ignored;
	uint64_t length;

	if (!count || tokens[0].quoted || strcmp(tokens[0].text, "\\#") != 0)
		return false;
	return type != DNS_TXT || (count > 1 && !tokens[1].quoted &&
				   !text_to_number(tokens[1].text, UINT32_MAX, &length, &ignored));
}

/* RFC 3597, section 5. */
static int parse_generic(struct field_parser *parser)
{
	uint32_t length;

	if (++parser->at == parser->end)
		return error_set(parser->error, "\\# must be followed by a length and hex digits");
	if (field_take_number(parser, UINT16_MAX, &length) || field_parse_hex(parser))
		return -EINVAL;
	if (parser->rdata->count != length)
		return error_set(parser->error, "\\# has %zu bytes, but its length says %u",
				 parser->rdata->count, length);
	return 0;
}

int rdata_parse(uint16_t type, const struct token *tokens, size_t count, const uint8_t *origin,
		byte_vector *rdata, struct error *error)
{
	struct field_parser parser = { .type = type,
				       .at = tokens,
				       .end = count ? tokens + count : tokens,
				       .origin = origin,
				       .rdata = rdata,
				       .error = error };

	rdata->count = 0;
	vector_reserve(rdata, 1);
	if (is_generic(type, tokens, count) ? parse_generic(&parser) : parse_fields(&parser))
		return -EINVAL;
	return rdata_check(type, rdata->items, rdata->count, error);
}

/* Fails if there is more than one entry, or a comment that would swallow a part of it. */
static int split_target(const char *text, struct tokens *tokens, struct error *error)
{
	const char *rest = text;
	bool quoted = false;
	unsigned line = 0;

	for (const char *at = text; *at; at += 1 + (at[0] == '\\' && at[1])) {
		quoted ^= *at == '"';
		if (!quoted && (*at == ';' || *at == '\n'))
			return error_set(error,
					 "\"%s\" is not one record's data, since it has a ; or a "
					 "line break outside quotes",
					 text);
	}
	return tokens_read(tokens, &rest, &line, error);
}

static bool all_quoted(const struct tokens *tokens)
{
	vector_for_each (token, &tokens->list) {
		if (!token->quoted)
			return false;
	}
	return tokens->list.count;
}

int rdata_parse_target(uint16_t type, const char *target, size_t length, byte_vector *rdata,
		       struct error *error)
{
	AUTO_FREE char *text = text_trimmed(target);
	struct tokens tokens = { 0 };
	struct in_addr address;
	int err = strlen(target) == length ? split_target(text, &tokens, error)
					   : error_set(error, "it has a NUL character");

	if (type == DNS_TXT && (err || *text != '"' || !all_quoted(&tokens))) {
		rdata->count = 0;
		strings_append(rdata, target, length);
		err = check_length(rdata->count, error);
	} else if (!err && rdata_names(type).count && inet_pton(AF_INET, text, &address) == 1) {
		err = error_set(error, "%s is an address, but %s data must be %s", text,
				type_text(type).text, rrtype_of(type)->form);
	} else if (!err) {
		err = rdata_parse(type, tokens.list.items, tokens.list.count, NULL, rdata, error);
	}
	tokens_free(&tokens);
	return err;
}

char *rdata_text(uint16_t type, const uint8_t *rdata, size_t length)
{
	struct field_printer printer = printer_for(type, rdata, length);
	char *text = NULL;
	size_t size;

	printer.out = must(open_memstream(&text, &size));
	if (show_fields(&printer) || printer.needs_generic || !length) {
		rewind(printer.out);
		fprintf(printer.out, "\\# %zu%s", length, length ? " " : "");
		field_print_hex(&printer, rdata, length);
	}
	fputc('\0', printer.out); /* what was printed before the rewind may be longer */
	fclose(printer.out);
	return must(text);
}

char *record_text(const struct record *record)
{
	AUTO_FREE char *data = rdata_text(record->type, record->rdata, record->length);

	return xformat("%s %u IN %s %s", name_text(record->owner).text, record->ttl,
		       type_text(record->type).text, data);
}

const char *rcode_text(unsigned rcode)
{
	static const char *const names[] = { "NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN",
					     "NOTIMPL", "REFUSED", "YXDOMAIN", "YXRRSET",
					     "NXRRSET", "NOTAUTH", "NOTZONE" };

	return rcode < ARRAY_SIZE(names) ? names[rcode] : "unknown";
}
