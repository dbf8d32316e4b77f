#include "lib/dns/response.h"

#include "lib/dns/wire.h"

bool response_matches(const uint8_t *wire, size_t size, const struct query *query)
{
	const uint8_t *question = wire + DNS_HEADER_SIZE;
	uint8_t name[DNS_NAME_MAX];
	size_t length = query->name_length;

	if (size < DNS_HEADER_SIZE + length + 4 ||
	    (wire_get_u16(wire + 2) & (DNS_FLAG_QR | DNS_OPCODE_MASK)) !=
		    (DNS_FLAG_QR | (query->flags & DNS_OPCODE_MASK)) ||
	    wire_get_u16(wire + 4) != 1)
		return false;
	return name_read(question, length, name) == length && !memcmp(name, query->name, length) &&
	       wire_get_u16(question + length) == query->type &&
	       wire_get_u16(question + length + 2) == query->class;
}

struct reader {
	const uint8_t *wire;
	size_t size, at;
	uint8_t *out, *out_end;
	const uint8_t *owner; /* the last record's */
};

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

static bool store(struct reader *reader, const uint8_t *bytes, size_t size)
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
	return reader->at <= end && store(reader, reader->wire + reader->at - size, size);
}

static size_t expand_name(struct reader *reader, size_t end, uint8_t name[DNS_NAME_MAX])
{
	return name_expand(reader->wire, end, &reader->at, name);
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
		size_t length = expand_name(reader, end, name);

		ok = length && store(reader, name, length);
	}
	return ok && store_bytes(reader, end - reader->at, end);
}

static bool store_owner(struct reader *reader)
{
	uint8_t sent[DNS_NAME_MAX], name[DNS_NAME_MAX];
	size_t length = expand_name(reader, reader->size, sent);

	if (!length || !name_read(sent, length, name))
		return false;
	if (reader->owner && name_equal(reader->owner, name))
		return true;
	reader->owner = reader->out;
	return store(reader, name, length);
}

/* `fixed` is the record after its owner. */
static void read_opt(struct reader *reader, struct response *response, const uint8_t *fixed)
{
	const uint8_t *options = fixed + DNS_RECORD_FIXED_SIZE;
	size_t size = wire_get_u16(fixed + 8);
	struct subnet_option subnet = { 0 };

	response->has_edns = true;
	response->rcode |= fixed[4] << 4;
	if (!options_read(options, size, &subnet))
		return;
	if (subnet.length)
		response->subnet_scope = subnet.data[SUBNET_SCOPE_AT];
	response->errors = reader->out;
	for (size_t at = 0, length; at < size; at += length) {
		length = 4 + (size_t)wire_get_u16(options + at + 2);
		if (wire_get_u16(options + at) == EDNS_OPTION_ERROR && length >= 6 &&
		    response->errors_size + length <= UINT8_MAX &&
		    store(reader, options + at, length))
			response->errors_size += length;
	}
}

static bool read_record(struct reader *reader, struct response *response, enum section section)
{
	const uint8_t *fixed;
	struct record record;
	size_t end;

	if (!store_owner(reader) || reader->at + DNS_RECORD_FIXED_SIZE > reader->size)
		return false;
	fixed = reader->wire + reader->at;
	reader->at += DNS_RECORD_FIXED_SIZE;
	end = reader->at + wire_get_u16(fixed + 8);
	if (end > reader->size)
		return false;
	record = (struct record){ .owner = reader->owner,
				  .rdata = reader->out,
				  .ttl = wire_get_u32(fixed + 4),
				  .type = wire_get_u16(fixed) };
	if (record.type == DNS_OPT && section == SECTION_ADDITIONAL && !response->has_edns)
		read_opt(reader, response, fixed);
	if (record.type == DNS_OPT || wire_get_u16(fixed + 2) != DNS_CLASS_IN) {
		reader->at = end;
		return true;
	}
	if (!store_rdata(reader, record.type, end) || reader->out - record.rdata > UINT16_MAX)
		return false;
	record.length = (uint16_t)(reader->out - record.rdata);
	if (record.ttl > TTL_MAX)
		record.ttl = 0; /* RFC 2181, section 8 */
	vector_push(&response->sections[section], record);
	return true;
}

static bool read_sections(struct reader *reader, struct response *response)
{
	uint8_t name[DNS_NAME_MAX];

	for (unsigned left = wire_get_u16(reader->wire + 4); left; left--) {
		if (!expand_name(reader, reader->size, name) || (reader->at += 4) > reader->size)
			return false;
	}
	for (size_t section = 0; section < SECTION_COUNT; section++) {
		for (unsigned left = wire_get_u16(reader->wire + 6 + 2 * section); left; left--) {
			if (!read_record(reader, response, section))
				return response->flags & DNS_FLAG_TC;
		}
	}
	return true;
}

int response_parse(struct response *response, const uint8_t *wire, size_t size)
{
	struct reader reader = { .wire = wire, .size = size, .at = DNS_HEADER_SIZE };

	*response = (struct response){ .subnet_scope = -1 };
	if (size < DNS_HEADER_SIZE)
		return -EBADMSG;
	response->flags = wire_get_u16(wire + 2);
	response->rcode = response->flags & DNS_RCODE_MASK;
	/* The records point into it, so it cannot grow. What they leave of it is never touched. */
	response->storage = reader.out = must(malloc(RESPONSE_EXPANSION_MAX * size));
	reader.out_end = reader.out + RESPONSE_EXPANSION_MAX * size;
	if (read_sections(&reader, response))
		return 0;
	response_free(response);
	return -EBADMSG;
}

/* Records of one set share their owner. */
static bool repeats_owner(const record_vector *records, const struct record *record)
{
	return record > records->items && name_equal(record[-1].owner, record->owner);
}

size_t response_packed_size(const struct response *response)
{
	size_t size = response->errors_size;

	for (enum section section = 0; section < SECTION_COUNT; section++) {
		const record_vector *records = &response->sections[section];

		vector_for_each (record, records)
			size += sizeof(*record) + record->length +
				(repeats_owner(records, record) ? 0 : name_length(record->owner));
	}
	return size;
}

void response_pack(struct response *copy, const struct response *response, void *memory)
{
	struct record *next = memory;
	uint8_t *bytes = memory;

	*copy = *response;
	copy->storage = NULL;
	for (enum section section = 0; section < SECTION_COUNT; section++)
		bytes += response->sections[section].count * sizeof(*next);
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		const record_vector *records = &response->sections[section];

		copy->sections[section].items = next;
		vector_for_each (record, records) {
			size_t length =
				repeats_owner(records, record) ? 0 : name_length(record->owner);

			*next = *record;
			next->owner =
				length ? memcpy(bytes, record->owner, length) : next[-1].owner;
			next->rdata = memcpy(bytes + length, record->rdata, record->length);
			bytes += length + record->length;
			next++;
		}
	}
	if (response->errors_size)
		copy->errors = memcpy(bytes, response->errors, response->errors_size);
}

struct response *response_copy(const struct response *response)
{
	struct response *copy = xzalloc(sizeof(*copy) + response_packed_size(response));

	response_pack(copy, response, copy + 1);
	return copy;
}

bool response_is_negative(const struct response *response, uint16_t type)
{
	vector_for_each (record, &response->sections[SECTION_ANSWER]) {
		if (record->type == type || type == DNS_ANY)
			return response->rcode != DNS_NOERROR;
	}
	return true;
}

void response_free(struct response *response)
{
	for (enum section section = 0; section < SECTION_COUNT; section++)
		vector_free(&response->sections[section]);
	free(response->storage);
	response->storage = NULL;
}
