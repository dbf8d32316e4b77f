#include "lib/dns/response.h"

#include "lib/dns/reader.h"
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
		    reader_store(reader, options + at, length))
			response->errors_size += length;
	}
}

static bool read_record(struct reader *reader, struct response *response, enum section section)
{
	struct record record;
	const uint8_t *fixed = reader_start_record(reader, &record);

	if (!fixed)
		return false;
	if (record.type == DNS_OPT && section == SECTION_ADDITIONAL && !response->has_edns)
		read_opt(reader, response, fixed);
	if (record.type == DNS_OPT || wire_get_u16(fixed + 2) != DNS_CLASS_IN) {
		reader->at += record.length;
		return true;
	}
	if (!reader_finish_record(reader, &record))
		return false;
	if (record.ttl > TTL_MAX)
		record.ttl = 0; /* RFC 2181, section 8 */
	vector_push(&response->sections[section], record);
	return true;
}

static bool read_sections(struct reader *reader, struct response *response)
{
	uint8_t name[DNS_NAME_MAX];

	for (unsigned left = wire_get_u16(reader->wire + 4); left; left--) {
		if (!name_expand(reader->wire, reader->size, &reader->at, name) ||
		    (reader->at += 4) > reader->size)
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
	struct reader reader;

	*response = (struct response){ .subnet_scope = -1 };
	if (size < DNS_HEADER_SIZE)
		return -EBADMSG;
	response->flags = wire_get_u16(wire + 2);
	response->rcode = response->flags & DNS_RCODE_MASK;
	response->storage = reader_start(&reader, wire, size);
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
