/* Contrail's types of object, and how one is found in the model. */
#pragma once

#include "admin/api/request.h"
#include "sources/vdns/model/uuids.h"

enum api_type_index {
	TYPE_DOMAIN,
	TYPE_PROJECT,
	TYPE_SERVER,
	TYPE_RECORD,
	TYPE_IPAM,
	TYPE_NETWORK,
	TYPE_INTERFACE,
	TYPE_VM, /* the model has only interfaces, so each stands for a VM too */
	TYPE_FLOATING_IP,
	TYPE_COUNT,
};

struct api_type {
	const char *name;
	const char *member;  /* what its children's and references' properties start with */
	enum vdns_kind kind; /* VDNS_KIND_COUNT: it exists only as a part of other objects' names */
	unsigned parts;      /* of its fq_name */
	const struct api_type *parent;
	bool is_writable;
};

extern const struct api_type api_types[TYPE_COUNT];

#define api_for_each_type(type) \
	for (const struct api_type *(type) = api_types; (type) < api_types + TYPE_COUNT; (type)++)

struct api_object {
	const struct api_type *type;
	/* Of a domain or a project, any object in it; or NULL for the default one. */
	struct vdns_object *object;
};

/* NULL if there is none. */
const struct api_type *api_type_named(const char *name);
const struct api_type *api_type_of(const struct vdns_object *object);
static inline bool api_is_scope(const struct api_type *type)
{
	return type->kind == VDNS_KIND_COUNT;
}

/* Its colon-joined name. */
NEVER_NULL char *api_key(struct api_object object);
/* The first parts of a key, as many as the type has. */
NEVER_NULL char *api_key_as(const struct api_type *type, const char *key);
struct uuid_text api_uuid(const struct api_type *type, const char *key);
/* It changes with any of the object's fields, and is the same on every host. */
struct etag api_etag(const struct vdns_object *object);

/* All of the type, by UUID. `scopes` is room for those that the model lacks; free it afterwards. */
const uuid_entries *api_entries(const struct api_request *api, const struct api_type *type,
				uuid_entries *scopes);
/* An entry may be of an object that another one of its name has outranked. */
static inline bool api_entry_counts(const struct uuid_entry *entry)
{
	return !entry->object || entry->object->is_active;
}

MUST_CHECK bool api_find_uuid(const struct api_request *api, const struct api_type *type,
			      const char *uuid, struct api_object *found);
MUST_CHECK bool api_find_key(const struct api_request *api, const struct api_type *type,
			     const char *key, struct api_object *found);
/* The object of the path, or a 404. */
MUST_CHECK int api_find_own(struct api_request *api, struct api_object *found);
/* Returns the key for an fq_name, or NULL if that is not one of the type. */
char *api_read_fq_name(const struct api_type *type, json_object *fq_name);

/* Its children in the model, and what else depends on it. The caller frees the vector. */
vdns_objects api_referrers(const struct api_request *api, const struct vdns_object *object);
