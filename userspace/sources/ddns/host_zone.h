/* An UPDATE of one of the host's zones, which changes what `record add` does. */
#pragma once

#include "sources/ddns/transaction.h"

void host_zone_update(struct transaction *transaction);
