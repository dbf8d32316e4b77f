#include "lib/dns/query.h"

#include "headers/frame.h"
#include "lib/dns/wire.h"

struct cursor {
	const uint8_t *start, *at, *end;
};

struct query query_make(const uint8_t *name, uint16_t type, uint16_t flags)
{
	struct query query = { .flags = flags,
			       .type = type,
			       .class = DNS_CLASS_IN,
			       .name_length = (uint8_t)name_length(name) };

	name_copy(query.name, name);
	name_copy(query.name_as_sent, name);
	return query;
}

static bool is_update(const struct query *query)
{
	return (query->flags & DNS_OPCODE_MASK) == DNS_OPCODE_UPDATE;
}

static size_t left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static bool read_question(struct query *query, struct cursor *cursor)
{
	size_t length = name_read(cursor->at, left(cursor), query->name);

	if (!length || left(cursor) < length + 4)
		return false;
	query->name_length = (uint8_t)length;
	memcpy(query->name_as_sent, cursor->at, length);
	query->type = wire_get_u16(cursor->at + length);
	query->class = wire_get_u16(cursor->at + length + 2);
	cursor->at += length + 4;
	return true;
}

static bool skip_name(struct cursor *cursor)
{
	while (left(cursor)) {
		uint8_t label = *cursor->at;
		size_t size = label > DNS_LABEL_MAX ? 2 : 1 + (size_t)label;

		if (size > left(cursor))
			return false;
		cursor->at += size;
		if (!label || label > DNS_LABEL_MAX)
			return true;
	}
	return false;
}

bool options_read(const uint8_t *options, size_t size, struct subnet_option *subnet)
{
	size_t at = 0;

	for (size_t length; at + 4 <= size; at += 4 + length) {
		length = wire_get_u16(options + at + 2);
		if (wire_get_u16(options + at) == EDNS_OPTION_SUBNET && length > SUBNET_SCOPE_AT &&
		    length <= sizeof(subnet->data) && at + 4 + length <= size) {
			subnet->length = (uint8_t)length;
			memcpy(subnet->data, options + at + 4, length);
		}
	}
	return at == size;
}

/* `fixed` is the record after its owner: type, class, TTL, length, data. */
static int read_opt(struct query *query, const uint8_t *fixed)
{
	uint16_t size = wire_get_u16(fixed + 2);

	query->has_edns = true;
	query->dnssec_ok = wire_get_u16(fixed + 6) & EDNS_FLAG_DO;
	if (size > DNS_PLAIN_UDP_MAX)
		query->udp_size = size < MESSAGE_MAX ? size : MESSAGE_MAX;
	if (fixed[5])
		return DNS_BADVERS;
	return options_read(fixed + DNS_RECORD_FIXED_SIZE, wire_get_u16(fixed + 8), &query->subnet)
		       ? DNS_NOERROR
		       : DNS_FORMERR;
}

/* Reads on after a fault, as even an error reply needs to know about EDNS (RFC 6891, section 7). */
static int read_records(struct query *query, struct cursor *cursor, unsigned before_additional,
			unsigned additional)
{
	int rcode = DNS_NOERROR;

	for (unsigned i = 0; i < before_additional + additional; i++) {
		const uint8_t *owner = cursor->at;

		if (!skip_name(cursor) || left(cursor) < DNS_RECORD_FIXED_SIZE ||
		    left(cursor) - DNS_RECORD_FIXED_SIZE < wire_get_u16(cursor->at + 8))
			return DNS_FORMERR;
		if (wire_get_u16(cursor->at) == DNS_OPT) {
			bool misplaced = query->has_edns || *owner || i < before_additional;
			int verdict = read_opt(query, cursor->at);

			if (misplaced || !rcode)
				rcode = misplaced ? DNS_FORMERR : verdict;
		} else if (wire_get_u16(cursor->at) == DNS_TSIG) {
			if (additional && i + 1 == before_additional + additional)
				query->tsig_at = (uint16_t)(owner - cursor->start);
			else
				rcode = DNS_FORMERR;
		} else if (query->type != DNS_IXFR && !is_update(query)) {
			rcode = DNS_FORMERR;
		}
		cursor->at += DNS_RECORD_FIXED_SIZE + wire_get_u16(cursor->at + 8);
	}
	return left(cursor) ? DNS_FORMERR : rcode;
}

static int check_question(const struct query *query)
{
	if (query->type == DNS_OPT)
		return DNS_FORMERR;
	if (query->class != DNS_CLASS_IN || query->type == DNS_AXFR || query->type == DNS_IXFR)
		return DNS_REFUSED;
	return DNS_TYPE_IS_META(query->type) ? DNS_NOTIMP : DNS_NOERROR;
}

int query_parse(struct query *query, const uint8_t *wire, size_t size)
{
	struct cursor cursor = { .start = wire, .end = wire + size };
	unsigned questions;
	int rcode = DNS_FORMERR;

	/* Replying to a reply could start a loop between two servers. */
	if (size < DNS_HEADER_SIZE || (wire_get_u16(wire + 2) & DNS_FLAG_QR))
		return QUERY_IGNORE;
	memset(query, 0, offsetof(struct query, name));
	query->id = wire_get_u16(wire);
	query->flags = wire_get_u16(wire + 2);
	query->udp_size = DNS_PLAIN_UDP_MAX;

	cursor.at = wire + DNS_HEADER_SIZE;
	questions = wire_get_u16(wire + 4);
	if (!questions || (questions == 1 && read_question(query, &cursor)))
		rcode = read_records(query, &cursor,
				     wire_get_u16(wire + 6) + wire_get_u16(wire + 8),
				     wire_get_u16(wire + 10));

	if ((query->flags & DNS_OPCODE_MASK) && !is_update(query))
		return DNS_NOTIMP;
	if (rcode)
		return rcode;
	if (!questions)
		return DNS_FORMERR;
	return is_update(query) ? QUERY_UPDATE : check_question(query);
}
