/*
 * An XML element as JSON: an attribute is a text under "@NAME", its children of one name are an
 * array under that name, and its own text is under "text()".
 */
#pragma once

#include "lib/base/json.h"

#define XML_BYTES_MAX (4 << 20)
#define XML_DEPTH_MAX 8 /* deeper elements are left out */

/* Returns the root element, or NULL if the text is too long or not well-formed. */
json_object *xml_parse(const char *text);

/* The first of that name. `element` may be NULL, as for the functions below. */
static inline json_object *xml_child(const json_object *element, const char *name)
{
	json_object *children = json_get(element, name);

	return json_length(children) ? json_object_array_get_idx(children, 0) : NULL;
}

static inline const char *xml_text(const json_object *element)
{
	return json_get_text(element, "text()");
}

/* An attribute of the first child of that name. */
static inline const char *xml_get(const json_object *element, const char *child, const char *key)
{
	return json_get_text(xml_child(element, child), key);
}
