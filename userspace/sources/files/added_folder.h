/* A file for each added name, in the state folder. */
#pragma once

#include "sources/files/added_storage.h"

#define ADDED_ORIGIN "wirednsctl"

/* Returns with the stored records in the store. A damaged file is reported and left alone. */
NEVER_NULL struct added_storage *added_folder_open(struct env *env);
