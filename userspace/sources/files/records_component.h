#pragma once

#include "sources/files/added.h"

extern const struct component records_component;

struct added *added_of(const struct env *env);
