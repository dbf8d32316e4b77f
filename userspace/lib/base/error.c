#include "lib/base/error.h"

#include <stdio.h>

#define ELLIPSIS "..."

/* A long message loses its middle: the place is at its start and the cause at its end. */
static void store(struct error *error, char *text)
{
	const int half = (int)(sizeof(error->text) - sizeof(ELLIPSIS)) / 2;
	size_t length = strlen(text);

	if (length < sizeof(error->text))
		memcpy(error->text, text, length + 1);
	else
		snprintf(error->text, sizeof(error->text), "%.*s" ELLIPSIS "%.*s", half, text, half,
			 text + length - half);
	free(text);
}

void error_format(struct error *error, int cause, const char *format, ...)
{
	char description[128], *text;
	va_list arguments;

	va_start(arguments, format);
	text = xvformat(format, arguments);
	va_end(arguments);
	store(error,
	      cause ? xformat("%s: %s", text, strerror_r(cause, description, sizeof(description)))
		    : xstrdup(text));
	error->field = NULL;
	free(text);
}

void error_prepend(struct error *error, const char *format, ...)
{
	va_list arguments;
	char *place;

	va_start(arguments, format);
	place = xvformat(format, arguments);
	va_end(arguments);
	store(error, xformat("%s: %s", place, error->text));
	free(place);
}
