/* Zones that have more than one file, or one that has not been read. */
#pragma once

#include "sources/files/record_file.h"

/* Sets each file's `main_file`, and fills an empty list as transfers_await_files() takes it. */
void zone_files_compare(const file_vector *files, zone_rules *unread);
