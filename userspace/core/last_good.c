#include "core/last_good.h"

#include "core/state.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

#define COPY_RETRY_MS 1000
/* A copy is written whole, so the pause after it grows with its size. */
#define COPY_BYTES_PER_MS 2000

static bool has_prefix(const char *path, const char *prefix)
{
	return !strncmp(strrchr(path, '/') + 1, prefix, strlen(prefix));
}

void last_good_prune(const struct state *state, bool of_vdns, string_vector *kept)
{
	AUTO_FREE char *folder = xformat("%s/" STATE_LAST_GOOD, state->path);
	AUTO_STRINGS string_vector paths = { 0 };
	struct error error;

	if (folder_list(folder, &paths, &error))
		log_warning("%s", error.text);
	vector_sort(kept, string_compare);
	vector_for_each (path, &paths) {
		if (has_prefix(*path, LAST_GOOD_VDNS) == of_vdns &&
		    !vector_find(kept, path, string_compare) && file_remove(*path, &error))
			log_warning("%s", error.text);
	}
}

int last_good_save(struct last_good *copy, const char *of, const char *path,
		   const byte_vector *text)
{
	struct error error;
	int err = file_holds(path, text) ? 0 : file_replace(path, text->items, text->count, &error);

	if (err && !copy->failure)
		log_warning("cannot save the last-good copy of %s, which the next start would fall "
			    "back on: %s",
			    of, error.text);
	else if (!err && copy->failure)
		log_info("the last-good copy of %s is current again", of);
	copy->failure = err;
	copy->due_ms = clock_now_ms() + (err ? COPY_RETRY_MS : 0) + text->count / COPY_BYTES_PER_MS;
	return err;
}
