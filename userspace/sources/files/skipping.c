#include "sources/files/skipping.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/hashmap.h"
#include "sources/files/zone_name.h"

/* What a file can take, so that no later one does. */
enum stake {
	STAKE_INCLUDED, /* a file that it includes */
	STAKE_FILE,     /* itself, under every name */
	STAKE_LINKS,    /* itself, under tentative names */
	STAKE_NAMED,    /* itself, under names that give the same zone */
	STAKE_ZONE,
};

struct holder {
	struct hash_member member;
	const struct record_file *file;
};

static const struct record_file *holder_of(const struct hashmap *taken, uint64_t key)
{
	const struct holder *holder = hashmap_entry(struct holder, hashmap_find(taken, key));

	return holder ? holder->file : NULL;
}

static void take(struct hashmap *taken, uint64_t key, const struct record_file *file)
{
	struct holder *holder;

	if (holder_of(taken, key))
		return;
	holder = xzalloc(sizeof(*holder));
	holder->file = file;
	hashmap_insert(taken, &holder->member, key);
}

/* A file that has just been removed may have left its inode to another, so the time counts too. */
static uint64_t inode_key(const struct stat *status, enum stake stake, uint64_t salt)
{
	const uint64_t parts[] = { status->st_dev, status->st_ino, stake,
				   stake == STAKE_INCLUDED ? 0 : timespec_ns(status->st_mtim) };

	return hash_bytes(parts, sizeof(parts), salt);
}

static uint64_t file_key(const struct record_file *file)
{
	return inode_key(&file->status, STAKE_FILE,
			 format_is_zone(file->format) ? FORMAT_ZONE : file->format);
}

/* Links of different names to one file that does not name its zone are different zones. */
static uint64_t named_key(const struct record_file *file)
{
	uint8_t name[DNS_NAME_MAX];

	zone_name_of_path(file->path, name);
	return inode_key(&file->status, STAKE_NAMED, name_hash(name, 0));
}

/* By its path too, since it may have been replaced since its own status was taken. */
static void take_included(struct hashmap *taken, const char *path, const struct record_file *file)
{
	struct stat status = { 0 };

	if (!strcmp(path, file->path) ||
	    (!stat(path, &status) && status.st_dev == file->status.st_dev &&
	     status.st_ino == file->status.st_ino))
		return;
	take(taken, hash_text(path, STAKE_INCLUDED), file);
	if (status.st_mode)
		take(taken, inode_key(&status, STAKE_INCLUDED, 0), file);
}

static const struct record_file *includer_of(const struct hashmap *taken,
					     const struct record_file *file)
{
	const struct record_file *other = holder_of(taken, hash_text(file->path, STAKE_INCLUDED));

	return other ? other : holder_of(taken, inode_key(&file->status, STAKE_INCLUDED, 0));
}

/* What is served gives way only to what is. */
static const struct record_file *rival_of(const struct hashmap *taken, uint64_t key,
					  const struct record_file *file)
{
	const struct record_file *rival = holder_of(taken, key);

	return rival && (rival->is_served || !file->is_served) ? rival : NULL;
}

/* A file may be both served and included, as when one domain mirrors another. */
static bool is_only_part_of(const struct record_file *file, const struct record_file *includer)
{
	/* Only a reading can tell. */
	if (!file->is_served && !same_version(&file->status, &file->seen))
		return false;
	/* Its text has become one that is right only there. */
	if (file->is_broken && includer->is_served && !includer->is_broken && !includer->is_busy)
		return true;
	return !file->stands_alone || (includer->is_served && includer->rank <= file->rank &&
				       name_equal(includer->zone, file->zone));
}

static char *why_unread(const struct hashmap *taken, const struct record_file *file)
{
	const struct record_file *other = includer_of(taken, file);
	bool is_zone = format_is_zone(file->format);

	/* Each file of a loop is included by another, and they must stay to report it. */
	if (other && is_only_part_of(file, other) &&
	    (!file->includes.files.count || !includer_of(taken, other)))
		return xformat("%s includes it", other->path);
	/* Files whose status cannot be read all look alike. */
	if (!file->status.st_ino)
		return NULL;
	other = rival_of(taken, file_key(file), file);
	if (!other && is_zone)
		other = rival_of(taken, named_key(file), file);
	if (!other && file->rank == RANK_TENTATIVE)
		other = rival_of(taken, inode_key(&file->status, STAKE_LINKS, 0), file);
	return other ? xformat("the same file is already read as %s", other->origin) : NULL;
}

/* Unless its text names a zone, it would be served as one that is named for the backup. */
static char *why_backup(const struct record_file *file)
{
	bool is_unnamed = file->has_zone ? !file->is_named_in_text : file->unfit != NULL;
	AUTO_FREE char *original =
		is_unnamed && file->rank == RANK_TENTATIVE && file->format == FORMAT_DB
			? file_original_of(file->path)
			: NULL;

	return original && file_exists(original)
		       ? xformat("it is named like a backup of %s", original)
		       : NULL;
}

static char *why_unserved(const struct hashmap *taken, const struct record_file *file)
{
	const struct record_file *other = holder_of(taken, name_hash(file->zone, STAKE_ZONE));

	return other && file->has_zone && file->rank == RANK_TENTATIVE
		       ? xformat("the zone %s is read from %s", name_text(file->zone).text,
				 other->path)
		       : why_backup(file);
}

static void take_all(struct hashmap *taken, const struct record_file *file)
{
	if (file->rule || !format_is_zone(file->format) ||
	    (file->has_zone && file->is_named_in_text))
		take(taken, file_key(file), file);
	else
		take(taken, named_key(file), file);
	if (file->rank != RANK_TENTATIVE)
		take(taken, inode_key(&file->status, STAKE_LINKS, 0), file);
	if (file->has_zone)
		take(taken, name_hash(file->zone, STAKE_ZONE), file);
}

static bool decide(struct hashmap *taken, struct record_file *file, const struct state *state)
{
	char *reason = file->rule ? NULL : why_unread(taken, file);
	bool was_skipped = file->skipped, was_unread = file->is_unread;

	file->is_unread = reason;
	free(file->skipped);
	file->skipped = reason ? reason : why_unserved(taken, file);
	if (file->skipped && (!was_skipped || file->is_served))
		record_file_withdraw(file, state);
	if (file->is_unread || (was_skipped && !file->skipped))
		record_file_forget(file);
	if (!file->skipped)
		take_all(taken, file);
	return was_skipped != (file->skipped != NULL) || was_unread != file->is_unread;
}

bool skipping_decide(const file_vector *files, const struct state *state)
{
	AUTO_VECTOR file_vector ordered = { 0 }, last = { 0 };
	struct hashmap taken = { 0 };
	bool has_changed = false;

	vector_for_each (file, files) {
		if ((*file)->is_gone)
			continue;
		vector_for_each (include, &(*file)->includes.files)
			take_included(&taken, include->path, *file);
		if ((*file)->is_broken || (*file)->is_busy) {
			vector_for_each (path, &(*file)->good_includes)
				take_included(&taken, *path, *file);
		}
		/* Of db.example.com and db.example.com.signed, the first is the zone's own. */
		if ((*file)->rank == RANK_TENTATIVE && (*file)->is_named_otherwise)
			vector_push(&last, *file);
		else
			vector_push(&ordered, *file);
	}
	vector_for_each (file, &last)
		vector_push(&ordered, *file);
	vector_for_each (file, &ordered)
		has_changed |= decide(&taken, *file, state);
	hashmap_for_each (struct holder, holder, &taken)
		free(holder);
	hashmap_free(&taken);
	return has_changed;
}
