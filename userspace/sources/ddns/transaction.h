/* One UPDATE on its way through the storage of its zone. */
#pragma once

#include "core/env.h"
#include "sources/ddns/draft.h"

struct transaction {
	struct env *env;
	struct worker *worker;
	struct update_message message;
	uint32_t view;    /* whose zone it is */
	uint32_t vm_link; /* not 0: it is not signed, and came from the VM on this link */
	char *sender;     /* for the log */

	/* In the loop, once the change is stored and in the store, or the draft has failed. */
	void (*done)(struct transaction *transaction);
	struct draft draft;
	char *summary; /* of the changes; NULL if there are none */
};
