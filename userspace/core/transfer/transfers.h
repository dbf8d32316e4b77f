/* The state that the files of this component share. */
#pragma once

#include "core/transfer/axfr.h"
#include "core/transfer/notify.h"

struct transfers {
	struct env *env;
	zone_rules allowed, notified;

	struct keeper keeper;
	struct axfr_server server;
	struct notifier notifier;

	struct problems problems, logged;
	struct timer review_timer;
	bool is_on;
};
