/* A failure's cause, in words for the user. Functions that fill one return a negative errno. */
#pragma once

#include <errno.h>

#include "lib/base/alloc.h"

struct error {
	char text[768];
	const char *field; /* of the input, if one is at fault; a static text, or NULL */
};

void error_format(struct error *error, int cause, const char *format, ...) PRINTF_LIKE(3);
void error_prepend(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline int error_code(int cause)
{
	int code = cause > 0 ? -cause : cause;

	return code < 0 ? code : -EIO;
}

/* Bad input: gives -EINVAL. */
#define error_set(error, ...) (error_format(error, 0, __VA_ARGS__), -EINVAL)

/* A system's failure, of either sign: adds its description, and gives it as a negative code. */
#define error_system(error, cause, ...) \
	__extension__({ \
		int code_ = error_code(cause); \
		error_format(error, -code_, __VA_ARGS__); \
		code_; \
	})

/* Puts an error that is already set down to one field of the input: gives -EINVAL. */
#define error_in_field(error, name) ((error)->field = (name), -EINVAL)
#define error_set_in(error, name, ...) \
	(error_format(error, 0, __VA_ARGS__), error_in_field(error, name))

/* Says where an error that is already set happened: gives -EINVAL. */
#define error_wrap(error, ...) (error_prepend(error, __VA_ARGS__), -EINVAL)
