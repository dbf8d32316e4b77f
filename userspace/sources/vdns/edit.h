/* `add`, `set` and `del`. A change is tried on the model, and stored only if nothing goes wrong. */
#pragma once

#include "sources/vdns/request.h"

struct edit {
	struct vdns_model *model;
	const vdns_storages *storages;
	struct vdns_request *request;
	struct error *error;
	struct vdns_object *old;  /* NULL: there is none, or only a default */
	json_object *json, *spec; /* what it is to be */
	vdns_changes changes;
	struct vdns_storage *storage; /* for new objects; NULL until it is chosen */
	uint64_t last_created;
	bool is_all_or_nothing; /* even if it only deletes records */
	bool rests_on_libvirt;  /* so what is new is not shared */
};

static inline const char *edit_argument(const struct edit *edit, const char *keyword)
{
	return json_get_text(edit->request->arguments, keyword);
}

/* The whole edit, for any kind but a record. The others below are its steps. */
MUST_CHECK int edit_object(struct edit *edit);

/* That of `old`. */
MUST_CHECK int edit_remove(struct edit *edit);

/* Returns NULL, with the cause, if only the object's source can change it. */
struct vdns_storage *edit_storage_of(const struct edit *edit, const struct vdns_object *object);
/* The records that name a server which does not exist. The caller frees the vector. */
vdns_objects edit_find_orphans(const struct edit *edit, const char *server);
/* The same for a server's stored records that cannot be read, and so are not its members. */
vdns_objects edit_find_refused(const struct edit *edit, const struct vdns_object *server);
void edit_apply_arguments(const struct edit *edit);
/* These two add a change: `json` in place of `old`, and a removal. */
MUST_CHECK int edit_replace(struct edit *edit);
MUST_CHECK int edit_delete(struct edit *edit, struct vdns_object *object);
/* Unless `err` is set, tries the changes together and stores them. Frees them either way. */
MUST_CHECK int edit_commit(struct edit *edit, int err);
