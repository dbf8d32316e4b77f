#include "admin/web/token.h"

#include <openssl/crypto.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define FILE_BYTES_MAX 4096
#define LENGTH_MIN 16
#define DISTINCT_MIN 6
#define ADVICE ": make one with `openssl rand -hex 32`"

struct token_digest token_of(const char *text)
{
	struct token_digest token;

	SHA256((const uint8_t *)text, strlen(text), token.digest);
	return token;
}

bool token_equal(const struct token_digest *a, const struct token_digest *b)
{
	return !CRYPTO_memcmp(a->digest, b->digest, sizeof(a->digest));
}

int token_read(const char *path, struct token_digest *token, struct error *error)
{
	AUTO_VECTOR byte_vector bytes = { 0 };
	AUTO_FREE char *text = NULL;
	size_t distinct = 0;

	if (file_read(path, FILE_BYTES_MAX, &bytes, error))
		return -EINVAL;
	if (text_normalize(&bytes, error))
		return error_wrap(error, "%s", path);
	text = text_trimmed((const char *)bytes.items);
	if (!*text)
		return error_set(error, "%s has no token" ADVICE, path);
	for (const char *at = text; *at; at++) {
		if (*at < '!' || *at > '~')
			return error_set(error, "%s must have one word of printable ASCII" ADVICE,
					 path);
		distinct += strchr(text, *at) == at;
	}
	if (strlen(text) < LENGTH_MIN || distinct < DISTINCT_MIN)
		return error_set(error,
				 "the token in %s is too weak, since it needs at least %d "
				 "characters, %d of them different" ADVICE,
				 path, LENGTH_MIN, DISTINCT_MIN);
	*token = token_of(text);
	return 0;
}
