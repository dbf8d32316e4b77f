#include "lib/base/log.h"

#include <pthread.h>
#include <stdio.h>

#include "lib/base/bucket.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/log_queue.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"

#define BURST_LINES 500
#define LINES_PER_SECOND 10
#define FORMATS 509

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static _Atomic bool writes_json;
static pthread_mutex_t limits_lock = PTHREAD_MUTEX_INITIALIZER;
static struct limit {
	const char *format;
	struct bucket lines;
	uint64_t left_out;
} limits[FORMATS];

void log_set_level(enum log_level level)
{
	threshold = level;
}

void log_set_json(bool is_json)
{
	writes_json = is_json;
}

static char *json_line(const char *level, const char *text, json_object *fields)
{
	AUTO_PUT json_object *line = json_object_new_object();
	uint64_t now = clock_unix_us();
	char stamp[48];

	snprintf(stamp, sizeof(stamp), "%.19s.%06uZ",
		 time_text((time_t)(now / 1000000), false).text, (unsigned)(now % 1000000));
	json_set_text(line, "time", stamp);
	json_set_text(line, "level", level);
	json_set_text(line, "message", text);
	if (fields) {
		json_object_object_foreach (fields, key, value)
			json_object_object_add(line, key, json_object_get(value));
	}
	return xformat("%s\n", json_format(line, false));
}

static char *format_line(enum log_level level, const char *text, json_object *fields)
{
	static const char *const names[] = { "error", "warning", "info", "debug" };
	AUTO_FREE char *safe = text_printable(text);

	return writes_json ? json_line(names[level], safe, fields)
			   : xformat("%s: %s\n", names[level], safe);
}

static void print(enum log_level level, const char *format, va_list arguments)
{
	AUTO_FREE char *text = xvformat(format, arguments), *line = format_line(level, text, NULL);

	/* In one piece, which fprintf() does not promise. */
	fputs(line, stderr);
}

static char *describe_gap(uint64_t count)
{
	AUTO_FREE char *text = xformat("%llu lines were dropped here, since the log was not read",
				       (unsigned long long)count);

	return format_line(LOG_LEVEL_WARNING, text, NULL);
}

void log_stop_blocking(void)
{
	log_queue_start(describe_gap);
}

void log_unlimited(enum log_level level, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (level <= threshold)
		print(level, format, arguments);
	va_end(arguments);
}

void log_fields(enum log_level level, const char *message, json_object *fields, const char *suffix)
{
	AUTO_FREE char *text = xformat("%s%s", message, writes_json ? "" : suffix), *line = NULL;

	if (level > threshold)
		return;
	line = format_line(level, text, fields);
	fputs(line, stderr);
}

/* One each, or a flood of one kind would silence another. */
static struct limit *limit_of(const char *format)
{
	size_t at = (uintptr_t)format % FORMATS;

	for (size_t i = 0; i < FORMATS && limits[at].format && limits[at].format != format; i++)
		at = (at + 1) % FORMATS;
	limits[at].format = format;
	return &limits[at];
}

static bool take_token(enum log_level level, const char *format)
{
	struct limit *limit;
	uint64_t left_out = 0;
	bool has_token;

	pthread_mutex_lock(&limits_lock);
	limit = limit_of(format);
	limit->lines.per_second = BURST_LINES;
	/* A bucket holds a second's worth, so this one gets a slow clock. */
	has_token = bucket_take(&limit->lines, clock_now_ms() * LINES_PER_SECOND / BURST_LINES, 0);
	if (has_token)
		left_out = limit->left_out;
	limit->left_out = has_token ? 0 : limit->left_out + 1;
	pthread_mutex_unlock(&limits_lock);
	if (left_out)
		log_unlimited(level,
			      "%llu lines like the next were left out, since they came too fast",
			      (unsigned long long)left_out);
	return has_token;
}

void log_write(enum log_level level, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (level <= threshold && (level == LOG_LEVEL_DEBUG || take_token(level, format)))
		print(level, format, arguments);
	va_end(arguments);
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
