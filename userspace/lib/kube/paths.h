/* Where things are in the API. */
#pragma once

#include "lib/base/json.h"

/* A version's own path, at which it lists its resources. */
NEVER_NULL char *version_path(const char *api_version);
/* With a `namespace` that is NULL or empty, it is that of all. */
NEVER_NULL char *collection_path(const char *api_version, const char *namespace,
				 const char *plural);
/* The other way: a collection's path for all namespaces. `*namespace` may be set to NULL. */
NEVER_NULL char *path_without_namespace(const char *path, char **namespace);
/* The same path below /apis/GROUP, in another version of that group. */
NEVER_NULL char *path_in_version(const char *path, const char *version);

/* The kind in lower case, with an s. */
NEVER_NULL char *usual_plural(const char *kind);
/* The kind's plural in that list of resources, or NULL. */
const char *discovered_plural(json_object *list, const char *kind);

/* Replaces a path that has a query with a longer one, unless the value is NULL. */
void path_add_parameter(char **path, const char *key, const char *value);
