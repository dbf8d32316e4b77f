/* Writes the fields of a message in protobuf's encoding. */
#pragma once

#include <stdint.h>

#include "lib/base/vector.h"

enum protobuf_wire_type {
	PROTOBUF_VARINT = 0,
	PROTOBUF_FIXED64 = 1,
	PROTOBUF_BYTES = 2,
	PROTOBUF_FIXED32 = 5,
};

static inline void pb_put_varint(byte_vector *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vector_push(out, (uint8_t)(value | 0x80));
	vector_push(out, (uint8_t)value);
}

static inline void pb_put_number(byte_vector *out, unsigned field, uint64_t value)
{
	pb_put_varint(out, field << 3 | PROTOBUF_VARINT);
	pb_put_varint(out, value);
}

static inline void pb_put_fixed32(byte_vector *out, unsigned field, uint32_t value)
{
	pb_put_varint(out, field << 3 | PROTOBUF_FIXED32);
	for (unsigned shift = 0; shift < 32; shift += 8)
		vector_push(out, (uint8_t)(value >> shift));
}

static inline void pb_put_bytes(byte_vector *out, unsigned field, const void *bytes, size_t size)
{
	pb_put_varint(out, field << 3 | PROTOBUF_BYTES);
	pb_put_varint(out, size);
	if (size)
		vector_append(out, bytes, size);
}

/* With NULL the field is left out. */
static inline void pb_put_text(byte_vector *out, unsigned field, const char *text)
{
	if (text)
		pb_put_bytes(out, field, text, strlen(text));
}
