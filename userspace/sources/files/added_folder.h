/* A file for each added name, in the state folder. */
#pragma once

#include "sources/files/added_storage.h"

#define ADDED_ORIGIN "wirednsctl"

/* Returns with the stored records in the store. A damaged file is reported and left alone. */
NEVER_NULL struct added_storage *added_folder_open(struct env *env);
/* Appends what the files have now. It blocks, and works from any thread. */
MUST_CHECK int added_folder_read(struct added_storage *storage, added_changes *all,
				 struct error *error);
