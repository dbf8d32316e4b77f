/* Short ways to build and read json-c values. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

#define JSON_BYTES_MAX (1 << 30)
#define JSON_DEPTH_MAX 32

struct json_options {
	int depth_max;
	bool is_strict; /* no comments, no text after the value, and only UTF-8 */
};

/*
 * Parses at most JSON_BYTES_MAX bytes. With no `options` it is lenient, and nests to
 * JSON_DEPTH_MAX. Returns NULL for a failure, and for JSON's null, which leaves the text of `error`
 * empty. `error` may be NULL.
 */
json_object *json_parse(const char *text, const struct json_options *options, struct error *error);

static inline void json_set_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static inline void json_set_number(json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

/* Null unless it is known. */
static inline void json_set_number_if(json_object *object, const char *key, bool is_known,
				      uint64_t number)
{
	json_object_object_add(object, key, is_known ? json_object_new_uint64(number) : NULL);
}

static inline void json_set_bool(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
}

/* These three return the new, empty value, which its parent owns. */
static inline json_object *json_set_object(json_object *object, const char *key)
{
	json_object *child = json_object_new_object();

	json_object_object_add(object, key, child);
	return child;
}

static inline json_object *json_set_array(json_object *object, const char *key)
{
	json_object *child = json_object_new_array();

	json_object_object_add(object, key, child);
	return child;
}

static inline json_object *json_append_object(json_object *array)
{
	json_object *child = json_object_new_object();

	json_object_array_add(array, child);
	return child;
}

static inline void json_append_text(json_object *array, const char *text)
{
	json_object_array_add(array, json_object_new_string(text));
}

static inline void json_set_texts(json_object *object, const char *key, const string_vector *texts)
{
	json_object *array = json_set_array(object, key);

	vector_for_each (text, texts)
		json_append_text(array, *text);
}

/* NULL if `object` is no object, or has no such member. */
static inline json_object *json_get(const json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

/* A string, number or boolean as text; NULL for anything else. */
static inline const char *json_text(json_object *value)
{
	if (json_object_is_type(value, json_type_object) ||
	    json_object_is_type(value, json_type_array))
		return NULL;
	return json_object_get_string(value);
}

static inline const char *json_get_text(const json_object *object, const char *key)
{
	return json_text(json_get(object, key));
}

/* 0 or false if it is missing. */
static inline uint64_t json_get_number(const json_object *object, const char *key)
{
	return json_object_get_uint64(json_get(object, key));
}

static inline bool json_get_bool(const json_object *object, const char *key)
{
	return json_object_get_boolean(json_get(object, key));
}

/* The value at the end of several keys; NULL if any is missing. */
#define json_at(object, ...) json_follow(object, (const char *const[]){ __VA_ARGS__, NULL })
#define json_text_at(object, ...) json_text(json_at(object, __VA_ARGS__))

static inline json_object *json_follow(json_object *object, const char *const *keys)
{
	while (*keys)
		object = json_get(object, *keys++);
	return object;
}

/* 0 for anything but an array. */
static inline size_t json_length(const json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static inline json_object **json_items(json_object *array)
{
	return json_length(array) ? (json_object **)json_object_get_array(array)->array : NULL;
}

/* The next item that is not null, or NULL at the end. */
static inline json_object *json_next(json_object ***at, json_object **end)
{
	while (*at != end) {
		json_object *item = *(*at)++;

		if (item)
			return item;
	}
	return NULL;
}

/* Skips nulls, and visits nothing unless `array` is one. It is evaluated more than once. */
#define json_for_each(item, array) \
	for (json_object **item##_at = json_items(array), \
			 **item##_end = item##_at ? item##_at + json_length(array) : NULL, *item; \
	     (item = json_next(&item##_at, item##_end));)

/* A single value counts as a list of one. */
static inline size_t json_text_count(json_object *value)
{
	return json_text(value) ? 1 : json_length(value);
}

/* Empty for an item that is no text. */
static inline const char *json_text_item(json_object *value, size_t index)
{
	const char *text =
		json_text(json_length(value) ? json_object_array_get_idx(value, index) : value);

	return text ? text : "";
}

/* Adds another reference to `value`, unless that is NULL. */
static inline void json_share(json_object *object, const char *key, json_object *value)
{
	if (value)
		json_object_object_add(object, key, json_object_get(value));
}

static inline void json_append_shared(json_object *array, json_object *value)
{
	if (value)
		json_object_array_add(array, json_object_get(value));
}

/* Appends the object's values, in the order in which their keys were first added. */
static inline void json_append_values(json_object *array, json_object *object)
{
	json_object_object_foreach (object, unused, value) {
		(void)unused;
		json_append_shared(array, value);
	}
}

/* As AUTO_FREE. */
#define AUTO_PUT __attribute__((cleanup(json_put_at)))

static inline void json_put_at(json_object **variable)
{
	json_object_put(*variable);
}

/* For a callback that takes any pointer. */
static inline void json_release(void *value)
{
	json_object_put(value);
}

/*
 * Always UTF-8: any other byte in a string is spelled \xNN, as in the log. The text lives until the
 * value is freed or formatted again.
 */
const char *json_format(json_object *value, bool pretty);

/* With every byte as it is, for what only we read back: a link's name need not be UTF-8. */
static inline const char *json_format_exact(json_object *value, bool pretty)
{
	return json_object_to_json_string_ext(
		value, JSON_C_TO_STRING_NOSLASHESCAPE |
			       (pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0));
}
