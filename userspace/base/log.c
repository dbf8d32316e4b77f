#include "base/log.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static enum log_level threshold = LOG_LEVEL_INFO;

void log_set_level(enum log_level level)
{
	threshold = level;
}

void log_write(enum log_level level, const char *format, ...)
{
	static const char *const names[] = { "error", "warning", "info", "debug" };
	va_list arguments;
	char *text, *safe;

	if (level > threshold)
		return;
	va_start(arguments, format);
	text = xvformat(format, arguments);
	va_end(arguments);
	safe = text_printable(text);
	fprintf(stderr, "%s: %s\n", names[level], safe);
	free(safe);
	free(text);
}

void log_library(const char *format, va_list arguments)
{
	char *text, *rest;

	if (threshold < LOG_LEVEL_DEBUG)
		return;
	text = xvformat(format, arguments);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		log_debug("%s", line);
	free(text);
}
