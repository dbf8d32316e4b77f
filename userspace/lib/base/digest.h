/* Hashes whose values are stored, or must be alike on all hosts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SHA1_SIZE 20
#define SHA256_SIZE 32

void digest_sha1(const void *data, size_t size, uint8_t digest[SHA1_SIZE]);
void digest_sha256(const void *data, size_t size, uint8_t digest[SHA256_SIZE]);
