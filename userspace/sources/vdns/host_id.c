#include "sources/vdns/host_id.h"

#include <stdio.h>

#include "lib/base/digest.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/dns/wire.h"

#define FORMAT 1
#define FILE_MAX 4096

static char *load_or_make(const char *path, struct error *error)
{
	int err;
	AUTO_PUT json_object *json = file_read_json(path, FILE_MAX, &err, error);
	AUTO_FREE char *made = xformat("%08x%08x", random_u32(), random_u32());
	AUTO_FREE char *text = xformat("{\"format\": %d, \"id\": \"%s\"}\n", FORMAT, made);

	if (err == -ENOENT)
		return file_replace(path, text, strlen(text), error) ? NULL : xstrdup(made);
	if (json_get_number(json, "format") == FORMAT && json_get_text(json, "id"))
		return xstrdup(json_get_text(json, "id"));
	if (!err)
		error_format(error, 0, "%s is damaged, or not of format %d", path, FORMAT);
	return NULL;
}

/* The machine's ID is mixed in, since a cloned disk has the state folder too. */
void host_id_load(const struct state *state, struct vdns_settings *settings)
{
	AUTO_FREE char *path = state_path(state->env, STATE_HOST_ID);
	AUTO_FREE char *machine = NULL, *both = NULL;
	uint8_t digest[SHA256_SIZE];
	struct error error;
	AUTO_FREE char *stored = path ? load_or_make(path, &error) : NULL;

	if (path && !stored)
		log_warning("this host has no stored ID, so other hosts know it only by its "
			    "--host-name: %s",
			    error.text);
	both = xformat("%s %s", stored ? stored : settings->host_name,
		       file_read_text("/etc/machine-id", FILE_MAX, &machine, &error) ? ""
										     : machine);
	digest_sha256(both, strlen(both), digest);
	snprintf(settings->host_id, sizeof(settings->host_id), "%08x%08x", wire_get_u32(digest),
		 wire_get_u32(digest + 4));
}
