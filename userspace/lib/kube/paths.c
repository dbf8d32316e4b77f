#include "lib/kube/paths.h"

#include <ctype.h>
#include <curl/curl.h>

#include "lib/base/text.h"

char *version_path(const char *api_version)
{
	return xformat("/api%s/%s", strchr(api_version, '/') ? "s" : "", api_version);
}

char *collection_path(const char *api_version, const char *namespace, const char *plural)
{
	AUTO_FREE char *version = version_path(api_version);

	return namespace && *namespace ? xformat("%s/namespaces/%s/%s", version, namespace, plural)
				       : xformat("%s/%s", version, plural);
}

char *path_without_namespace(const char *path, char **namespace)
{
	const char *start = strstr(path, "/namespaces/");
	const char *name = start ? start + strlen("/namespaces/") : NULL;
	const char *plural = name ? strchr(name, '/') : NULL;

	*namespace = plural ? must(strndup(name, (size_t)(plural - name))) : NULL;
	return plural ? xformat("%.*s%s", (int)(start - path), path, plural) : xstrdup(path);
}

char *path_in_version(const char *path, const char *version)
{
	const char *start = strchrnul(path + strlen("/apis/"), '/');

	return xformat("%.*s/%s%s", (int)(start - path), path, version,
		       strchrnul(start + !!*start, '/'));
}

char *usual_plural(const char *kind)
{
	char *plural = xformat("%ss", kind);

	for (char *at = plural; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return plural;
}

const char *discovered_plural(json_object *list, const char *kind)
{
	json_for_each (resource, json_get(list, "resources")) {
		const char *name = json_get_text(resource, "name");

		if (name && !strchr(name, '/') && text_equal(json_get_text(resource, "kind"), kind))
			return name;
	}
	return NULL;
}

void path_add_parameter(char **path, const char *key, const char *value)
{
	char *escaped, *longer;

	if (!value)
		return;
	escaped = must(curl_easy_escape(NULL, value, 0));
	longer = xformat("%s&%s=%s", *path, key, escaped);
	curl_free(escaped);
	free(*path);
	*path = longer;
}
