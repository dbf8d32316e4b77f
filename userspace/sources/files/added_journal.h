/*
 * Each added name has a file. A change to several is first written whole, as the journal, so that
 * after a crash it holds for all of them or for none. These calls block.
 */
#pragma once

#include "core/state.h"
#include "sources/files/added_storage.h"

MUST_CHECK int added_file_write(const struct state *state, const struct added_change *change,
				struct error *error);

MUST_CHECK int added_journal_write(const struct state *state, const added_changes *changes,
				   struct error *error);
/* Appends nothing if there is none. */
MUST_CHECK int added_journal_read(const struct state *state, added_changes *changes,
				  struct error *error);
/* Writes the files of the changes that it has, and removes it. */
MUST_CHECK int added_journal_replay(const struct state *state, const added_changes *changes,
				    struct error *error);
/* Reads and replays it, if there is one. */
MUST_CHECK int added_journal_finish(const struct state *state, struct error *error);
