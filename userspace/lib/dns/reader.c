#include "lib/dns/reader.h"

#include "lib/dns/wire.h"

/* What precedes the names in a type's data. Servers compress more types than RFC 3597 allows. */
static const struct name_fields {
	uint16_t type;
	uint8_t bytes, strings, names;
} name_fields[] = {
	{ DNS_CNAME, 0, 0, 1 }, { DNS_SOA, 0, 0, 2 },    { DNS_NS, 0, 0, 1 },
	{ DNS_PTR, 0, 0, 1 },   { DNS_MX, 2, 0, 1 },     { DNS_SRV, 6, 0, 1 },
	{ DNS_DNAME, 0, 0, 1 }, { DNS_NAPTR, 4, 3, 1 },  { DNS_SVCB, 2, 0, 1 },
	{ DNS_HTTPS, 2, 0, 1 }, { DNS_RRSIG, 18, 0, 1 }, { DNS_NSEC, 0, 0, 1 },
	{ DNS_MD, 0, 0, 1 },    { DNS_MF, 0, 0, 1 },     { DNS_MB, 0, 0, 1 },
	{ DNS_MG, 0, 0, 1 },    { DNS_MR, 0, 0, 1 },     { DNS_MINFO, 0, 0, 2 },
	{ DNS_RP, 0, 0, 2 },    { DNS_AFSDB, 2, 0, 1 },  { DNS_RT, 2, 0, 1 },
	{ DNS_SIG, 18, 0, 1 },  { DNS_PX, 2, 0, 2 },     { DNS_NXT, 0, 0, 1 },
	{ DNS_KX, 2, 0, 1 },
};

static struct name_fields name_fields_of(uint16_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(name_fields); i++) {
		if (name_fields[i].type == type)
			return name_fields[i];
	}
	return (struct name_fields){ 0 };
}

bool reader_store(struct reader *reader, const uint8_t *bytes, size_t size)
{
	if (size > (size_t)(reader->out_end - reader->out))
		return false;
	memcpy(reader->out, bytes, size);
	reader->out += size;
	return true;
}

/* In these, `end` is where the message or the record's data ends. */
static bool store_bytes(struct reader *reader, size_t size, size_t end)
{
	reader->at += size;
	return reader->at <= end && reader_store(reader, reader->wire + reader->at - size, size);
}

/* Data that ends before a field is left for its users to judge. */
static bool store_rdata(struct reader *reader, uint16_t type, size_t end)
{
	struct name_fields fields = name_fields_of(type);
	uint8_t name[DNS_NAME_MAX];
	bool ok = reader->at == end || store_bytes(reader, fields.bytes, end);

	for (unsigned i = 0; ok && i < fields.strings && reader->at < end; i++)
		ok = store_bytes(reader, 1 + (size_t)reader->wire[reader->at], end);
	for (unsigned i = 0; ok && i < fields.names && reader->at < end; i++) {
		size_t length = name_expand(reader->wire, end, &reader->at, name);

		ok = length && reader_store(reader, name, length);
	}
	return ok && store_bytes(reader, end - reader->at, end);
}

static bool store_owner(struct reader *reader)
{
	uint8_t sent[DNS_NAME_MAX], name[DNS_NAME_MAX];
	size_t length = name_expand(reader->wire, reader->size, &reader->at, sent);

	if (!length || !name_read(sent, length, name))
		return false;
	if (reader->owner && name_equal(reader->owner, name))
		return true;
	reader->owner = reader->out;
	return reader_store(reader, name, length);
}

uint8_t *reader_start(struct reader *reader, const uint8_t *wire, size_t size)
{
	/* The records point into it, so it cannot grow. What they leave of it is never touched. */
	uint8_t *storage = must(malloc(READER_EXPANSION_MAX * size));

	*reader = (struct reader){ wire, size, DNS_HEADER_SIZE, storage,
				   .out_end = storage + READER_EXPANSION_MAX * size };
	return storage;
}

const uint8_t *reader_start_record(struct reader *reader, struct record *record)
{
	const uint8_t *fixed;

	if (!store_owner(reader) || reader->at + DNS_RECORD_FIXED_SIZE > reader->size)
		return NULL;
	fixed = reader->wire + reader->at;
	reader->at += DNS_RECORD_FIXED_SIZE;
	*record = (struct record){ .owner = reader->owner,
				   .rdata = reader->out,
				   .ttl = wire_get_u32(fixed + 4),
				   .type = wire_get_u16(fixed),
				   .length = wire_get_u16(fixed + 8) };
	return reader->at + record->length <= reader->size ? fixed : NULL;
}

bool reader_finish_record(struct reader *reader, struct record *record)
{
	if (!store_rdata(reader, record->type, reader->at + record->length) ||
	    reader->out - record->rdata > UINT16_MAX)
		return false;
	record->length = (uint16_t)(reader->out - record->rdata);
	return true;
}
