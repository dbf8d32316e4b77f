/* PTR records for addresses, and TXT records that name an owner as ExternalDNS's registry does. */
#pragma once

#include "sources/externaldns/resource.h"

/* For an A or AAAA set. */
void add_pointers(const struct externaldns_options *options, struct candidate *parent);
/* If --txt-owner-id asks for one. */
void add_owner_text(const struct externaldns_options *options, struct candidate *parent);
