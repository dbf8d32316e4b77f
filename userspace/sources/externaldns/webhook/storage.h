/* Where the webhook's endpoints are kept. All of it blocks. */
#pragma once

#include "core/store/diagnostics.h"
#include "lib/base/error.h"
#include "lib/base/json.h"

/* `unserved` gets the endpoints that are kept where no node reads them. */
struct storage {
	/* Appends all endpoints. */
	int (*load)(struct storage *storage, json_object *endpoints, diagnostic_vector *unserved,
		    struct error *error);
	/* After a load, replaces them: all, or none. -EBUSY: load again. */
	int (*save)(struct storage *storage, json_object *endpoints, diagnostic_vector *unserved,
		    struct error *error);
	void (*close)(struct storage *storage);
};
