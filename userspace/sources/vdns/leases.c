#include "sources/vdns/leases.h"

#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sources/vdns/model/lease.h"

#define LEASES_FILE_MAX (16 << 20)
#define FOLDER_FILES_MAX 1024

static bool is_current(const struct dhcp_lease *lease)
{
	return !lease->expiry || lease->expiry >= (uint64_t)time(NULL);
}

/* Returns a digest of what it has added. */
static uint64_t add_lease(struct hashmap *by_mac, const struct dhcp_lease *read)
{
	struct vdns_lease blank = { 0 }, *lease = vdns_lease_find(by_mac, read->mac);
	AUTO_FREE char *all = NULL;

	memcpy(blank.mac, read->mac, sizeof(read->mac));
	if (!lease)
		lease = vdns_lease_add(by_mac, &blank);
	if (vdns_list_covers(lease->addresses, &read->ip))
		return 0;
	all = xformat("%s%s%s", lease->addresses, *lease->addresses ? "," : "",
		      ip_text(&read->ip).text);
	if (strlen(all) > FIELD_TEXT_MAX)
		return 0;
	memcpy(lease->addresses, all, strlen(all) + 1);
	return hash_text(all, lease->member.hash);
}

/* Takes `read`. After a failure the former leases stay, unless the file is gone. */
static void add_source(struct leases *leases, lease_sources *next, const char *path,
		       dhcp_leases *read, int err, const struct error *error)
{
	struct lease_source *old = sorted_find(&leases->sources, path);
	struct lease_source source = { xstrdup(path), *read, err ? xstrdup(error->text) : NULL,
				       err && (!old || old->error) };

	if (old && err && err != -ENOENT) {
		source.leases = old->leases;
		old->leases = *read;
	}
	if (source.is_failing && !(old && old->is_failing))
		log_write(err == -ENOENT ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
			  "--leases: %s; trying again", error->text);
	vector_push(next, source);
}

static void read_file(struct leases *leases, lease_sources *next, const char *path)
{
	dhcp_leases read = { 0 };
	AUTO_FREE char *text = NULL;
	struct error error;
	int err = file_read_text(path, LEASES_FILE_MAX, &text, &error);

	if (!err && lease_file_parse(text, &read, &error))
		err = error_wrap(&error, "%s", path);
	add_source(leases, next, path, &read, err, &error);
}

/* libvirt keeps dnsmasq's settings and hosts in the same folder. */
static int list_folder(const char *folder, string_vector *files, struct error *error)
{
	AUTO_STRINGS string_vector paths = { 0 };
	size_t found = 0;
	int err = folder_list(folder, &paths, error);

	vector_for_each (path, &paths) {
		if (!text_ends_with(*path, ".status") && !text_ends_with(*path, "leases"))
			continue;
		if (found++ == FOLDER_FILES_MAX)
			return error_set(error, "%s has more than %d lease files", folder,
					 FOLDER_FILES_MAX);
		vector_push(files, xstrdup(*path));
	}
	return err || found ? err
			    : error_system(error, ENOENT, "cannot find *.status or *leases in %s",
					   folder);
}

static void list_former_files(const struct leases *leases, const char *folder, string_vector *files)
{
	AUTO_FREE char *prefix = xformat("%s/", folder);

	vector_for_each (source, &leases->sources) {
		if (!strncmp(source->path, prefix, strlen(prefix)))
			vector_push(files, xstrdup(source->path));
	}
}

static void read_sources(struct leases *leases, const string_vector *paths)
{
	AUTO_STRINGS string_vector files = { 0 };
	lease_sources next = { 0 };

	vector_for_each (path, paths) {
		struct error error;
		struct stat status;
		int err = 0;

		if (!stat(*path, &status) && S_ISDIR(status.st_mode))
			err = list_folder(*path, &files, &error);
		else
			vector_push(&files, xstrdup(*path));
		if (err && err != -ENOENT)
			list_former_files(leases, *path, &files);
		if (err)
			add_source(leases, &next, *path, &(dhcp_leases){ 0 }, err, &error);
	}
	vector_sort(&files, string_compare);
	for (size_t i = 0; i < files.count; i++) {
		if (!i || strcmp(files.items[i], files.items[i - 1]) != 0)
			read_file(leases, &next, files.items[i]);
	}
	vector_sort(&next, string_compare);
	leases_free(leases);
	leases->sources = next;
}

/* dnsmasq empties its file to write it, so a change counts only when it is read a second time. */
bool leases_read(struct leases *leases, const string_vector *paths, struct vdns_model *model)
{
	struct hashmap by_mac = { 0 };
	uint64_t digest = 1;
	bool has_changed;

	read_sources(leases, paths);
	vector_for_each (source, &leases->sources) {
		vector_for_each (lease, &source->leases)
			digest += *lease->mac && is_current(lease) ? add_lease(&by_mac, lease) : 0;
	}
	has_changed = digest != leases->digest &&
		      (!leases->digest || digest == leases->unconfirmed_digest);
	if (has_changed) {
		vdns_set_leases(model, &by_mac);
		leases->digest = digest;
	}
	vdns_leases_free(&by_mac);
	leases->unconfirmed_digest = digest;
	return has_changed;
}

json_object *leases_describe(const struct leases *leases)
{
	json_object *rows = json_object_new_array();

	vector_for_each (source, &leases->sources) {
		json_object *row = json_append_object(rows);
		size_t count = 0, without_mac = 0;

		vector_for_each (lease, &source->leases) {
			count += is_current(lease);
			without_mac += is_current(lease) && !*lease->mac;
		}
		json_set_text(row, "path", source->path);
		json_set_number(row, "leases", count);
		json_set_number(row, "without_mac", without_mac);
		json_set_text(row, "error", source->is_failing ? source->error : NULL);
	}
	return rows;
}

void leases_free(struct leases *leases)
{
	vector_for_each (source, &leases->sources) {
		free(source->path);
		free(source->error);
		vector_free(&source->leases);
	}
	vector_free(&leases->sources);
}
