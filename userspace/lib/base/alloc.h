/*
 * Allocation that does not fail: out of memory, the process ends. The pinned programs go on
 * answering, and every input has a size limit, so nothing is gained by limping on.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* A list of texts that ends with NULL. */
#define TEXTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* As offsetof(), but it compiles only if the field has that type. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define OFFSET_OF_TYPE(owner, field, type) \
	_Generic(((owner *)0)->field, type : offsetof(owner, field))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define SWAP(a, b) \
	do { \
		__typeof__(a) swapped_ = (a); \
		(a) = (b); \
		(b) = swapped_; \
	} while (0)
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))

/* Ends the process if `pointer`, which a library allocated, is NULL. */
NEVER_NULL void *must(void *pointer);

NEVER_NULL void *xzalloc(size_t size);
NEVER_NULL void *xrealloc(void *pointer, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xformat(const char *format, ...) PRINTF_LIKE(1);
NEVER_NULL char *xvformat(const char *format, va_list arguments);

/* Of a struct with `size` bytes in its last member, which may start within the struct's padding. */
#define FLEXIBLE_SIZE(type, member, size) \
	(offsetof(type, member) + (size) > sizeof(type) ? offsetof(type, member) + (size) \
							: sizeof(type))

/* Sets the allocator up for large bursts of small blocks. */
void memory_tune(void);

/* For a local pointer with an initial value: it is freed when its block ends, by any way out. */
#define AUTO_FREE __attribute__((cleanup(free_pointer_at)))

static inline void free_pointer_at(void *variable)
{
	void *pointer;

	memcpy(&pointer, variable, sizeof(pointer));
	free(pointer);
}
