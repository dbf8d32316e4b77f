/* Tokens are kept and compared only as their digests, so no comparison's time tells of one. */
#pragma once

#include <openssl/sha.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

struct token_digest {
	uint8_t digest[SHA256_DIGEST_LENGTH];
};

struct token_digest token_of(const char *text);
bool token_equal(const struct token_digest *a, const struct token_digest *b);
/* Refuses a weak one. The error has none of the file's text. */
MUST_CHECK int token_read(const char *path, struct token_digest *token, struct error *error);
