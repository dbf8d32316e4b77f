/* Kubernetes label selectors. Labels are a JSON object of texts, or NULL for none. */
#pragma once

#include "base/alloc.h"
#include "base/json.h"

/* Whether each of `wanted`, which may be NULL, is among the labels. */
bool labels_include(json_object *labels, json_object *wanted);
bool label_is_true(json_object *labels, const char *key);

/* A LabelSelector. An empty one matches everything; an unknown operator matches nothing. */
bool selector_matches(json_object *selector, json_object *labels);

/* `wanted` as a watch's labelSelector; NULL if it is empty. */
char *labels_as_selector(json_object *wanted);

bool texts_include(json_object *texts, const char *text);
