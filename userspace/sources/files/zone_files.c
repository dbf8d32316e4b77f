#include "sources/files/zone_files.h"

#include "core/listing.h"
#include "lib/base/hashmap.h"

struct zone_entry {
	struct hash_member member;
	struct record_file *file;
};

static struct zone_entry *find(const struct hashmap *zones, const uint8_t *apex)
{
	return hashmap_entry(struct zone_entry, hashmap_find(zones, name_hash(apex, 0)));
}

static bool serves_zone(const struct record_file *file)
{
	return file->is_served && file->has_zone && !file->is_gone;
}

/* The files come by rank. Within one, the first that is named for the zone is its main file. */
static void enter(struct hashmap *zones, struct record_file *file)
{
	struct zone_entry *entry = find(zones, file->zone);

	if (!entry) {
		entry = xzalloc(sizeof(*entry));
		entry->file = file;
		hashmap_insert(zones, &entry->member, name_hash(file->zone, 0));
	} else if (entry->file->rank == file->rank && entry->file->is_named_otherwise &&
		   !file->is_named_otherwise) {
		entry->file = file;
	}
}

/* A broken backup beside the zone's own file holds nothing up. */
static bool is_awaited(const struct hashmap *zones, const struct record_file *file)
{
	const struct zone_entry *entry = find(zones, file->meant_zone);

	if (file->rule)
		return !file->is_served || file->is_gone;
	if (!format_is_zone(file->format) || file->is_served || file->is_gone || file->skipped)
		return false;
	return !entry || entry->file->rank > file->rank ||
	       (entry->file->is_named_otherwise && !entry->file->rule);
}

static void add_unread(zone_rules *unread, const struct record_file *file)
{
	const char *server = file->rule ? file->rule->server : NULL;
	struct zone_rule rule = { .value = xstrdup(file->path) };

	if (server && strcmp(server - 1, HOST_VIEW_NAME) != 0)
		rule.server = server;
	name_copy(rule.apex, file->meant_zone);
	vector_push(unread, rule);
}

void zone_files_compare(const file_vector *files, zone_rules *unread)
{
	struct hashmap zones = { 0 };

	vector_for_each (file, files) {
		if (serves_zone(*file))
			enter(&zones, *file);
	}
	vector_for_each (each, files) {
		struct record_file *file = *each;
		const struct zone_entry *entry =
			serves_zone(file) ? find(&zones, file->zone) : NULL;

		file->main_file = entry && entry->file != file ? entry->file : NULL;
		if (is_awaited(&zones, file))
			add_unread(unread, file);
	}
	hashmap_for_each (struct zone_entry, entry, &zones)
		free(entry);
	hashmap_free(&zones);
}
