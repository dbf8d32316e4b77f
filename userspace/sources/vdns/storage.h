/*
 * Where edited objects are kept. The reconciler opens each storage in open_backends(), and calls
 * it in the model's thread, where it may block.
 */
#pragma once

#include "sources/vdns/model/model.h"

/* Either object may be NULL. */
struct vdns_change {
	char *id;
	const struct vdns_object *old, *object;
};

typedef VECTOR(struct vdns_change) vdns_changes;

/* With their IDs and new objects. */
static inline void vdns_changes_free(vdns_changes *changes)
{
	vector_for_each (change, changes) {
		free(change->id);
		free((void *)change->object);
	}
	vector_free(changes);
}

struct vdns_storage {
	struct vdns_origin *origin; /* of its objects */
	void *context;

	/* Returns 0 if it takes new objects, or -ENOENT if they are for the next storage. */
	int (*probe)(void *context, struct error *error);
	/* Either object may be NULL. It returns with the change in the model, where `old` may be
	 * gone. */
	int (*replace)(void *context, struct vdns_model *model, const char *id,
		       const struct vdns_object *old, const struct vdns_object *object,
		       struct error *error);
	/* Stores what only this host knows, and returns whether to try again. May be NULL. */
	bool (*flush)(void *context, const struct vdns_model *model);
	void (*close)(void *context); /* may be NULL */

	/* A storage with transactions has these two in place of replace(). */
	/* Puts all that is stored into the model, before an edit looks at it. */
	int (*catch_up)(void *context, struct vdns_model *model, struct error *error);
	/* All or none. -EAGAIN: another host has written since catch_up(), so make the edit again.
	 */
	int (*replace_all)(void *context, struct vdns_model *model, const vdns_changes *changes,
			   struct error *error);
};

/* With no transactions, a failure leaves the changes before it made. */
MUST_CHECK static inline int vdns_storage_write(const struct vdns_storage *storage,
						struct vdns_model *model,
						const vdns_changes *changes, struct error *error)
{
	if (storage->replace_all)
		return storage->replace_all(storage->context, model, changes, error);
	vector_for_each (change, changes) {
		int err = storage->replace(storage->context, model, change->id, change->old,
					   change->object, error);

		if (err)
			return err;
	}
	return 0;
}

/* A stored object's ID is its kind and its metadata.name. */
static inline const char *name_in_id(const char *id)
{
	return strchr(id, ' ') ? strchr(id, ' ') + 1 : id;
}

/* In order of preference. */
typedef VECTOR(struct vdns_storage) vdns_storages;

static inline struct vdns_storage *vdns_folder_of(const vdns_storages *storages)
{
	return &storages->items[storages->count - 1];
}
