/* The XML of Contrail's introspection pages. A reply is built as JSON first. */
#pragma once

#include <event2/buffer.h>

#include "lib/base/json.h"

/* Makes `json` a struct of that name, and returns it. Its members are numbered in their order. */
json_object *sandesh_struct(json_object *json, const char *name);
void sandesh_write(struct evbuffer *xml, json_object *response);
