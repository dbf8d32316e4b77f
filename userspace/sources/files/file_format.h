/* What a file holds, by its name. */
#pragma once

#include <stdbool.h>

#define ZONE_SUFFIX ".zone"
#define DB_PREFIX "db."
#define DB_SUFFIX ".db"

enum file_format {
	FORMAT_NONE,
	FORMAT_OBJECTS,
	FORMAT_BLOCKLIST,
	FORMAT_ZONE,
	/* Other programs' files have such names too, so the text must bear these two out. */
	FORMAT_DB,
	FORMAT_HOSTS,
};

enum file_format file_format_of(const char *path);
/* Whether it is named like a copy or a journal that an editor, a package manager or BIND leaves. */
bool file_is_leftover(const char *path);
/* For a name such as db.example.com-old or db.example.com.20240101, the path less that; or NULL. */
char *file_original_of(const char *path);

static inline bool format_is_tentative(enum file_format format)
{
	return format == FORMAT_DB || format == FORMAT_HOSTS;
}

static inline bool format_is_zone(enum file_format format)
{
	return format == FORMAT_ZONE || format == FORMAT_DB;
}
