#include "lib/base/base64.h"

#include <openssl/evp.h>

bool base64_decode(const char *text, byte_vector *bytes)
{
	EVP_ENCODE_CTX *decoder = must(EVP_ENCODE_CTX_new());
	size_t length = strlen(text);
	int size = 0, last = 0;
	unsigned char *out;
	bool ok;

	vector_reserve(bytes, length + 1);
	out = bytes->items + bytes->count;
	EVP_DecodeInit(decoder);
	/* OpenSSL would take a dash for the end of a PEM block. */
	ok = !strchr(text, '-') &&
	     EVP_DecodeUpdate(decoder, out, &size, (const void *)text, (int)length) >= 0 &&
	     EVP_DecodeFinal(decoder, out + size, &last) >= 0;
	EVP_ENCODE_CTX_free(decoder);
	bytes->count += ok ? (size_t)(size + last) : 0;
	bytes->items[bytes->count] = 0;
	return ok;
}

char *base64_encode(const void *bytes, size_t size)
{
	char *text = xzalloc(size / 3 * 4 + 5);

	EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
	return text;
}
