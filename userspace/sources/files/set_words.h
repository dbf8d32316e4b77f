/* `record set` takes any number of data, so a slip among its words would be taken for some. */
#pragma once

#include "lib/base/json.h"

MUST_CHECK int check_set_words(const char *type, json_object *data, struct error *error);
