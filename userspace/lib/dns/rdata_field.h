/*
 * What the kinds of field share. Each has two functions. One turns words into bytes, and knows
 * only the syntax. The other checks bytes, and prints them if text is wanted. All data passes
 * through the second, so a rule holds alike for text, for the \# form and for a message.
 */
#pragma once

#include <stdio.h>

#include "lib/dns/name.h"
#include "lib/dns/rrtype.h"
#include "lib/dns/tokens.h"

#define STRING_MAX 255
#define BITMAP_MAX 8192 /* a bit for each type, or port */
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define CUT_SHORT "it ends too soon"
#define BAD_NAME "a name is cut short, too long or compressed"

struct field_parser {
	uint16_t type;
	const struct field_kind *kind;
	const struct token *at, *end;
	const uint8_t *origin;
	byte_vector *rdata;
	struct error *error;
	bool lacks_words; /* the caller then words the error */
};

struct field_printer {
	uint16_t type;
	const struct field_kind *kind;
	const uint8_t *start, *at, *end;
	FILE *out;        /* NULL: only check */
	uint8_t *lowered; /* `start` again, if RD_HOST names are to be put in lower case */
	unsigned bits;    /* of bitmaps, printed so far */
	bool has_word;
	bool needs_generic; /* the data is sound, but only the \# form can say it */
};

/* A list of them ends with no name. */
struct mnemonic {
	const char *name;
	uint16_t number;
};

struct field_kind {
	int (*parse)(struct field_parser *parser);
	/* Returns what is wrong, or NULL. */
	const char *(*show)(struct field_printer *printer);
	uint8_t size;
	bool is_optional;
	const struct mnemonic *mnemonics;
};

/* Each is indexed by enum rdata_field, and has only its own file's kinds. */
extern const struct field_kind common_fields[RD_COUNT], address_fields[RD_COUNT],
	security_fields[RD_COUNT], loc_fields[RD_COUNT], naptr_fields[RD_COUNT],
	svcb_fields[RD_COUNT];

static inline bool field_has_words(const struct field_parser *parser)
{
	return parser->at < parser->end;
}

/* These take the next word, and return NULL on an error. Only a string may have quotes. */
const char *field_take_word(struct field_parser *parser);
const char *field_take_string(struct field_parser *parser);
/* Joins all that are left, which may be none. The caller frees it. */
char *field_take_rest(struct field_parser *parser);
MUST_CHECK int field_take_number(struct field_parser *parser, uint32_t max, uint32_t *number);

/* Returns -1 if it is none from 0 to `max`. BIND allows a sign in the fields that use this. */
long signed_number(const char *text, long max);
/* In any letter case. Returns -1 if there is none. */
int mnemonic_number(const struct mnemonic *mnemonics, const char *name);
/* Returns NULL if there is none. */
const char *mnemonic_name(const struct mnemonic *mnemonics, uint32_t number);

/* These append to the data. */
void field_put_number(struct field_parser *parser, uint32_t number, size_t size);
MUST_CHECK int field_put_address(struct field_parser *parser, int family, const char *text);
MUST_CHECK int field_put_name(struct field_parser *parser, const char *text);
MUST_CHECK int field_put_unescaped(struct field_parser *parser, const char *text);
MUST_CHECK int field_put_hex(struct field_parser *parser, const char *text);
MUST_CHECK int field_put_base64(struct field_parser *parser, const char *text);
/* Sets a bit in the bitmap that begins at `start` and ends the data, which grows to hold it. */
void field_put_bit(struct field_parser *parser, size_t start, unsigned bit);

/* Text too long for one string goes on in the next, as SPF and DKIM expect. */
void strings_append(byte_vector *rdata, const void *text, size_t length);

/* Makes room for a length of one byte. field_end_string() is given what this returns. */
size_t field_begin_string(struct field_parser *parser);
MUST_CHECK int field_end_string(struct field_parser *parser, size_t start);

static inline size_t field_bytes_left(const struct field_printer *printer)
{
	return (size_t)(printer->end - printer->at);
}

/* These return NULL if the data ends too soon. A string begins with its length. */
const uint8_t *field_get_bytes(struct field_printer *printer, size_t size);
const uint8_t *field_get_string(struct field_printer *printer);

/* Begins a word. The others add to it. */
void field_print_word(struct field_printer *printer, const char *format, ...) PRINTF_LIKE(2);
void field_print(struct field_printer *printer, const char *format, ...) PRINTF_LIKE(2);
void field_print_address(struct field_printer *printer, int family, const uint8_t *bytes);
void field_print_hex(struct field_printer *printer, const uint8_t *bytes, size_t size);
void field_print_base64(struct field_printer *printer, const uint8_t *bytes, size_t size);
void field_print_quoted(struct field_printer *printer, const uint8_t *bytes, size_t size);
void field_begin_word(struct field_printer *printer);

/* Prints a word for each bit that is set, the first of which stands for `base`. */
void field_print_bits(struct field_printer *printer, const uint8_t *bitmap, size_t size,
		      unsigned base, bool as_types);

/* The kinds that others are made of. A number has its kind's size and mnemonics. */
MUST_CHECK int field_parse_number(struct field_parser *parser);
MUST_CHECK int field_parse_name(struct field_parser *parser);
MUST_CHECK int field_parse_string(struct field_parser *parser);
MUST_CHECK int field_parse_hex(struct field_parser *parser);
MUST_CHECK int field_parse_base64(struct field_parser *parser);
const char *field_show_number(struct field_printer *printer);
const char *field_show_mnemonic(struct field_printer *printer);
const char *field_show_opaque(struct field_printer *printer);
const char *field_show_name(struct field_printer *printer);
const char *field_show_string(struct field_printer *printer);
/* These two take the rest, which may be empty only if the kind is optional. */
const char *field_show_hex(struct field_printer *printer);
const char *field_show_base64(struct field_printer *printer);
