/* Hosts files: an address on each line, and then its names. */
#pragma once

#include "sources/files/dnsendpoint.h"

/*
 * Appends the addresses and their PTR records. A bad line or name is refused alone. If there is
 * nothing else it gives -ENOMSG, with "LINE: cause", as it does -EINVAL for too much memory.
 */
MUST_CHECK int hosts_parse(const char *text, const struct decoding *decoding,
			   changeset_vector *changesets, struct error *error);
