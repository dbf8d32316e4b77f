#include "sources/files/zone_name.h"

#include <strings.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/dns/address_name.h"
#include "sources/files/file_format.h"

#define SURVEYED_RECORDS_MAX 256
/* Stands for the origin while that is not known. A name below it was written as a relative one. */
#define UNKNOWN_ORIGIN ((const uint8_t *)"\001\377")

struct surveyed {
	uint16_t type;
	uint8_t owner[DNS_NAME_MAX];
	uint8_t target[DNS_NAME_MAX]; /* the first name in its data, or else the root */
};

struct survey {
	VECTOR(struct surveyed) records; /* first, for AUTO_VECTOR */
	uint8_t apex[DNS_NAME_MAX];
	uint8_t server[DNS_NAME_MAX]; /* the SOA's, or an NS record's if that is just localhost */
	bool has_soa;
};

bool zone_name_of_path(const char *path, uint8_t name[DNS_NAME_MAX])
{
	AUTO_FREE char *text = xstrdup(basename(path));
	size_t start = 0;
	struct error ignored;

	if (text_ends_with(text, ZONE_SUFFIX) || text_ends_with(text, DB_SUFFIX))
		*strrchr(text, '.') = '\0';
	else if (!strncasecmp(text, DB_PREFIX, strlen(DB_PREFIX)))
		start = strlen(DB_PREFIX);
	if (!name_parse(text + start, NULL, name, &ignored))
		return true;
	name_copy(name, (const uint8_t *)"\007invalid");
	return false;
}

static bool is_relative(const uint8_t *name)
{
	return name_is_within(name, UNKNOWN_ORIGIN);
}

static int note_record(struct master_file *file, const struct record *record,
		       struct error *error UNUSED)
{
	struct survey *survey = file->context;
	struct rdata_names names = rdata_names(record->type);
	struct surveyed surveyed = { .type = record->type };

	name_copy(surveyed.owner, record->owner);
	name_copy(surveyed.target, names.count ? record->rdata + names.offset : NAME_ROOT);
	if (!survey->records.count)
		name_copy(survey->apex, file->origin);
	/* A SOA may come after other records of its zone. */
	if (record->type == DNS_SOA && !survey->has_soa &&
	    (!survey->records.count || is_relative(survey->records.items[0].owner) ||
	     name_is_within(survey->records.items[0].owner, record->owner))) {
		name_copy(survey->apex, record->owner);
		name_copy(survey->server, surveyed.target);
		survey->has_soa = true;
	}
	if (record->type == DNS_NS && survey->has_soa && name_label_count(survey->server) < 2)
		name_copy(survey->server, surveyed.target);
	vector_push(&survey->records, surveyed);
	return survey->records.count == SURVEYED_RECORDS_MAX;
}

static bool label_is_number(const uint8_t *name)
{
	unsigned digits = 0;

	while (digits < name[0] && name[1 + digits] >= '0' && name[1 + digits] <= '9')
		digits++;
	return digits && digits == name[0];
}

/* Whether the file writes out any name in the domain. */
static bool mentions(const struct survey *survey, const uint8_t *domain)
{
	vector_for_each (record, &survey->records) {
		if (name_is_within(record->owner, domain) || name_is_within(record->target, domain))
			return true;
	}
	return false;
}

/* Whether it has records in the domain: by a whole name, or "ns1" for its server ns1.DOMAIN. */
static bool has_records_in(const struct survey *survey, const uint8_t *domain)
{
	const uint8_t *server = survey->server;
	bool has_server = *server && name_equal(name_parent(server), domain);

	vector_for_each (record, &survey->records) {
		const uint8_t *owner = record->owner;

		if (name_is_within(owner, domain) ||
		    (has_server && owner[0] == server[0] && !memcmp(owner, server, 1 + server[0]) &&
		     name_equal(name_parent(owner), UNKNOWN_ORIGIN)))
			return true;
	}
	return false;
}

/* How many labels its first PTR for an address has before the origin; 0 if there is none. */
static unsigned ptr_label_count(const struct survey *survey)
{
	vector_for_each (record, &survey->records) {
		if (record->type == DNS_PTR && is_relative(record->owner) &&
		    label_is_number(record->owner))
			return name_label_count(record->owner) - 1;
	}
	return 0;
}

static bool is_private(unsigned first, unsigned second)
{
	return first == 10 || first == 127 || (first == 172 && second >= 16 && second < 32) ||
	       (first == 192 && second == 168);
}

/*
 * db.192.168.1 and db.1.168.192 are both in use for one zone, and so is db.192. Returns false
 * unless the numbers and a PTR make a whole address, and only one order is that of a private
 * network.
 */
static bool name_reverse_zone(const struct survey *survey, uint8_t name[DNS_NAME_MAX])
{
	unsigned count = name_label_count(name), at = 0;
	uint8_t forward[4] = { 0 }, backward[4] = { 0 }, whole[DNS_NAME_MAX];
	const uint8_t *zone = whole;
	struct ip ip;
	bool is_forward;

	if (count > 3 || count + ptr_label_count(survey) != 4)
		return false;
	for (const uint8_t *label = name; *label; label = name_parent(label), at++) {
		AUTO_FREE char *digits = xformat("%.*s", label[0], label + 1);
		struct error ignored;
		uint64_t number;

		if (text_to_number(digits, UINT8_MAX, &number, &ignored))
			return false;
		forward[at] = backward[count - 1 - at] = (uint8_t)number;
	}
	is_forward = is_private(forward[0], forward[1]);
	if (memcmp(forward, backward, count) != 0 &&
	    is_forward == is_private(backward[0], backward[1]))
		return false;
	ip = ip_from_bytes(is_forward ? forward : backward, false);
	address_to_reverse_name(&ip, whole);
	for (; count < 4; count++)
		zone = name_parent(zone);
	name_copy(name, zone);
	return true;
}

/* Whether the name is the domain's labels and then more, as example.com.internal is. */
static bool starts_with_domain(const uint8_t *name, const uint8_t *domain)
{
	size_t length = name_length(domain) - 1;

	return length && name_length(name) > length + 1 && !memcmp(name, domain, length);
}

static bool has_mostly_other_names(const struct survey *survey, const uint8_t *name)
{
	size_t outside = 0, inside = 0;

	vector_for_each (record, &survey->records) {
		if (!is_relative(record->owner) && !name_is_within(record->owner, name))
			outside++;
		else if (!name_equal(record->owner, UNKNOWN_ORIGIN))
			inside++;
	}
	return outside > inside;
}

static const uint8_t *last_label(const uint8_t *name)
{
	while (*name && *name_parent(name))
		name = name_parent(name);
	return name;
}

static const char *find_doubt(const struct survey *survey, const uint8_t *name, bool is_tentative)
{
	const uint8_t *domain = *survey->server ? name_parent(survey->server) : NAME_ROOT;

	if (label_is_number(last_label(name)))
		return "the numbers in the file's name could stand for more than one network";
	if (ptr_label_count(survey) && !name_equal(last_label(name), (const uint8_t *)"\004arpa"))
		return "it has PTR records for addresses, but is not named for a reverse zone";
	if (has_mostly_other_names(survey, name))
		return "most of its records are outside the zone that it is named for";
	if (mentions(survey, name))
		return NULL;
	if (name_label_count(name) == 1 &&
	    (is_tentative || (survey->has_soa && !is_relative(survey->server))))
		return "it is named for a top-level domain, which none of its records mention";
	if (*domain && *name && name_equal(name_parent(name), domain) &&
	    has_records_in(survey, domain))
		return "its records look like those of the domain above the one that it is named "
		       "for";
	/* Two more letters are a country, as in example.com.au. */
	if (starts_with_domain(name, domain) && *last_label(name) != 2)
		return "the file's name is its name server's domain with a suffix, which may not "
		       "be a part of the zone's name";
	return NULL;
}

/* db.NAME.zone may be a db.NAME that was renamed or linked to, or the zone of a host called db. */
static const char *settle_db_label(const struct survey *survey, const char *path,
				   uint8_t name[DNS_NAME_MAX])
{
	AUTO_FREE char *real = path_absolute(path);
	const uint8_t *shorter = name_parent(name);
	uint8_t real_name[DNS_NAME_MAX];

	if (mentions(survey, name))
		return NULL;
	if (label_is_number(last_label(name)) || has_records_in(survey, shorter) ||
	    (zone_name_of_path(real, real_name) && name_equal(real_name, shorter)))
		name_copy(name, shorter);
	return "the db. in the file's name may or may not be a part of the zone's name";
}

static const char *name_by_path(const struct survey *survey, const char *path,
				uint8_t name[DNS_NAME_MAX])
{
	bool is_tentative = format_is_tentative(file_format_of(path));
	const uint8_t *domain = *survey->server ? name_parent(survey->server) : NAME_ROOT;
	const char *doubt = NULL, *other;

	if (!zone_name_of_path(path, name))
		return "the file's name is not a domain";
	if (name_label_count(name) > 1 && !memcmp(name, "\002db", 3))
		doubt = settle_db_label(survey, path, name);
	if (name_reverse_zone(survey, name))
		return is_tentative ? NULL : "the file is named for a network, and not for a zone";
	/* db.example, with the address of ns1.example.com under "ns1". */
	if (is_tentative && name_label_count(name) == 1 && starts_with_domain(domain, name) &&
	    !is_relative(domain) && has_records_in(survey, domain))
		name_copy(name, domain);
	other = find_doubt(survey, name, is_tentative);
	return other ? other : doubt;
}

struct zone_naming zone_name_find(const char *text, const char *path, struct includer includer,
				  struct error *fault)
{
	AUTO_VECTOR struct survey survey = { 0 };
	struct master_file file = { .includer = includer, .take = note_record, .context = &survey };
	struct zone_naming naming = { 0 };

	name_copy(file.origin, UNKNOWN_ORIGIN);
	naming.is_faulty = master_file_read(&file, text, fault) != 0;
	naming.has_soa = survey.has_soa;
	naming.is_in_text = survey.records.count && !is_relative(survey.apex);
	if (naming.is_in_text)
		name_copy(naming.name, survey.apex);
	else
		naming.doubt = name_by_path(&survey, path, naming.name);
	return naming;
}
