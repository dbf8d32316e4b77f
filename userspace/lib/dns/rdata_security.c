/* The fields of keys, digests and signatures, and of DNSSEC's proofs of absence. */
#include <ctype.h>
#include <openssl/sha.h>
#include <time.h>

#include "lib/base/text.h"
#include "lib/dns/rdata_field.h"
#include "lib/dns/wire.h"

#define KEY_FLAGS_NO_KEY 0xc000
#define ALGORITHM_PRIVATE_DNS 253
#define ZONEMD_DIGEST_MIN 12
#define NSEC3_SHA1 1
#define NSEC3_HASH_MAX 39 /* what a label holds in base32 */
#define WINDOW_SIZE 32
#define NXT_TYPE_MAX 127
#define DATE_FORMAT "%Y%m%d%H%M%S"
#define DATE_LENGTH 14

static const char base32_digits[] = DIGITS "abcdefghijklmnopqrstuv";

/* clang-format off */
static const struct mnemonic algorithms[] = {
	{ "RSASHA256", 8 }, { "RSAMD5", 1 }, { "DH", 2 }, { "DSA", 3 }, { "RSASHA1", 5 },
	{ "NSEC3DSA", 6 }, { "NSEC3RSASHA1", 7 }, { "RSASHA512", 10 }, { "ECCGOST", 12 },
	{ "ECDSAP256SHA256", 13 }, { "ECDSA256", 13 }, { "ECDSAP384SHA384", 14 }, { "ECDSA384", 14 },
	{ "ED25519", 15 }, { "ED448", 16 }, { "INDIRECT", 252 }, { "PRIVATEDNS", 253 },
	{ "PRIVATEOID", 254 }, { 0 },
};
static const struct mnemonic cert_types[] = {
	{ "PKIX", 1 }, { "SPKI", 2 }, { "PGP", 3 }, { "IPKIX", 4 }, { "ISPKI", 5 }, { "IPGP", 6 },
	{ "ACPKIX", 7 }, { "IACPKIX", 8 }, { "URI", 253 }, { "OID", 254 }, { 0 },
};
static const struct mnemonic key_protocols[] = {
	{ "DNSSEC", 3 }, { "NONE", 0 }, { "TLS", 1 }, { "EMAIL", 2 }, { "IPSEC", 4 }, { "ALL", 255 },
	{ 0 },
};
static const struct mnemonic digest_types[] = {
	{ "SHA-256", 2 }, { "SHA256", 2 }, { "SHA-1", 1 }, { "SHA1", 1 }, { "GOST", 3 },
	{ "SHA-384", 4 }, { "SHA384", 4 }, { 0 },
};
static const struct mnemonic hash_types[] = { { "SHA-1", NSEC3_SHA1 }, { 0 } };
/* RFC 2535, section 7.1, and KSK. */
static const struct mnemonic key_flags[] = {
	{ "NOCONF", 0x4000 }, { "NOAUTH", 0x8000 }, { "NOKEY", KEY_FLAGS_NO_KEY },
	{ "FLAG2", 0x2000 }, { "EXTEND", 0x1000 }, { "FLAG4", 0x800 }, { "FLAG5", 0x400 },
	{ "USER", 0 }, { "ZONE", 0x100 }, { "HOST", 0x200 }, { "NTYP3", 0x300 }, { "FLAG8", 0x80 },
	{ "FLAG9", 0x40 }, { "FLAG10", 0x20 }, { "FLAG11", 0x10 }, { "SIG0", 0 }, { "SIG1", 1 },
	{ "SIG2", 2 }, { "SIG3", 3 }, { "SIG4", 4 }, { "SIG5", 5 }, { "SIG6", 6 }, { "SIG7", 7 },
	{ "SIG8", 8 }, { "SIG9", 9 }, { "SIG10", 10 }, { "SIG11", 11 }, { "SIG12", 12 },
	{ "SIG13", 13 }, { "SIG14", 14 }, { "SIG15", 15 }, { "KSK", 1 }, { 0 },
};
/* clang-format on */

/* A number in decimal or else in hex, or names joined by "|". Returns -1 if it is none. */
static long key_flags_number(const char *word)
{
	AUTO_FREE char *copy = xstrdup(word);
	char *rest = copy;
	long flags = 0;

	if (isdigit((unsigned char)*word)) {
		flags = strtol(word, &rest, word[strspn(word, DIGITS)] ? 16 : 10);
		return *rest || flags > UINT16_MAX ? -1 : flags;
	}
	while (rest && flags >= 0)
		flags |= mnemonic_number(key_flags, strsep(&rest, "|"));
	return flags;
}

static int parse_key_flags(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	long flags;

	if (!word)
		return -EINVAL;
	if ((flags = key_flags_number(word)) < 0)
		return error_set(
			parser->error,
			"\"%s\" is not a number from 0 to 65535, or flags such as ZONE|KSK", word);
	field_put_number(parser, (uint32_t)flags, 2);
	return 0;
}

static const char *show_key(struct field_printer *printer)
{
	unsigned flags = wire_get_u16(printer->start);

	if (printer->type == DNS_RKEY && flags)
		return "the flags must be 0";
	if (printer->type == DNS_KEY && (flags & KEY_FLAGS_NO_KEY) == KEY_FLAGS_NO_KEY)
		return field_bytes_left(printer) ? "its flags say that it has no key" : NULL;
	if (!field_bytes_left(printer))
		return "it has no key";
	if (printer->at[-1] == ALGORITHM_PRIVATE_DNS &&
	    !name_check(printer->at, field_bytes_left(printer)))
		return "a key of algorithm 253 must begin with a name";
	return field_show_base64(printer);
}

/* The byte before a digest is its type. `sizes` has five, with 0 where any size will do. */
static const char *show_digest(struct field_printer *printer, const uint8_t *sizes)
{
	uint8_t type = printer->at[-1];

	if (type < 5 && sizes[type] && sizes[type] != field_bytes_left(printer))
		return "the digest has the wrong length for its type";
	return field_show_hex(printer);
}

static const char *show_ds_digest(struct field_printer *printer)
{
	return show_digest(printer, (const uint8_t[5]){ [1] = SHA_DIGEST_LENGTH,
							[2] = SHA256_DIGEST_LENGTH,
							[4] = SHA384_DIGEST_LENGTH });
}

static const char *show_sshfp_digest(struct field_printer *printer)
{
	return show_digest(
		printer, (const uint8_t[5]){ [1] = SHA_DIGEST_LENGTH, [2] = SHA256_DIGEST_LENGTH });
}

static const char *show_zonemd_digest(struct field_printer *printer)
{
	if (field_bytes_left(printer) < ZONEMD_DIGEST_MIN)
		return "the digest is shorter than 12 bytes";
	return show_digest(
		printer,
		(const uint8_t[5]){ [1] = SHA384_DIGEST_LENGTH, [2] = SHA512_DIGEST_LENGTH });
}

static int digits_at(const char *text, size_t start, size_t count)
{
	int number = 0;

	for (size_t i = start; i < start + count; i++)
		number = 10 * number + text[i] - '0';
	return number;
}

/* Dates wrap around every 136 years (RFC 4034, section 3.1.5). */
static bool read_date(const char *text, uint32_t *seconds)
{
	struct tm given, kept;

	if (strlen(text) != DATE_LENGTH || strspn(text, DIGITS) != DATE_LENGTH)
		return false;
	/* The seconds are added last, since there may be a leap second. */
	kept = given = (struct tm){ .tm_year = digits_at(text, 0, 4) - 1900,
				    .tm_mon = digits_at(text, 4, 2) - 1,
				    .tm_mday = digits_at(text, 6, 2),
				    .tm_hour = digits_at(text, 8, 2),
				    .tm_min = digits_at(text, 10, 2) };
	*seconds = (uint32_t)(timegm(&kept) + digits_at(text, 12, 2));
	return kept.tm_mon == given.tm_mon && kept.tm_mday == given.tm_mday &&
	       kept.tm_min == given.tm_min && digits_at(text, 12, 2) <= 60;
}

/* Only RRSIG may have seconds in place of a date. */
static int parse_date(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	uint64_t number;
	uint32_t seconds;

	if (!word)
		return -EINVAL;
	if (parser->type == DNS_RRSIG && strlen(word) <= strlen("4294967295") &&
	    !text_to_number(word, UINT32_MAX, &number, parser->error))
		seconds = (uint32_t)number;
	else if (!read_date(word, &seconds))
		return error_set(parser->error, "\"%s\" is not a time as YYYYMMDDHHMMSS", word);
	field_put_number(parser, seconds, 4);
	return 0;
}

static const char *show_date(struct field_printer *printer)
{
	const uint8_t *bytes = field_get_bytes(printer, 4);
	char text[DATE_LENGTH + 1];
	struct tm date;

	if (!bytes)
		return CUT_SHORT;
	strftime(text, sizeof(text), DATE_FORMAT,
		 gmtime_r(&(time_t){ wire_get_u32(bytes) }, &date));
	field_print_word(printer, "%s", text);
	return NULL;
}

static const char *show_signer(struct field_printer *printer)
{
	const uint8_t *signer = printer->at;

	if (field_show_name(printer))
		return BAD_NAME;
	if (printer->type == DNS_RRSIG && printer->start[3] < name_label_count(signer))
		return "the signer has more labels than the name that it signs";
	return NULL;
}

static int parse_salt(struct field_parser *parser)
{
	const char *word = field_take_word(parser);
	size_t start = field_begin_string(parser);

	if (!word || (strcmp(word, "-") != 0 && field_put_hex(parser, word)))
		return -EINVAL;
	return field_end_string(parser, start);
}

static const char *show_salt(struct field_printer *printer)
{
	const uint8_t *salt = field_get_string(printer);

	if (!salt)
		return CUT_SHORT;
	field_print_word(printer, "%s", *salt ? "" : "-");
	field_print_hex(printer, salt + 1, *salt);
	return NULL;
}

/* In the extended hex alphabet of RFC 4648, with no padding. */
static int parse_next_hash(struct field_parser *parser)
{
	const char *word = field_take_word(parser), *at = word, *digit;
	size_t start = field_begin_string(parser);
	unsigned value = 0, bits = 0;

	if (!word)
		return -EINVAL;
	for (; *at && (digit = strchr(base32_digits, tolower((unsigned char)*at))); at++) {
		value = value << 5 | (unsigned)(digit - base32_digits);
		if ((bits += 5) < 8)
			continue;
		bits -= 8;
		field_put_number(parser, value >> bits, 1);
		value &= (1U << bits) - 1;
	}
	if (*at || value || bits >= 5)
		return error_set(parser->error, "\"%.200s\" is not base32hex", word);
	return field_end_string(parser, start);
}

static const char *show_next_hash(struct field_printer *printer)
{
	const uint8_t *hash = field_get_string(printer);

	if (!hash)
		return CUT_SHORT;
	if (printer->start[0] == NSEC3_SHA1 ? *hash != SHA_DIGEST_LENGTH
					    : !*hash || *hash > NSEC3_HASH_MAX)
		return "the next hash has the wrong length for its type";
	field_begin_word(printer);
	for (unsigned bit = 0; bit < 8U * *hash; bit += 5) {
		const uint8_t *at = hash + 1 + bit / 8;
		unsigned pair = at + 1 < printer->at ? wire_get_u16(at) : (unsigned)*at << 8;

		field_print(printer, "%c", base32_digits[pair >> (11 - bit % 8) & 31]);
	}
	return NULL;
}

/* RFC 4034, section 4.1.2: each window of 256 types that has any, up to its last one. */
static int parse_types(struct field_parser *parser)
{
	uint8_t bitmap[BITMAP_MAX] = { 0 };
	size_t last_window = 0;

	while (field_has_words(parser)) {
		const char *word = field_take_word(parser);
		int type;

		if (!word)
			return -EINVAL;
		if ((type = type_number(word)) < 0)
			return error_set(parser->error, "\"%s\" is not a record type", word);
		bitmap[type / 8] |= 0x80 >> type % 8;
		if ((size_t)type >> 8 > last_window)
			last_window = (size_t)type >> 8;
	}
	for (size_t window = 0; window <= last_window; window++) {
		const uint8_t *bits = bitmap + WINDOW_SIZE * window;
		size_t size = WINDOW_SIZE;

		while (size && !bits[size - 1])
			size--;
		if (!size)
			continue;
		field_put_number(parser, (uint32_t)(window << 8 | size), 2);
		vector_append(parser->rdata, bits, size);
	}
	return 0;
}

static const char *show_types(struct field_printer *printer)
{
	int last_window = -1;

	while (field_bytes_left(printer)) {
		int window = *printer->at++;
		const uint8_t *bits = field_get_string(printer);

		if (!bits)
			return CUT_SHORT;
		if (window <= last_window || *bits > WINDOW_SIZE || !bits[*bits])
			return "the bitmap of types is malformed";
		field_print_bits(printer, bits + 1, *bits, (unsigned)window << 8, true);
		last_window = window;
	}
	return last_window < 0 && printer->type == DNS_NSEC ? "it lists no type" : NULL;
}

static int parse_nxt_types(struct field_parser *parser)
{
	for (size_t start = parser->rdata->count; field_has_words(parser);) {
		const char *word = field_take_word(parser);
		long type;

		if (!word)
			return -EINVAL;
		if ((type = type_number(word)) < 0)
			type = signed_number(word, NXT_TYPE_MAX);
		if (type < 1 || type > NXT_TYPE_MAX)
			return error_set(parser->error, "\"%s\" is not a record type from 1 to %d",
					 word, NXT_TYPE_MAX);
		field_put_bit(parser, start, (unsigned)type);
	}
	return 0;
}

static const char *show_nxt_types(struct field_printer *printer)
{
	size_t size = field_bytes_left(printer);
	const uint8_t *bits = field_get_bytes(printer, size);

	if (size && (size > NXT_TYPE_MAX / 8 + 1 || *bits & 0x80 || !bits[size - 1]))
		return "the bitmap of types is malformed";
	field_print_bits(printer, bits, size, 0, true);
	return NULL;
}

/* RFC 8005: the tag's length, the algorithm and the key's length come first. */
static int parse_hip(struct field_parser *parser)
{
	byte_vector *rdata = parser->rdata;
	const char *tag, *key;
	uint32_t algorithm;
	size_t tag_size;

	if (field_take_number(parser, UINT8_MAX, &algorithm) || !(tag = field_take_word(parser)) ||
	    !(key = field_take_word(parser)))
		return -EINVAL;
	if ((tag_size = strlen(tag) / 2) > UINT8_MAX)
		return error_set(parser->error, "the HIT is longer than %d bytes", UINT8_MAX);
	field_put_number(parser, (uint32_t)tag_size << 24 | algorithm << 16, 4);
	if (field_put_hex(parser, tag) || field_put_base64(parser, key))
		return -EINVAL;
	wire_set_u16(rdata->items + 2, (unsigned)(rdata->count - 4 - tag_size));
	while (field_has_words(parser)) {
		if (field_parse_name(parser))
			return -EINVAL;
	}
	return 0;
}

static const char *show_hip(struct field_printer *printer)
{
	const uint8_t *head = field_get_bytes(printer, 4), *tag, *key;
	const char *fault = NULL;

	if (!head || !(tag = field_get_bytes(printer, head[0])) ||
	    !(key = field_get_bytes(printer, wire_get_u16(head + 2))))
		return CUT_SHORT;
	if (tag == key || key == printer->at)
		return "the HIT or the key is empty";
	field_print_word(printer, "%u ", head[1]);
	field_print_hex(printer, tag, head[0]);
	field_begin_word(printer);
	field_print_base64(printer, key, wire_get_u16(head + 2));
	while (!fault && field_bytes_left(printer))
		fault = field_show_name(printer);
	return fault;
}

const struct field_kind security_fields[RD_COUNT] = {
	[RD_ALGORITHM] = { field_parse_number, field_show_number, .size = 1,
			   .mnemonics = algorithms },
	[RD_CERT_TYPE] = { field_parse_number, field_show_mnemonic, .size = 2,
			   .mnemonics = cert_types },
	[RD_KEY_FLAGS] = { parse_key_flags, field_show_number, .size = 2 },
	[RD_KEY_PROTOCOL] = { field_parse_number, field_show_number, .size = 1,
			      .mnemonics = key_protocols },
	[RD_KEY] = { field_parse_base64, show_key, .is_optional = true },
	[RD_DIGEST_TYPE] = { field_parse_number, field_show_number, .size = 1,
			     .mnemonics = digest_types },
	[RD_DS_DIGEST] = { field_parse_hex, .show = show_ds_digest },
	[RD_SSHFP_DIGEST] = { field_parse_hex, show_sshfp_digest, .is_optional = true },
	[RD_ZONEMD_DIGEST] = { field_parse_hex, .show = show_zonemd_digest },
	[RD_DATE] = { parse_date, .show = show_date },
	[RD_SIGNER] = { field_parse_name, .show = show_signer },
	[RD_HASH_TYPE] = { field_parse_number, field_show_number, .size = 1,
			   .mnemonics = hash_types },
	[RD_SALT] = { parse_salt, .show = show_salt },
	[RD_NEXT_HASH] = { parse_next_hash, .show = show_next_hash },
	[RD_TYPES] = { parse_types, show_types, .is_optional = true },
	[RD_NXT_TYPES] = { parse_nxt_types, show_nxt_types, .is_optional = true },
	[RD_HIP] = { parse_hip, .show = show_hip },
};
