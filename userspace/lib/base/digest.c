/* OpenSSL's newer calls load its configuration and providers, and so can fail. These cannot. */
#define OPENSSL_API_COMPAT 10101

#include "lib/base/digest.h"

#include <openssl/sha.h>

void digest_sha1(const void *data, size_t size, uint8_t digest[SHA1_SIZE])
{
	SHA_CTX hash;

	SHA1_Init(&hash);
	SHA1_Update(&hash, data, size);
	SHA1_Final(digest, &hash);
}

void digest_sha256(const void *data, size_t size, uint8_t digest[SHA256_SIZE])
{
	SHA256_CTX hash;

	SHA256_Init(&hash);
	SHA256_Update(&hash, data, size);
	SHA256_Final(digest, &hash);
}
