#include "resolver/relay.h"

void relay_start(struct relay *relay, const struct query *query, const struct answer *answer,
		 bool is_from_peer, struct query *question)
{
	relay->authoritative = answer->authoritative;
	relay->is_from_peer = is_from_peer;
	/* Only a server of the same names may deny one that could be ours. */
	relay->takes_no_denial = answer->incomplete && !is_from_peer;
	if (answer->incomplete && answer->source == FROM_PEER)
		relay->denying_zone =
			xmemdup(answer->incomplete->name, answer->incomplete->name_length);
	for (unsigned i = 0; i < answer->step_count; i++) {
		struct record record = step_record(&answer->steps[i]);

		record.owner = xmemdup(record.owner, name_length(record.owner));
		record.rdata = xmemdup(record.rdata, record.length);
		vector_push(&relay->aliases, record);
	}

	*question = (struct query){
		.flags = query->flags & (DNS_FLAG_RD | DNS_FLAG_AD | DNS_FLAG_CD),
		.type = query->type,
		.class = DNS_CLASS_IN,
		.name_length = (uint8_t)name_length(answer->foreign),
		.has_edns = true,
		.dnssec_ok = query->dnssec_ok,
	};
	name_copy(question->name, answer->foreign);
	name_copy(question->name_as_sent, answer->foreign);
}

void relay_free(struct relay *relay)
{
	vector_for_each (record, &relay->aliases) {
		free((void *)record->owner);
		free((void *)record->rdata);
	}
	vector_free(&relay->aliases);
	free(relay->denying_zone);
}

static bool takes_denial(const struct relay *relay, const struct response *response)
{
	if (!relay->denying_zone)
		return !relay->takes_no_denial;
	vector_for_each (record, &response->sections[SECTION_AUTHORITY]) {
		if (record->type == DNS_SOA && name_equal(record->owner, relay->denying_zone))
			return true;
	}
	return false;
}

bool relay_accepts(const struct relay *relay, const struct response *response)
{
	if (response->rcode == DNS_REFUSED || response->rcode == DNS_NOTIMP)
		return !relay->aliases.count && !relay->denying_zone && !relay->takes_no_denial;
	if (!response->sections[SECTION_ANSWER].count && !takes_denial(relay, response))
		return false;
	return response->rcode == DNS_NOERROR || response->rcode == DNS_NXDOMAIN ||
	       response->rcode == DNS_YXDOMAIN;
}

static bool write_records(struct writer *writer, enum section section, const struct record *records,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!writer_add(writer, section, &records[i]))
			return false;
	}
	return true;
}

static bool write_section(struct writer *writer, enum section section,
			  const struct response *response)
{
	return write_records(writer, section, response->sections[section].items,
			     response->sections[section].count);
}

unsigned relay_write(const struct relay *relay, struct writer *writer,
		     const struct response *response)
{
	const struct query *query = writer->query;
	unsigned flags = (relay->authoritative ? DNS_FLAG_AA : 0) | (response->flags & DNS_FLAG_TC);
	struct writer_position before;

	if (relay->is_from_peer && !relay->aliases.count)
		flags |= response->flags & DNS_FLAG_AA;
	/* Nobody has validated our own aliases (RFC 6840, section 5.8). */
	if (!relay->aliases.count && (query->dnssec_ok || (query->flags & DNS_FLAG_AD)))
		flags |= response->flags & DNS_FLAG_AD;
	if (!write_records(writer, SECTION_ANSWER, relay->aliases.items, relay->aliases.count) ||
	    !write_section(writer, SECTION_ANSWER, response) ||
	    !write_section(writer, SECTION_AUTHORITY, response))
		return flags | DNS_FLAG_TC;

	before = writer->at;
	if (!write_section(writer, SECTION_ADDITIONAL, response))
		writer->at = before;
	return flags;
}
