#include "sources/files/file_format.h"

#include <strings.h>

#include "lib/base/text.h"
#include "sources/files/blocklist.h"

static bool ends_with_any(const char *name, const char *const *suffixes)
{
	while (*suffixes && !text_ends_with(name, *suffixes))
		suffixes++;
	return *suffixes;
}

bool file_is_leftover(const char *path)
{
	return ends_with_any(path, TEXTS("~", ".bak", ".backup", ".old", ".orig", ".save", ".swp",
					 ".tmp", ".jnl", ".jbk", ".rpmnew", ".rpmsave")) ||
	       strstr(basename(path), ".dpkg-") || strstr(basename(path), ".ucf-");
}

/* No top-level domain is a date, or has more words after it. */
char *file_original_of(const char *path)
{
	size_t length = strlen(path) - (text_ends_with(path, DB_SUFFIX) ? strlen(DB_SUFFIX) : 0);
	AUTO_FREE char *stem = xformat("%.*s", (int)length, path);
	const char *name = basename(stem), *dot, *end;

	if (!strncasecmp(name, DB_PREFIX, strlen(DB_PREFIX)))
		name += strlen(DB_PREFIX);
	if (!(dot = strrchr(name, '.')))
		return NULL;
	end = strspn(dot + 1, "0123456789") >= strlen("2024") ? dot : strpbrk(dot, "-_ ");
	return end ? xformat("%.*s%s", (int)(end - stem), stem, path + length) : NULL;
}

enum file_format file_format_of(const char *path)
{
	const char *name = basename(path);

	if (ends_with_any(name, TEXTS(".yaml", ".yml", ".json")))
		return FORMAT_OBJECTS;
	if (text_ends_with(name, BLOCKLIST_SUFFIX))
		return FORMAT_BLOCKLIST;
	if (text_ends_with(name, ZONE_SUFFIX))
		return FORMAT_ZONE;
	if (file_is_leftover(name))
		return FORMAT_NONE;
	if (!strcasecmp(name, "hosts") || text_ends_with(name, ".hosts"))
		return FORMAT_HOSTS;
	if (!strncasecmp(name, DB_PREFIX, strlen(DB_PREFIX)) || text_ends_with(name, DB_SUFFIX))
		return FORMAT_DB;
	return FORMAT_NONE;
}
