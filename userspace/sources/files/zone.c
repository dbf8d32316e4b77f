#include "sources/files/zone.h"

#include "sources/files/file_format.h"
#include "sources/files/memory.h"
#include "sources/files/zone_name.h"

#define NEGATIVE_TTL 30
#define ZONE_NAME_ADVICE "Add an $ORIGIN, or give --zone-file ZONE=%s"

struct changeset *zone_defaults(const uint8_t *apex, uint32_t view, uint32_t ttl)
{
	struct changeset *changeset = changeset_new(name_text(apex).text, view);
	struct problems none = { .origin = "" };

	changeset->priority = PRIORITY_LAST_RESORT;
	/* As in RFC 6303, the zone is its own name server, which adds no name to it. */
	changeset_add_default_soa(changeset, apex, apex, ttl, NEGATIVE_TTL);
	changeset_add(changeset,
		      &(struct record){ apex, apex, ttl, DNS_NS, (uint16_t)name_length(apex) }, 0);
	changeset_finish(changeset, &none);
	return changeset;
}

struct zone_reader {
	struct zone_file *zone;
	struct problems *problems;
	struct changeset *changeset;
	bool has_apex, has_signed_alias;
	uint8_t alias[DNS_NAME_MAX]; /* the owner of the last CNAME, or the root */
};

/* Unless it is known, the first record settles the zone's name: a SOA's owner, or the origin. */
static int place_record(struct zone_reader *reader, const struct record *record,
			const uint8_t *origin, struct error *error)
{
	uint8_t *apex = reader->zone->apex;

	if (!reader->has_apex) {
		name_copy(apex, record->type == DNS_SOA ? record->owner : origin);
		reader->has_apex = true;
		if (!*apex && record->type != DNS_SOA)
			return error_set(error, "with no SOA first, this zone would be the root, "
						"and every other name would get NXDOMAIN: start "
						"the file with the zone's SOA record");
	}
	if (record->type == DNS_SOA && !name_equal(record->owner, apex))
		return error_set(error, "a SOA for %s in the zone %s: a file holds one zone",
				 name_text(record->owner).text, name_text(apex).text);
	return 0;
}

/* A signed zone has these beside each CNAME, where the store has room for nothing else. */
static bool signs_alias(struct zone_reader *reader, const struct record *record, unsigned line)
{
	if (record->type == DNS_CNAME)
		name_copy(reader->alias, record->owner);
	if ((record->type != DNS_RRSIG && record->type != DNS_NSEC) || !*reader->alias ||
	    !name_equal(record->owner, reader->alias))
		return false;
	if (!reader->has_signed_alias)
		problems_warn(
			reader->problems, line,
			"RRSIG and NSEC records beside a CNAME are left out, and no answer is "
			"signed");
	reader->has_signed_alias = true;
	return true;
}

static int take_record(struct master_file *file, const struct record *record, struct error *error)
{
	struct zone_reader *reader = file->context;
	const uint8_t *apex = reader->zone->apex;

	if (place_record(reader, record, file->origin, error))
		return -EINVAL;
	if (!name_is_within(record->owner, apex))
		problems_refuse(reader->problems, file->line, "%s is outside the zone %s",
				name_text(record->owner).text, name_text(apex).text);
	else if (!signs_alias(reader, record, file->line))
		changeset_add(reader->changeset, record, file->line);
	return memory_check_unfinished(reader->changeset, error);
}

/* Whether a file with a name such as db.NAME is meant as a zone, though it may be a broken one. */
static bool is_meant_as_zone(const char *text, const char *path, const struct zone_naming *naming)
{
	uint8_t named_for[DNS_NAME_MAX];

	if (naming->has_soa)
		return true;
	if (naming->is_faulty && !naming->doubt &&
	    (strcasestr(text, "SOA") || strcasestr(text, "$INCLUDE")))
		return true;
	return naming->is_in_text && zone_name_of_path(path, named_for) &&
	       name_equal(named_for, naming->name);
}

static int name_zone(struct zone_reader *reader, const char *text, struct error *error)
{
	struct zone_file *zone = reader->zone;
	struct error fault;
	struct zone_naming naming = zone_name_find(text, zone->path, zone->includer, &fault);
	bool is_tentative = format_is_tentative(file_format_of(zone->path));

	name_copy(zone->apex, naming.name);
	zone->is_named_in_text = naming.is_in_text;
	zone->is_whole = naming.has_soa && !naming.doubt;
	reader->has_apex = naming.is_in_text && naming.has_soa;
	if (is_tentative && !is_meant_as_zone(text, zone->path, &naming)) {
		if (naming.is_faulty)
			error_format(error, 0, "it is not a zone file: line %s", fault.text);
		else
			error_format(error, 0, "it has no SOA record");
		return -ENOMSG;
	}
	if (!naming.doubt || naming.is_faulty)
		return 0;
	if (is_tentative) {
		error_format(error, 0, "it does not name its zone, and %s. " ZONE_NAME_ADVICE,
			     naming.doubt, zone->path);
		return -ENOTUNIQ;
	}
	problems_warn(reader->problems, 0, "it is read as the zone %s, but %s. " ZONE_NAME_ADVICE,
		      name_text(naming.name).text, naming.doubt, zone->path);
	return 0;
}

int zone_parse(const char *text, struct zone_file *zone, const struct decoding *decoding,
	       changeset_vector *changesets, struct error *error)
{
	struct zone_reader reader = { zone, decoding->problems, .has_apex = zone->is_named };
	struct master_file file = { .ttl = decoding->default_ttl,
				    .skips_bad_data = zone->is_copy,
				    .includer = zone->includer,
				    .take = take_record,
				    .context = &reader };
	int err = zone->is_named ? 0 : name_zone(&reader, text, error);

	if (err)
		return err;
	name_copy(file.origin, zone->apex);
	/* A .zone file may have been written for --default-ttl, and not for BIND. */
	file.may_take_soa_ttl = zone->is_named || file_format_of(zone->path) != FORMAT_ZONE;
	reader.changeset = changeset_new("", VIEW_HOST);
	vector_push(changesets, reader.changeset);
	if (master_file_read(&file, text, error))
		return -EINVAL;
	if (!reader.changeset->entries.count)
		return error_set(error, "1: the zone has no records");
	changeset_finish(reader.changeset, decoding->problems);
	vector_push(changesets, zone_defaults(zone->apex, VIEW_HOST, decoding->default_ttl));
	return 0;
}
