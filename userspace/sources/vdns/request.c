#include "sources/vdns/request.h"

#include "lib/base/log.h"
#include "sources/vdns/edit_records.h"
#include "sources/vdns/import.h"
#include "sources/vdns/model/unserved.h"

#define PAGE 1024

const char *vm_state(const struct vdns_object *vm)
{
	if (!vdns_is_on(vm, FIELD_RUNNING))
		return "stopped";
	if (vm->ifindex)
		return "bound";
	return vm->link == LINK_LOST ? "link gone" : vm_is_running(vm) ? "running" : "waiting";
}

static void describe(json_object *row, const struct vdns_object *object)
{
	const struct vdns_object *owner =
		vdns_view_owner(object->kind > VDNS_NETWORK ? object->parent : object);

	json_set_text(row, "name", NULL);
	vdns_encode_spec(object, row);
	json_set_text(row, "name", vdns_key(object));
	json_set_text(row, "source", object->origin->name);
	json_set_text(row, "problem", object->diagnostic);
	if (object->kind == VDNS_SERVER)
		json_set_bool(row, "visible", object->is_visible);
	if (object->kind == VDNS_NETWORK && object->parent)
		json_set_text(row, "ipam", vdns_key(object->parent));
	if (object->kind >= VDNS_NETWORK && object->kind != VDNS_LINK_LOCAL)
		json_set_text(row, "vdns",
			      owner && owner->kind == VDNS_SERVER ? vdns_key(owner) : NULL);
	if (object->kind == VDNS_VM) {
		if (object->nic)
			json_set_text(row, "dev", vdns_text(object->nic, FIELD_DEV));
		json_set_text(row, "state", vm_state(object));
		vdns_set_list(row, "addresses", vm_addresses(object));
	}
}

static void visit(struct hash_member *member, void *context)
{
	const struct vdns_object *object = vdns_object_of(member, by_key);
	struct vdns_request *request = context;

	if (vdns_selects(&request->selector, object))
		describe(json_append_object(request->result), object);
}

static void show(struct vdns_request *request, const struct vdns_model *model)
{
	bool has_more = true;

	request->result = json_object_new_array();
	while (has_more && json_length(request->result) < PAGE)
		has_more = hashmap_scan(&model->by_key, &request->cursor, PAGE, visit, request);
	if (!has_more)
		request->cursor = 0;
}

static void import(struct vdns_request *request, struct vdns_model *model,
		   const vdns_storages *storages)
{
	uint64_t moved;

	request->err = vdns_import(model, vdns_folder_of(storages), storages->items, &moved,
				   &request->warnings, &request->error);
	if (!request->err && moved)
		log_info("%llu virtual DNS objects were moved to etcd by wirednsctl",
			 (unsigned long long)moved);
	request->result = request->err ? NULL : json_object_new_uint64(moved);
}

void vdns_request_run(struct vdns_request *request, struct vdns_model *model,
		      const vdns_storages *storages)
{
	struct edit edit = { model, storages, request, .error = &request->error };
	const char *name =
		edit_argument(&edit, request->kind == VDNS_FLOATING_IP ? "address" : "name");

	string_vector_free(&request->stored); /* of an earlier try */
	request->selector =
		(struct vdns_selector){ request->kind, name, edit_argument(&edit, "network"),
					request->verb == VERB_DEL ? edit_argument(&edit, "mac")
								  : NULL };
	request->is_storage_at_fault = false;
	*request->former_domain = 0;
	edit.json = vdns_json_new(request->kind, NULL, &edit.spec);
	if (request->run) {
		request->err = request->run(&edit);
	} else if (request->verb == VERB_SHOW) {
		show(request, model);
	} else if (request->verb == VERB_IMPORT) {
		import(request, model, storages);
	} else if (!name) {
		request->err = error_set(edit.error, "the %s's name is missing",
					 vdns_kinds[request->kind].word);
	} else {
		request->err =
			request->kind == VDNS_RECORD ? edit_records(&edit) : edit_object(&edit);
	}
	json_object_put(edit.json);
}

void vdns_request_review(struct vdns_request *request, const struct vdns_model *model)
{
	vector_for_each (key, &request->stored) {
		const struct vdns_object *object = vdns_find(model, request->kind, *key);

		if (!object || request->err)
			continue;
		vdns_find_unserved(model, object, request->arguments, request->verb == VERB_SET,
				   &request->warnings);
		if (*request->former_domain)
			vdns_find_left_behind(model, object, request->former_domain,
					      &request->warnings);
	}
	string_vector_free(&request->stored);
}
