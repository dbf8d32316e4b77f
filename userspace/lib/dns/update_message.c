#include "lib/dns/update_message.h"

#include "lib/dns/reader.h"
#include "lib/dns/wire.h"

static bool read_record(struct reader *reader, struct update_record *entry)
{
	const uint8_t *fixed = reader_start_record(reader, &entry->record);

	if (!fixed)
		return false;
	entry->class = wire_get_u16(fixed + 2);
	return reader_finish_record(reader, &entry->record);
}

/* Sections 3.2 and 3.4.1. */
static int check_form(struct update_record *entry, bool is_update, struct error *error)
{
	struct record *record = &entry->record;
	bool has_data =
		entry->class == DNS_CLASS_IN || (is_update && entry->class == DNS_CLASS_NONE);

	if (!has_data && entry->class != DNS_CLASS_ANY && entry->class != DNS_CLASS_NONE)
		return error_set(error, "its class is none of IN, ANY and NONE");
	if (record->ttl && !(is_update && entry->class == DNS_CLASS_IN))
		return error_set(error, "its TTL must be 0");
	if (!record->type || DNS_TYPE_IS_META(record->type) ||
	    (has_data && record->type == DNS_ANY))
		return error_set(error, "no record has that type");
	if (!has_data)
		return record->length ? error_set(error, "it must have no data") : 0;
	if (record->ttl > TTL_MAX)
		record->ttl = 0; /* RFC 2181, section 8 */
	return rdata_check(record->type, (uint8_t *)record->rdata, record->length, error);
}

static unsigned read_section(struct reader *reader, struct update_message *message, bool is_update,
			     struct error *error)
{
	const char *what = is_update ? "update" : "prerequisite";

	for (unsigned left = wire_get_u16(reader->wire + (is_update ? 8 : 6)); left; left--) {
		struct update_record entry;

		if (!read_record(reader, &entry)) {
			error_format(error, 0, "the %s section is malformed", what);
			return DNS_FORMERR;
		}
		if (!name_is_within(entry.record.owner, message->zone)) {
			error_format(error, 0, "%s is outside the zone",
				     name_text(entry.record.owner).text);
			return DNS_NOTZONE;
		}
		if (check_form(&entry, is_update, error)) {
			error_prepend(error, "the %s for %s %s", what,
				      name_text(entry.record.owner).text,
				      type_text(entry.record.type).text);
			return DNS_FORMERR;
		}
		vector_push(is_update ? &message->updates : &message->prerequisites, entry);
	}
	return DNS_NOERROR;
}

unsigned update_message_parse(struct update_message *message, const struct query *query,
			      const uint8_t *wire, size_t size, struct error *error)
{
	struct reader reader;
	unsigned rcode;

	*message = (struct update_message){ .storage = reader_start(&reader, wire, size) };
	name_copy(message->zone, query->name);
	if (query->type != DNS_SOA) {
		error_format(error, 0, "the update's zone section must have the type SOA");
		return DNS_FORMERR;
	}
	if (query->class != DNS_CLASS_IN) {
		error_format(error, 0, "only zones of class IN are served");
		return DNS_NOTAUTH;
	}
	reader.at += query->name_length + 4U;
	rcode = read_section(&reader, message, false, error);
	return rcode ? rcode : read_section(&reader, message, true, error);
}

void update_message_free(struct update_message *message)
{
	vector_free(&message->prerequisites);
	vector_free(&message->updates);
	free(message->storage);
}
