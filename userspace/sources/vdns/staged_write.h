/*
 * Replaces a set of records in one step, in a storage that writes one object at a time. A marker
 * record is made first. Labels tie the old records to its presence and the new ones to its absence,
 * so deleting it switches them all, for every host that watches and after a crash too.
 */
#pragma once

#include "sources/vdns/storage.h"

/* Each change adds or removes a record of one server. If none adds, the first is not staged yet. */
MUST_CHECK int staged_write(const struct vdns_storage *storage, struct vdns_model *model,
			    const vdns_changes *changes, struct error *error);
