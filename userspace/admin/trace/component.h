#pragma once

#include "admin/trace/tracer.h"

extern const struct component trace_component;

/* Appends a line for each of the latest queries. They are kept only from the first call on. */
MUST_CHECK int trace_list_recent(const struct env *env, json_object *lines, struct error *error);

static inline struct tracer *tracer_of(const struct env *env)
{
	return env_find(env, &trace_component);
}
