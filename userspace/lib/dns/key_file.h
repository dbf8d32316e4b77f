/* TSIG keys as BIND's `key` statements. An error never has any part of a secret. */
#pragma once

#include "lib/dns/tsig.h"

#define TSIG_KEYS_MAX 4096

/* For a flag that names no key: says which there are. */
NEVER_NULL char *key_names_text(const tsig_keys *keys);

/* Both append to `keys`, and say at which line they failed. */
MUST_CHECK int key_file_parse(const char *text, tsig_keys *keys, struct error *error);
MUST_CHECK int key_file_read(const char *path, tsig_keys *keys, struct error *error);
