/* An UPDATE of a virtual DNS server's zone, which changes what `record add ... vdns` does. */
#pragma once

#include "sources/ddns/transaction.h"

void tenant_zone_update(struct transaction *transaction);
