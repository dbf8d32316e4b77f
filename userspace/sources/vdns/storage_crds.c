#include "sources/vdns/storage_crds.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "sources/vdns/informer.h"

#define WATCH_TIMEOUT_MS 10000
#define RETRY_MS 5000

struct crd_storage {
	struct vdns_origin *origin;
	struct vdns_inbox *inbox;
	struct vdns_source informer;
	struct kube_session *session;
	uint64_t next_flush_ms; /* 0 unless the last one failed */
};

static int probe(void *context, struct error *error)
{
	struct crd_storage *crds = context;
	int err = crds->session ? kube_session_call(crds->session, "GET", VDNS_API_PATH, NULL, NULL,
						    error)
				: -ENOENT;

	if (!err)
		vdns_informer_watch_crds(&crds->informer);
	return err;
}

/* The object's version is the precondition, unless it is new. Takes the body. */
static int send_object(struct crd_storage *crds, const char *method,
		       const struct vdns_object *object, json_object *body, json_object **reply,
		       struct error *error)
{
	bool is_new = !strcmp(method, "POST");
	AUTO_FREE char *path =
		xformat(VDNS_API_PATH "/%s%s%s", vdns_kinds[object->kind].plural, is_new ? "" : "/",
			is_new ? "" : name_in_id(vdns_text(object, FIELD_ID)));
	const char *place = strcmp(method, "DELETE") != 0 ? "metadata" : "preconditions";
	AUTO_PUT json_object *sent = body;

	if (!is_new)
		json_set_text(json_get(body, place) ? json_get(body, place)
						    : json_set_object(body, place),
			      "resourceVersion", vdns_text(object, FIELD_VERSION));
	return kube_session_call(crds->session, method, path, sent, reply, error);
}

/* In a merge patch, a null removes a field. */
static json_object *make_patch(const struct vdns_object *object)
{
	json_object *patch = json_object_new_object(), *spec = json_set_object(patch, "spec");

	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		if (vdns_kind_has(object->kind, field))
			json_set_text(spec, vdns_fields[field].key, NULL);
	}
	vdns_encode_spec(object, spec);
	vdns_encode_labels(object, json_set_object(patch, "metadata"));
	return patch;
}

/* The model takes a change only from the watch, which keeps all changes in order. */
static int await_watch(struct crd_storage *crds, struct vdns_model *model, const char *id,
		       uint64_t version, const char *deleted_uid, struct error *error)
{
	uint64_t deadline = clock_now_ms() + WATCH_TIMEOUT_MS;

	while (clock_now_ms() < deadline) {
		const struct vdns_object *seen = vdns_find_id(model, crds->origin, id);
		vdns_batches batches;

		if (deleted_uid ? !seen || strcmp(vdns_text(seen, FIELD_UID), deleted_uid) != 0
				: seen && vdns_number(seen, FIELD_VERSION) >= version)
			return 0;
		batches = vdns_inbox_take(crds->inbox, WATCH_TIMEOUT_MS / 100);
		vdns_model_apply(model, &batches);
	}
	return error_set(error, "the change is stored in the Kubernetes API, but this host does "
				"not serve it yet: see `wirednsctl status`");
}

static int replace(void *context, struct vdns_model *model, const char *id,
		   const struct vdns_object *old, const struct vdns_object *object,
		   struct error *error)
{
	struct crd_storage *crds = context;
	AUTO_FREE char *deleted_uid = object ? NULL : xstrdup(vdns_text(old, FIELD_UID));
	AUTO_PUT json_object *reply = NULL;
	int err;

	if (old && (old->is_restored || !crds->session))
		err = error_set(error, "the object is stored in the Kubernetes API, which has not "
				       "been read yet: see `wirednsctl status`, and try again");
	else if (!old)
		err = send_object(crds, "POST", object, vdns_encode(object, name_in_id(id)), &reply,
				  error);
	else if (object)
		err = send_object(crds, "PATCH", old, make_patch(object), &reply, error);
	else
		err = send_object(crds, "DELETE", old, json_object_new_object(), &reply, error);
	if (!err)
		err = await_watch(
			crds, model, id,
			json_object_get_uint64(json_at(reply, "metadata", "resourceVersion")),
			deleted_uid, error);
	return err;
}

/* A VM that was not made with wirednsctl is stopped only by whoever made it. */
static json_object *make_vm_patch(const struct vdns_object *vm)
{
	bool has_stopped = vm->link == LINK_LOST && vdns_has(vm, FIELD_ATTACHMENT);
	json_object *patch, *spec;

	if (vm->is_restored || vm->is_flushed || (!has_stopped && !vm_has_new_lease(vm)))
		return NULL;
	patch = json_object_new_object();
	spec = json_set_object(patch, "spec");
	if (has_stopped)
		json_set_bool(spec, vdns_fields[FIELD_RUNNING].key, false);
	else
		vdns_set_list(spec, vdns_fields[FIELD_LEASED].key, vm->lease);
	return patch;
}

/* Tells the other hosts of a VM's lease, or that its link is gone. */
static bool flush(void *context, const struct vdns_model *model)
{
	AUTO_VECTOR vdns_objects vms = vdns_index_get(&model->index, INDEX_HAS_NEWS);
	struct crd_storage *crds = context;
	struct error error;

	if (clock_now_ms() < crds->next_flush_ms)
		return true;
	vector_for_each (each, &vms) {
		struct vdns_object *vm = *each;
		json_object *patch = vm->origin == crds->origin ? make_vm_patch(vm) : NULL;

		if (!patch)
			continue;
		vm->is_flushed = !send_object(crds, "PATCH", vm, patch, NULL, &error);
		if (vm->is_flushed)
			continue;
		log_write(crds->next_flush_ms ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
			  "cannot store the state of vm %s for other hosts: %s; trying again",
			  vdns_short_name_of(vm), error.text);
		crds->next_flush_ms = clock_now_ms() + RETRY_MS;
		return true;
	}
	crds->next_flush_ms = 0;
	return false;
}

static void close_storage(void *context)
{
	struct crd_storage *crds = context;

	if (crds->session)
		kube_session_close(crds->session);
	free(crds);
}

struct vdns_storage crd_storage_open(struct vdns_origin *origin, struct vdns_inbox *inbox,
				     struct vdns_source informer, struct kube_session *session)
{
	struct crd_storage crds = { origin, inbox, informer, .session = session };

	return (struct vdns_storage){
		origin,  xmemdup(&crds, sizeof(crds)), probe,
		replace, session ? flush : NULL,       .close = close_storage
	};
}
