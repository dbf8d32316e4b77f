#include "sources/files/record_file.h"

#include "core/listing.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/files/blocklist.h"
#include "sources/files/hosts.h"
#include "sources/files/memory.h"
#include "sources/files/tenant_zone.h"
#include "sources/files/zone_name.h"

/* A file, and all that it includes, in UTF-8. */
#define COPY_MAX (4UL * RECORD_FILE_MAX)

/* One try at a text: the file's own, or its copy. */
struct parsing {
	struct record_file *file;
	struct decoding decoding;
	struct includes includes;
	struct zone_file zone;
	bool is_zone, is_copy;
	struct contents contents;
	struct error error; /* it names the file */
	struct error cause;
};

struct record_file *record_file_new(const char *path, enum file_rank rank,
				    const struct zone_rule *rule)
{
	struct record_file *file = xzalloc(sizeof(*file));

	file->path = xstrdup(path);
	file->origin = rule ? xformat("%s=%s", rule->zone, path) : xstrdup(path);
	file->rule = rule;
	file->rank = rank;
	file->format = rule ? FORMAT_ZONE : file_format_of(path);
	if (file->format == FORMAT_NONE)
		file->format = FORMAT_OBJECTS;
	file->problems.origin = file->origin;
	if (rule)
		name_copy(file->meant_zone, rule->apex);
	else
		zone_name_of_path(path, file->meant_zone);
	return file;
}

void record_file_free(struct record_file *file)
{
	record_file_forget(file);
	contents_free(&file->unserved);
	contents_free(&file->served);
	vector_free(&file->unsaved);
	free(file->skipped);
	free(file->origin);
	free(file->path);
	free(file);
}

void record_file_forget(struct record_file *file)
{
	problems_clear(&file->problems);
	includes_free(&file->includes);
	string_vector_free(&file->good_includes);
	free(file->unfit);
	file->unfit = NULL;
	file->content_hash = 0;
	file->seen_is_sure = file->is_broken = file->is_busy = file->has_zone = false;
}

bool record_file_may_have_changed(const struct record_file *file)
{
	return !file->seen_is_sure || !same_version(&file->status, &file->seen) ||
	       includes_have_changed(&file->includes);
}

static struct parsing parsing_of(struct record_file *file, struct problems *problems,
				 const struct record_file_options *options)
{
	return (struct parsing){ .file = file,
				 .decoding = { options->default_ttl, problems },
				 .includes = { .zone_path = file->path,
					       .folders = options->folders } };
}

static int parse_zone(struct parsing *parsing, const char *text)
{
	const struct zone_rule *rule = parsing->file->rule;
	int err;

	parsing->zone =
		(struct zone_file){ parsing->file->path, includes_reader(&parsing->includes),
				    .is_named = rule, .is_copy = parsing->is_copy };
	if (rule)
		name_copy(parsing->zone.apex, rule->apex);
	err = zone_parse(text, &parsing->zone, &parsing->decoding, &parsing->contents.changesets,
			 &parsing->cause);
	parsing->is_zone = !rule || !rule->server || !strcmp(rule->server - 1, HOST_VIEW_NAME);
	if (!err && !parsing->is_zone &&
	    tenant_zone_convert(&parsing->contents, rule->server, parsing->decoding.problems,
				&parsing->cause))
		return error_wrap(&parsing->cause, "1");
	return err;
}

static int parse_as(struct parsing *parsing, enum file_format format, const char *text)
{
	changeset_vector *changesets = &parsing->contents.changesets;

	contents_free(&parsing->contents);
	problems_clear(parsing->decoding.problems);
	parsing->is_zone = false;
	if (format_is_zone(format))
		return parse_zone(parsing, text);
	if (format == FORMAT_HOSTS)
		return hosts_parse(text, &parsing->decoding, changesets, &parsing->cause);
	if (format == FORMAT_BLOCKLIST)
		return blocklist_parse(text, parsing->decoding.problems, changesets,
				       &parsing->cause);
	return objects_parse(text, &parsing->decoding, &parsing->contents, &parsing->cause);
}

/* On failure there are no contents. -ENOMSG and -ENOTUNIQ are as from zone_parse(). */
static int parse(struct parsing *parsing, byte_vector *text)
{
	const struct record_file *file = parsing->file;
	struct contents *contents = &parsing->contents;
	int err = text_normalize(text, &parsing->cause);
	bool is_text = !err, has_line = is_text;

	if (!err)
		err = parse_as(parsing, file->format, (char *)text->items);
	has_line &= err != -ENOTUNIQ && (err != -ENOMSG || file->format == FORMAT_HOSTS);
	if (err)
		error_format(&parsing->error, 0, has_line ? "%s:%s" : "%s: %s", file->origin,
			     parsing->cause.text);
	/* A file that --records itself names may hold objects under any name. */
	if (err && is_text && format_is_tentative(file->format) && file->rank == RANK_ORDINARY &&
	    !parse_as(parsing, FORMAT_OBJECTS, (char *)text->items))
		err = 0;
	if (!err && memory_check(&contents->changesets, contents->memory, &parsing->error))
		err = error_wrap(&parsing->error, "%s", file->origin);
	if (err)
		contents_free(contents);
	return err;
}

static void set_contents(struct record_file *file, struct contents contents)
{
	contents_free(&file->unserved);
	file->unserved = contents;
	file->has_unserved = true;
}

static void serve(const struct parsing *parsing, size_t size)
{
	struct record_file *file = parsing->file;
	const struct zone_file *zone = &parsing->zone;
	uint8_t named_for[DNS_NAME_MAX];

	file->has_unlogged_contents |= !file->is_served || !name_equal(file->zone, zone->apex);
	set_contents(file, parsing->contents);
	file->is_served = true;
	file->good_size = size;
	file->has_zone = parsing->is_zone;
	file->is_named_in_text = zone->is_named_in_text;
	file->stands_alone = !parsing->is_zone || zone->is_whole;
	name_copy(file->zone, zone->apex);
	file->is_named_otherwise = file->has_zone && !(zone_name_of_path(file->path, named_for) &&
						       name_equal(named_for, file->zone));
	string_vector_free(&file->good_includes);
	vector_for_each (include, &parsing->includes.files)
		vector_push(&file->good_includes, xstrdup(include->path));
}

char *record_file_copy_path(const struct record_file *file, const struct state *state)
{
	return state_file_for(state, STATE_LAST_GOOD, file->origin, "");
}

/* For a file that is not served yet, and cannot be as it is. Returns whether it now is. */
static bool restore(struct record_file *file, const struct record_file_options *options)
{
	struct problems known = { .origin = file->origin };
	struct parsing parsing = parsing_of(file, &known, options);
	AUTO_FREE char *path = NULL;
	AUTO_VECTOR byte_vector text = { 0 };
	size_t size;

	if (file->is_served || !options->state)
		return false;
	path = record_file_copy_path(file, options->state);
	if (file_read(path, COPY_MAX, &text, &parsing.error))
		return false;
	size = text.count;
	parsing.is_copy = true;
	includes_unpack(&parsing.includes, &text);
	if (!parse(&parsing, &text))
		serve(&parsing, size);
	includes_free(&parsing.includes);
	problems_clear(&known);
	return file->is_served;
}

/* A writer that emptied the file and then stalled would deny all that it has yet to write. */
static bool has_shrunk(const struct record_file *file, size_t size,
		       const struct record_file_options *options)
{
	AUTO_FREE char *path = options->state ? record_file_copy_path(file, options->state) : NULL;
	struct stat copy = { .st_size = (off_t)file->good_size };

	return (file->is_served || (path && !stat(path, &copy))) && size < (size_t)copy.st_size;
}

/* A file that was only found, and has never been served, need not be meant for us. */
static bool refuse(struct parsing *parsing, int err, const struct record_file_options *options)
{
	struct record_file *file = parsing->file;
	bool restored = restore(file, options);
	AUTO_FREE char *message =
		xformat("%s%s", parsing->error.text,
			file->is_served ? " (its last good records are kept)" : "");

	if (*parsing->zone.apex && err != -ENOMSG)
		name_copy(file->meant_zone, parsing->zone.apex);
	problems_clear(&file->problems);
	file->is_broken = file->is_served || file->rank != RANK_TENTATIVE ||
			  (err != -ENOMSG && err != -ENOTUNIQ);
	if (!file->is_broken)
		file->unfit =
			err == -ENOMSG && file->format == FORMAT_HOSTS
				? xformat("it is not a hosts file: line %s", parsing->cause.text)
				: xstrdup(parsing->cause.text);
	if (file->is_broken)
		problems_add(&file->problems, true, message);
	else if (err == -ENOTUNIQ)
		problems_warn(&file->problems, 0, "it is skipped: %s", file->unfit);
	return restored;
}

/* Returns -EAGAIN, and leaves the file as it was, if one that it includes is not at rest. */
static int take_text(struct parsing *parsing, byte_vector *text, bool has_writer,
		     const struct record_file_options *options)
{
	struct record_file *file = parsing->file;
	int err = parse(parsing, text);

	includes_pack(&parsing->includes, text);
	includes_free(&file->includes);
	file->includes = parsing->includes;
	if (parsing->includes.is_busy) {
		contents_free(&parsing->contents);
		return -EAGAIN;
	}
	if ((has_writer || file->includes.has_writer) && has_shrunk(file, text->count, options)) {
		contents_free(&parsing->contents);
		return error_set(&parsing->error,
				 "%s: %s is open for writing, and shorter than it was, so it may "
				 "be half written",
				 file->origin, has_writer ? "it" : "a file that it includes");
	}
	if (err)
		return err;
	problems_clear(&file->problems);
	file->problems = *parsing->decoding.problems;
	*parsing->decoding.problems = (struct problems){ 0 };
	if (!text->count)
		problems_warn(&file->problems, 0, "the file is empty, so it has no records");
	vector_for_each (include, &file->includes.files) {
		if (!include->seen.st_size)
			problems_warn(&file->problems, 0, "$INCLUDE %s: the file is empty",
				      include->name);
	}
	file->is_broken = false;
	serve(parsing, text->count);
	if (options->state) {
		vector_free(&file->unsaved);
		file->unsaved = *text;
		*text = (byte_vector){ 0 };
	}
	return 0;
}

static int read_text(struct parsing *parsing, struct stat *opened, byte_vector *text,
		     bool *has_writer)
{
	const struct record_file *file = parsing->file;
	int err;

	/* A database may be large, and never at rest. */
	if (file->rank == RANK_TENTATIVE && file_is_binary(file->path)) {
		error_format(&parsing->cause, 0, "it is not a text file");
		err = -ENOMSG;
	} else if (!includes_are_at_rest(&file->includes) && same_version(opened, &file->seen)) {
		err = -EAGAIN;
	} else {
		err = read_at_rest(file->path, opened, text, has_writer, &parsing->cause);
	}
	if (err)
		error_format(&parsing->error, 0, "%s: %s", file->origin, parsing->cause.text);
	return err;
}

bool record_file_refresh(struct record_file *file, const struct record_file_options *options)
{
	struct problems problems = { .origin = file->origin };
	struct parsing parsing = parsing_of(file, &problems, options);
	bool is_young = may_change_unseen(&file->status), has_writer = false;
	bool was_busy = file->is_busy, is_new;
	struct stat opened = file->status;
	AUTO_VECTOR byte_vector text = { 0 };
	int err = read_text(&parsing, &opened, &text, &has_writer);
	uint64_t hash = hash_bytes(text.items, text.count, (uint64_t)err + has_writer) | 1;

	if (err != -EAGAIN) {
		file->seen = opened;
		file->seen_is_sure = (!err || err == -EFBIG || err == -ENOMSG) && !is_young &&
				     same_version(&file->status, &opened);
	}
	is_new = hash != file->content_hash ||
		 (!err && (file->includes.is_busy || includes_have_changed(&file->includes)));
	if (is_new && !err)
		err = take_text(&parsing, &text, has_writer, options);
	problems_clear(&problems);
	file->is_busy = err == -EAGAIN;
	/* Closing a file does not change its status. */
	file->seen_is_sure &= !file->is_busy && !(has_writer && (is_new ? err : file->is_broken));
	if (file->is_busy)
		return !was_busy && restore(file, options);
	if (!is_new)
		return false;
	file->content_hash = hash;
	file->has_unlogged_problems = true;
	free(file->unfit);
	file->unfit = NULL;
	return !err || refuse(&parsing, err, options);
}

void record_file_withdraw(struct record_file *file, const struct state *state)
{
	AUTO_FREE char *path = state ? record_file_copy_path(file, state) : NULL;
	struct error error;

	if (file->is_served)
		set_contents(file, (struct contents){ 0 });
	file->is_served = false;
	file->stands_alone &= !file->is_broken;
	vector_free(&file->unsaved);
	if (path && file_remove(path, &error))
		log_warning("%s", error.text);
}

void record_file_save_copy(struct record_file *file, const struct state *state)
{
	AUTO_FREE char *path = NULL;

	if (!file->unsaved.items || (file->copy.failure && clock_now_ms() < file->copy.due_ms))
		return;
	path = record_file_copy_path(file, state);
	if (!last_good_save(&file->copy, file->origin, path, &file->unsaved))
		vector_free(&file->unsaved);
}
