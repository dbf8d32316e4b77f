/* One cloud of clouds.yaml and secure.yaml, found and read as openstacksdk does. */
#pragma once

#include "lib/http/client.h"

#define CLOUDS_FILE_BYTES_MAX (1 << 20)

enum openstack_service {
	OPENSTACK_IDENTITY,
	OPENSTACK_NETWORK,
	OPENSTACK_COMPUTE,
	OPENSTACK_SERVICE_COUNT,
};

/* As in Keystone's catalog. */
extern const char *const openstack_service_types[OPENSTACK_SERVICE_COUNT];

struct cloud {
	char *path;         /* of its clouds.yaml */
	char *tokens_url;   /* Keystone's */
	json_object *login; /* the request's body */
	struct http_client_tls tls;
	struct cloud_service {
		char *url; /* NULL: it is the catalog's, for these two */
		char *interface;
		char *region; /* NULL: any */
	} services[OPENSTACK_SERVICE_COUNT];
};

/* `cloud` is zeroed, and needs cloud_free() even after a failure. */
MUST_CHECK int cloud_read(struct cloud *cloud, const char *name, struct error *error);
/* The same for the settings of one cloud, whose keys have no hyphens. */
MUST_CHECK int cloud_decode(struct cloud *cloud, json_object *settings, struct error *error);
void cloud_free(struct cloud *cloud);

/* Returns the URL with the API's version, which it may have had; or NULL if it is not to be used.
 */
char *cloud_api_url(enum openstack_service service, const char *url, struct error *error);
