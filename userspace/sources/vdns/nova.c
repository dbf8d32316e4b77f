#include "sources/vdns/nova.h"

#include <ctype.h>

#include "lib/base/text.h"

#define NAME_BYTES_MAX 255

/* A server in any other state may have a guest that runs, even in ERROR. */
static const char *const stopped_states[] = {
	"SHUTOFF", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "SOFT_DELETED", "DELETED", NULL
};

struct listing {
	json_object *vms, *servers;
};

/* A display name is any text. Like Nova, we make hyphens of its spaces and drop other signs. */
static char *host_name_of(const char *display_name)
{
	char *name = text_trimmed(display_name), *end = name;

	for (const char *at = name; *at && end - name < NAME_BYTES_MAX; at++) {
		if (isalnum((unsigned char)*at) || strchr("-_. ", *at))
			*end++ = (char)(*at == ' ' ? '-' : *at);
	}
	*end = '\0';
	return name;
}

static int read_server(json_object *item, void *context, struct error *error UNUSED)
{
	const char *id = json_get_text(item, "id"), *display_name = json_get_text(item, "name"),
		   *status = json_get_text(item, "status");
	const struct listing *listing = context;
	AUTO_FREE char *name = NULL;
	struct error ignored;
	json_object *server;

	if (!display_name || !status || !json_get(listing->vms, id))
		return 0;
	name = host_name_of(display_name);
	server = json_set_object(listing->servers, id);
	json_set_text(server, "hostname", *name ? name : NULL);
	json_set_bool(server, "running", text_to_choice(status, stopped_states, &ignored) < 0);
	return 0;
}

int nova_read_servers(struct openstack *client, json_object *vms, json_object **servers,
		      struct error *error)
{
	struct listing listing = { vms, json_object_new_object() };
	struct openstack_list list = { OPENSTACK_COMPUTE, "servers/detail", "all_tenants=1",
				       read_server, .context = &listing };

	json_object_object_foreach (vms, id, vm) {
		if (vm)
			json_share(listing.servers, id, json_get(*servers, id));
	}
	json_object_put(*servers);
	*servers = listing.servers;
	return openstack_list(client, &list, error);
}
