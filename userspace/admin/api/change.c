#include "admin/api/change.h"

#include "admin/api/properties.h"
#include "admin/api/render.h"
#include "lib/base/text.h"
#include "sources/vdns/edit_records.h"
#include "sources/vdns/model/decode.h"

#define REFERRERS_SHOWN 20

/* -EBUSY: the Kubernetes API has a version that our watch has not brought yet. */
static int fail_edit(struct api_request *api, int err, int status)
{
	api->status = status;
	if (err == -EBUSY) {
		api->request.is_storage_at_fault = false;
		api->status = api->if_match ? API_PRECONDITION_FAILED : API_CONFLICT;
		error_prepend(&api->request.error, "the object has just been changed elsewhere");
	}
	api_name_property(api);
	return err;
}

/* The model's warnings are about what was asked for, and a property is sent whole. */
static void list_changed_fields(const struct edit *edit, const struct vdns_object *object)
{
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const char *keyword = vdns_fields[field].keyword;

		if (keyword && vdns_field_differs(edit->old, object, field) &&
		    (edit->old ||
		     !text_equal(vdns_text(object, field), vdns_fields[field].default_value)))
			json_set_text(edit->request->arguments, keyword, vdns_text(object, field));
	}
}

static int store(struct api_request *api, struct vdns_object **stored)
{
	struct edit *edit = api->edit;
	AUTO_FREE struct vdns_object *wanted = vdns_decode(api->type->kind, edit->json, "");
	int err;

	if (wanted->is_refused)
		return fail_edit(api, error_set(edit->error, "%s", vdns_text(wanted, FIELD_FAULT)),
				 HTTP_BADREQUEST);
	if (wanted->kind == VDNS_IPAM && vdns_choice(wanted, FIELD_MODE) == DNS_MODE_VIRTUAL &&
	    !vdns_has(wanted, FIELD_VDNS))
		return api_refuse(api, "virtual_dns_server_name",
				  "the method virtual-dns-server needs a server: give "
				  "virtual_dns_server_name, or another ipam_dns_method");
	list_changed_fields(edit, wanted);
	if (edit->old && vdns_is_default(edit->model, edit->old))
		edit->old = NULL;
	err = wanted->kind == VDNS_RECORD ? edit_one_record(edit, wanted)
					  : edit_commit(edit, edit_replace(edit));
	if (err)
		return fail_edit(api, err, HTTP_BADREQUEST);
	/* The model may have another host's version by now. */
	*stored = vdns_decode(wanted->kind, edit->json, "");
	api->etag = api_etag(*stored);
	return 0;
}

/* An object may say who it is, but cannot choose that. */
static int check_identity(struct api_request *api, json_object *json, const char *key)
{
	AUTO_PUT json_object *own = json_object_new_object();

	api_render_identity(api, api->type, key, own);
	for (const char *const *name = TEXTS("fq_name", "name", "parent_type", "uuid"); *name;
	     name++) {
		json_object *given = json_get(json, *name);

		if (given && !json_object_equal(given, json_get(own, *name)))
			return api_refuse(api, *name, "%s: it can only be %s, so leave it out",
					  *name, json_format(json_get(own, *name), false));
	}
	return 0;
}

static int read_object(struct api_request *api, json_object *json, const char *key)
{
	AUTO_PUT json_object *properties = json_object_new_object();

	if (!json_object_is_type(json, json_type_object))
		return api_refuse(api, NULL, "the body must be {\"%s\": {...}}", api->type->name);
	json_object_object_foreach (json, name, value) {
		if (strcmp(name, "display_name") != 0 ||
		    !text_equal(json_text(value), strrchr(key, ':') + 1))
			json_object_object_add(properties, name, json_object_get(value));
	}
	return check_identity(api, json, key) ? -EINVAL : api_read_properties(api, properties);
}

int api_add(struct api_request *api, json_object *json, struct vdns_object **stored)
{
	const struct api_type *type = api->type;
	AUTO_FREE char *key = api_read_fq_name(type, json_get(json, "fq_name")), *parent = NULL;
	struct api_object known;

	if (!key)
		return api_refuse(
			api, "fq_name",
			"fq_name: a %s needs a list of %u names, none of them empty, with "
			"a colon, or with space around it",
			type->name, type->parts);
	if (api_find_key(api, type, key, &known))
		return api_fail(api, API_CONFLICT, "fq_name", "%s %s exists already", type->name,
				key);
	if (type->kind == VDNS_RECORD) {
		parent = api_key_as(type->parent, key);
		json_set_text(api->edit->spec, vdns_fields[FIELD_VDNS].key, parent);
	}
	json_set_text(api->edit->spec, vdns_fields[FIELD_NAME].key,
		      parent ? key + strlen(parent) + 1 : key);
	return read_object(api, json, key) ? -EINVAL : store(api, stored);
}

static bool etag_matches(const char *header, const struct etag *etag)
{
	AUTO_STRINGS string_vector tags = { 0 };

	text_split(header, &tags);
	vector_for_each (tag, &tags) {
		if (!strcmp(*tag, "*") || !strcmp(*tag, etag->text))
			return true;
	}
	return false;
}

/* This is within the edit, so a storage that hosts share takes the write only if it still holds. */
static int find_old(struct api_request *api)
{
	struct api_object found;
	struct etag etag;

	if (api_find_own(api, &found))
		return -EINVAL;
	if (!api_is_editable(api, found.object))
		return api_fail(api, API_FORBIDDEN, NULL, "%s %s comes from %s; change it there",
				api->type->name, vdns_key(found.object),
				found.object->origin->name);
	etag = api_etag(found.object);
	if (api->if_match && !etag_matches(api->if_match, &etag))
		return api_fail(api, API_PRECONDITION_FAILED, NULL,
				"%s %s has changed since it was read: read it again",
				api->type->name, vdns_key(found.object));
	api->edit->old = found.object;
	vdns_encode_spec(found.object, api->edit->spec);
	return 0;
}

int api_set(struct api_request *api, json_object *json, struct vdns_object **stored)
{
	if (find_old(api) || read_object(api, json, vdns_key(api->edit->old)))
		return -EINVAL;
	return store(api, stored);
}

static int write_with(struct api_request *api, __typeof__(api_add) *write)
{
	AUTO_FREE struct vdns_object *stored = NULL;
	json_object *json;
	int err = api_check_parameters(api, TEXTS("exclude_hrefs"));

	if (err || (err = write(api, json_get(api->body, api->type->name), &stored)))
		return err;
	json = api_reply_object(api, api->type->name);
	api_render_identity(api, api->type, vdns_key(stored), json);
	api->notes = json_set_object(json, "wiredns");
	json_set_text(api->notes, "etag", api->etag.text);
	return 0;
}

int api_create(struct api_request *api)
{
	return write_with(api, api_add);
}

int api_update(struct api_request *api)
{
	return write_with(api, api_set);
}

static void list_referrers(struct api_request *api, bool takes_records)
{
	const struct vdns_object *old = api->edit->old;
	AUTO_VECTOR vdns_objects referrers = api_referrers(api, old);

	api->referrers = json_object_new_array();
	vector_for_each (each, &referrers) {
		if (takes_records && (*each)->kind == VDNS_RECORD && (*each)->parent == old)
			continue;
		if (api->referrer_count++ < REFERRERS_SHOWN)
			api_render_mention(*each, json_append_object(api->referrers));
	}
}

/* A server's ETag does not cover its records. */
static int check_record_count(struct api_request *api)
{
	const char *expected = api_parameter(api, "record_count");
	const struct vdns_object *old = api->edit->old;
	struct error error;
	uint64_t count;

	if (!expected)
		return 0;
	if (text_to_number(expected, UINT32_MAX, &count, &error))
		return api_refuse(api, NULL, "record_count: %s", error.text);
	if (count == api_count_records(old))
		return 0;
	return api_fail(api, API_PRECONDITION_FAILED, NULL,
			"the record_count of %s is now %zu: read it again", vdns_key(old),
			api_count_records(old));
}

int api_delete(struct api_request *api)
{
	bool is_recursive = api_switch(api, "recursive");
	struct edit *edit = api->edit;
	int err;

	if (api_check_parameters(api, TEXTS("recursive", "record_count")) || find_old(api) ||
	    check_record_count(api))
		return -EINVAL;
	if (vdns_is_default(edit->model, edit->old))
		return api_fail(api, API_FORBIDDEN, NULL,
				"%s %s is a default, which can be changed but not deleted",
				api->type->name, vdns_key(edit->old));
	list_referrers(api, is_recursive);
	json_set_text(edit->request->arguments, "name", vdns_key(edit->old));
	json_set_bool(edit->request->arguments, "recursive", is_recursive);
	err = edit_remove(edit);
	return err ? fail_edit(api, err, API_CONFLICT) : 0;
}

static int change_reference(struct api_request *api, bool adds, const struct vdns_object *server)
{
	const struct vdns_object *ipam = api->edit->old;
	const char *key = vdns_fields[FIELD_VDNS].key;
	bool has_it = vdns_has(ipam, FIELD_VDNS) &&
		      vdns_look_up(api->edit->model, VDNS_SERVER, vdns_text(ipam, FIELD_VDNS),
				   vdns_key(ipam)) == server;

	if (adds && !has_it && ipam->parent)
		return api_refuse(api, "ref-uuid",
				  "%s uses %s, and an IPAM has one server: change its "
				  "virtual_dns_server_name",
				  vdns_key(ipam), vdns_key(ipam->parent));
	if (adds)
		json_set_text(api->edit->spec, key, vdns_key(server));
	else if (has_it)
		json_object_object_del(api->edit->spec, key);
	return 0;
}

int api_ref_update(struct api_request *api)
{
	const char *operation = json_get_text(api->body, "operation"),
		   *uuid = json_get_text(api->body, "uuid");
	AUTO_FREE struct vdns_object *stored = NULL;
	bool adds = text_equal(operation, "ADD");
	struct api_object server;
	int err;

	if (api_type_named(json_get_text(api->body, "type")) != api->type || !uuid ||
	    api_type_named(json_get_text(api->body, "ref-type")) != &api_types[TYPE_SERVER] ||
	    json_get(api->body, "attr"))
		return api_refuse(api, NULL,
				  "the only reference that can be changed is that of a "
				  "network-ipam, by its uuid, to a virtual-DNS, with no attr");
	if (!adds && !text_equal(operation, "DELETE"))
		return api_refuse(api, "operation", "operation: it must be ADD or DELETE");
	free(api->id);
	api->id = xstrdup(uuid);
	if (find_old(api) ||
	    api_read_reference(api, json_get_text(api->body, "ref-uuid"),
			       json_get(api->body, "ref-fq-name"), &server) ||
	    change_reference(api, adds, server.object))
		return -EINVAL;
	if ((err = store(api, &stored)))
		return err;
	api->reply = json_object_new_object();
	json_set_text(api->reply, "uuid", api_uuid(api->type, vdns_key(stored)).text);
	api->notes = json_set_object(api->reply, "wiredns");
	return 0;
}
