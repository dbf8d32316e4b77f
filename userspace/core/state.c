#include "core/state.h"

#include <unistd.h>

#include "lib/base/digest.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/host/privileges.h"

#define STATE_DIR_DEFAULT "/var/lib/wiredns"
#define KEY_HASH_BYTES 16

static int check_format(const char *path, bool read_only, struct error *error)
{
	static const char current[] = { '0' + STATE_FORMAT, '\n' };
	AUTO_FREE char *file = xformat("%s/format", path);
	AUTO_VECTOR byte_vector text = { 0 };
	int err = file_read(file, 16, &text, error);

	if (err == -ENOENT)
		err = read_only ? 0 : file_replace(file, current, sizeof(current), error);
	else if (!err &&
		 (text.count != sizeof(current) || memcmp(text.items, current, text.count) != 0))
		err = error_set(error,
				"%s: the state folder is damaged or from a later release: this "
				"release reads only format %d",
				file, STATE_FORMAT);
	return err;
}

static int prepare(struct state *state, const char *path, struct error *error)
{
	int err = folder_make(path, 0700, error);

	if (err)
		return err;
	state->lock = folder_lock(path, error);
	if (state->lock < 0)
		return state->lock;
	err = check_format(path, false, error);
	for (const char *const *name = TEXTS(STATE_OBJECTS, STATE_VDNS, STATE_LAST_GOOD);
	     *name && !err; name++) {
		AUTO_FREE char *folder = xformat("%s/%s", path, *name);

		err = folder_make(folder, 0700, error);
	}
	return err;
}

static int configure(void *self, struct error *error UNUSED)
{
	struct state *state = self;

	state->lock = -1;
	state->env->capabilities |=
		capabilities_to_write(state->stated ? state->stated : STATE_DIR_DEFAULT, false);
	return 0;
}

static void close_folder(void *self)
{
	struct state *state = self;

	if (state->path && state->lock >= 0)
		close(state->lock);
	state->path = NULL;
}

/* Creates and locks it, unless nothing is to be written. A newer format is refused. */
static int open_folder(void *self, struct error *error)
{
	struct state *state = self;
	const struct env *env = state->env;

	if (env->is_controller && !state->stated)
		return 0;
	state->path = state->stated ? state->stated : STATE_DIR_DEFAULT;
	if (!(env->report ? check_format(state->path, true, error)
			  : prepare(state, state->path, error)))
		return 0;
	close_folder(state);
	if (state->stated)
		return error_wrap(error, "--state-dir");
	if (!env->report)
		log_warning("there is no state folder, so wirednsctl can change nothing: %s. Name "
			    "a writable one with --state-dir",
			    error->text);
	return 0;
}

char *state_path(const struct env *env, const char *name)
{
	return state_of(env)->path ? xformat("%s/%s", state_of(env)->path, name) : NULL;
}

char *state_file_for(const struct state *state, const char *folder, const char *key,
		     const char *suffix)
{
	uint8_t digest[SHA256_SIZE];
	char hex[2 * KEY_HASH_BYTES + 1];

	digest_sha256(key, strlen(key), digest);
	for (size_t i = 0; i < KEY_HASH_BYTES; i++)
		snprintf(hex + 2 * i, 3, "%02x", digest[i]);
	return xformat("%s/%s/%s%s", state->path, folder, hex, suffix);
}

#define SETTINGS struct state
static const struct setting settings[] = {
	{ "state-dir", "DIR",
	  "The folder for what must outlast a restart (default " STATE_DIR_DEFAULT ")",
	  SET_TEXT(stated) },
	{ 0 },
};

const struct component state_component = {
	.size = sizeof(struct state),
	.is_source = true,
	.settings = settings,
	.configure = configure,
	.open = open_folder,
	.close = close_folder,
};
