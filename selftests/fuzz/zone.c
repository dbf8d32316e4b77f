/* A zone file in any encoding, under each kind of name. A file to include may follow it. */
#include "selftests/fuzz/fuzz.h"

#include "sources/files/zone.h"

#define SEPARATOR "\0\0#"

static int get_included(void *included, const char *name, const char **text, struct error *error)
{
	*text = included;
	return *name == 'i' ? 0 : error_set(error, "there is no such file");
}

static void read_zone(const char *path, const char *text, char *included)
{
	struct zone_file zone = { .path = path, .includer = { get_included, included } };
	struct problems problems = { .origin = path };
	changeset_vector changesets = { 0 };
	struct store store = { 0 };
	struct error error;

	if (!zone_parse(text, &zone, &(struct decoding){ 60, &problems }, &changesets, &error)) {
		struct update *update = update_new();

		update_replace_origin(update, path, &changesets);
		apply(&store, update);
		check_store(&store);
	}
	changeset_vector_free(&changesets);
	problems_clear(&problems);
}

/* A range of millions is within the limits, but would take all of the fuzzer's time. */
static bool has_long_range(const char *text)
{
	for (const char *at = text; (at = strchr(at, '-')); at++) {
		if (strspn(at + 1, "0123456789") > 2)
			return strcasestr(text, "$GENERATE");
	}
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = { "z.test.zone", "db.z.test.zone", "db.z", "db.10.0.0" };
	const char *separator = memmem(data, size, SEPARATOR, 3);
	size_t own = separator ? (size_t)(separator - (const char *)data) : size;
	AUTO_FREE char *included =
		separator ? must(strndup(separator + 3, size - own - 3)) : xstrdup("");
	AUTO_VECTOR byte_vector text = { 0 };
	struct error error;

	vector_append(&text, data, own);
	if (!text_normalize(&text, &error) && !has_long_range((char *)text.items) &&
	    !has_long_range(included))
		read_zone(paths[size % ARRAY_SIZE(paths)], (char *)text.items, included);
	return 0;
}
