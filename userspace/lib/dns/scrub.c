#include "lib/dns/scrub.h"

#include "lib/dns/wire.h"

#define TARGET_COMPARISONS_MAX 65536

/* The names that the question leads to, in lower case. The last is where it ends. */
struct chain {
	uint8_t names[RESPONSE_ALIASES_MAX + 1][DNS_NAME_MAX];
	size_t count;
};

/* Returns its length, or 0. */
static size_t read_name_at(const struct record *record, size_t offset, uint8_t name[DNS_NAME_MAX])
{
	return offset < record->length
		       ? name_read(record->rdata + offset, record->length - offset, name)
		       : 0;
}

/* The place of the chain's first name that has `relation` to `name`; or else its length. */
static size_t chain_find(const struct chain *chain,
			 bool (*relation)(const uint8_t *, const uint8_t *), const uint8_t *name)
{
	size_t at = 0;

	while (at < chain->count && !relation(chain->names[at], name))
		at++;
	return at;
}

static bool chain_has(const struct chain *chain, bool (*relation)(const uint8_t *, const uint8_t *),
		      const uint8_t *name)
{
	return chain_find(chain, relation, name) < chain->count;
}

static const uint8_t *end_of(const struct chain *chain)
{
	return chain->names[chain->count - 1];
}

static bool follow_cname(struct chain *chain, const record_vector *answers)
{
	uint8_t *next = chain->names[chain->count];

	vector_for_each (record, answers) {
		if (record->type == DNS_CNAME && name_equal(record->owner, end_of(chain)))
			return read_name_at(record, 0, next) == record->length && record->length &&
			       !chain_has(chain, name_equal, next) && ++chain->count;
	}
	return false;
}

/* A signature is kept or dropped with what it covers. */
static uint16_t type_covered(const struct record *record, uint16_t asked)
{
	return record->type == DNS_RRSIG && asked != DNS_RRSIG && record->length >= 2
		       ? wire_get_u16(record->rdata)
		       : record->type;
}

static bool is_well_formed(const struct record *record)
{
	if (record->type == DNS_A || record->type == DNS_AAAA)
		return record->length == (record->type == DNS_A ? 4 : 16);
	if (record->type == DNS_CNAME || record->type == DNS_DNAME)
		return record->length &&
		       name_check(record->rdata, record->length) == record->length;
	return record->type != DNS_SOA || record->length >= 2 + SOA_NUMBERS_SIZE;
}

/* CoreDNS may give a name several, and a client that took another would find no address. */
static bool is_other_cname(const struct chain *chain, const struct record *record)
{
	size_t next = chain_find(chain, name_equal, record->owner) + 1;
	uint8_t target[DNS_NAME_MAX];

	return record->type == DNS_CNAME && next < chain->count &&
	       read_name_at(record, 0, target) && !name_equal(target, chain->names[next]);
}

/* Two places for each name of the chain: for its DNAME, and for its own records. */
static size_t place_in_answer(const struct chain *chain, const struct query *query,
			      const struct record *record)
{
	uint16_t type = type_covered(record, query->type);

	if ((type == query->type || query->type == DNS_ANY) &&
	    name_equal(record->owner, end_of(chain)))
		return 2 * chain->count - 1;
	if (type == DNS_DNAME)
		return 2 * chain_find(chain, name_is_within, record->owner);
	if (type == DNS_CNAME && !is_other_cname(chain, record))
		return 2 * chain_find(chain, name_equal, record->owner) + 1;
	return 2 * chain->count;
}

/* glibc reads the section once, and skips an address that comes before its alias. */
static void scrub_answers(record_vector *records, const struct chain *chain,
			  const struct query *query)
{
	AUTO_FREE uint8_t *places = xzalloc(records->count + 1);
	record_vector ordered = { 0 };

	for (size_t i = 0; i < records->count; i++)
		places[i] = is_well_formed(&records->items[i])
				    ? (uint8_t)place_in_answer(chain, query, &records->items[i])
				    : UINT8_MAX;
	for (size_t place = 0; place < 2 * chain->count; place++) {
		for (size_t i = 0; i < records->count; i++) {
			if (places[i] == place)
				vector_push(&ordered, records->items[i]);
		}
	}
	vector_free(records);
	*records = ordered;
}

static bool is_relevant_authority(const struct chain *chain, const struct query *query,
				  const struct record *record)
{
	uint16_t type = type_covered(record, 0);

	if (type == DNS_SOA || type == DNS_NS || type == DNS_DS)
		return chain_has(chain, name_is_within, record->owner);
	return query->dnssec_ok && (type == DNS_NSEC || type == DNS_NSEC3);
}

static bool has_target(const struct record *record, const uint8_t *host)
{
	bool is_binding = record->type == DNS_SVCB || record->type == DNS_HTTPS;
	uint8_t target[DNS_NAME_MAX];

	if (!is_binding && record->type != DNS_NS && record->type != DNS_MX &&
	    record->type != DNS_SRV)
		return false;
	return read_name_at(record, is_binding ? 2 : rdata_names(record->type).offset, target) &&
	       name_equal(is_binding && !*target ? record->owner : target, host);
}

/* `*budget` bounds the work for a reply of thousands of records. */
static bool is_relevant_additional(const struct response *response, const struct record *record,
				   size_t *budget)
{
	uint16_t type = type_covered(record, 0);

	if (type != DNS_A && type != DNS_AAAA)
		return false;
	for (enum section section = 0; section < SECTION_ADDITIONAL; section++) {
		vector_for_each (other, &response->sections[section]) {
			if (!*budget)
				return false;
			--*budget;
			if (has_target(other, record->owner))
				return true;
		}
	}
	return false;
}

void response_scrub(struct response *response, const struct query *query)
{
	size_t budget = TARGET_COMPARISONS_MAX;
	struct chain chain;

	chain.count = 1;
	name_copy(chain.names[0], query->name);
	while (query->type != DNS_CNAME && chain.count <= RESPONSE_ALIASES_MAX &&
	       follow_cname(&chain, &response->sections[SECTION_ANSWER]))
		continue;
	if (!query->is_verbatim)
		scrub_answers(&response->sections[SECTION_ANSWER], &chain, query);
	for (enum section section = query->is_verbatim ? SECTION_ANSWER : SECTION_AUTHORITY;
	     section < SECTION_COUNT; section++) {
		record_vector *records = &response->sections[section];
		size_t kept = 0;

		vector_for_each (record, records) {
			if (is_well_formed(record) &&
			    (query->is_verbatim ||
			     (section == SECTION_AUTHORITY
				      ? is_relevant_authority(&chain, query, record)
				      : is_relevant_additional(response, record, &budget))))
				records->items[kept++] = *record;
		}
		records->count = kept;
	}
}
