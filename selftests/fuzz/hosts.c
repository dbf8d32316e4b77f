/* A hosts file. */
#include "selftests/fuzz/fuzz.h"

#include "sources/files/hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct problems problems = { .origin = "hosts" };
	AUTO_FREE char *text = xformat("%.*s", (int)size, (const char *)data);
	changeset_vector changesets = { 0 };
	struct update *update = update_new();
	struct store store = { 0 };
	struct error error;

	if (hosts_parse(text, &(struct decoding){ 60, &problems }, &changesets, &error))
		changeset_vector_free(&changesets);
	update_replace_origin(update, problems.origin, &changesets);
	apply(&store, update);
	check_store(&store);
	problems_clear(&problems);
	return 0;
}
