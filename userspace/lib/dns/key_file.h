/* TSIG keys as BIND's `key` statements. An error never has any part of a secret. */
#pragma once

#include "lib/dns/tsig.h"

#define TSIG_KEYS_MAX 4096

/* Both append to `keys`, and say at which line they failed. */
MUST_CHECK int key_file_parse(const char *text, tsig_keys *keys, struct error *error);
MUST_CHECK int key_file_read(const char *path, tsig_keys *keys, struct error *error);
