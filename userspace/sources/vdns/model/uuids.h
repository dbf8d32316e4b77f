/* An object's UUID is made from its kind and its name, so it is the same on every host. */
#pragma once

#include "sources/vdns/model/model.h"

struct uuid_text {
	char text[sizeof("00000000-0000-0000-0000-000000000000")];
};

/* That of version 5 for "KIND KEY". */
struct uuid vdns_uuid(const char *kind, const char *key);
struct uuid_text uuid_text(const struct uuid *uuid);
/* With or without its hyphens. */
MUST_CHECK bool uuid_parse(const char *text, struct uuid *uuid);
/* For vector_sort(), of anything that starts with one. */
int uuid_compare(const void *a, const void *b);

/* Sorted, and with those that are not active. It lasts until an object of the kind changes. */
const uuid_entries *vdns_by_uuid(struct vdns_model *model, enum vdns_kind kind);
/* The index of the first that is not below `uuid`. */
size_t uuid_entries_seek(const uuid_entries *entries, const struct uuid *uuid);
