/* `record add` and `record del` for a server. A record is known by its content, not by a name. */
#pragma once

#include "sources/vdns/edit.h"

MUST_CHECK int edit_records(struct edit *edit);
/* For one record by its own name: `json`, which is decoded as `record`, in place of `old`. */
MUST_CHECK int edit_one_record(struct edit *edit, const struct vdns_object *record);
