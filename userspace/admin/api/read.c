#include "admin/api/read.h"

#include "admin/api/render.h"
#include "lib/base/text.h"

static void add_link(struct api_request *api, const char *rel, const char *name, const char *path,
		     const char *suffix)
{
	json_object *link =
		json_set_object(json_append_object(json_get(api->reply, "links")), "link");
	AUTO_FREE char *href = xformat("%s/%s%s", api->base_url, path, suffix);

	json_set_text(link, "rel", rel);
	json_set_text(link, "name", name);
	json_set_text(link, "href", href);
	json_set_text(link, "method", !strcmp(rel, "action") ? "POST" : NULL);
}

int api_home(struct api_request *api)
{
	api->reply = json_object_new_object();
	json_set_text(api->reply, "href", api->base_url);
	json_set_array(api->reply, "links");
	api_for_each_type (type) {
		add_link(api, "collection", type->name, type->name, "s");
		add_link(api, "resource-base", type->name, type->name, "");
	}
	add_link(api, "action", "name-to-id", "fqname-to-id", "");
	add_link(api, "action", "id-to-name", "id-to-fqname", "");
	add_link(api, "action", "list-bulk-collection", "list-bulk-collection", "");
	add_link(api, "action", "ref-update", "ref-update", "");
	return 0;
}

int api_read(struct api_request *api)
{
	const char *fields = api_parameter(api, "fields");
	const struct api_detail detail = { !fields,
					   !fields && !api_parameter(api, "exclude_children"),
					   !fields && !api_parameter(api, "exclude_back_refs"),
					   fields };
	struct api_object found;

	if (api_check_parameters(api, TEXTS("fields", "exclude_children", "exclude_back_refs",
					    "exclude_hrefs")) ||
	    api_find_own(api, &found))
		return -EINVAL;
	if (!api_is_scope(api->type))
		api->etag = api_etag(found.object);
	if (!*api->etag.text || !text_equal(api->if_none_match, api->etag.text))
		return api_render(api, found, &detail, api_reply_object(api, api->type->name));
	api->status = HTTP_NOTMODIFIED;
	return 0;
}

int api_name_to_id(struct api_request *api)
{
	const struct api_type *type = api_type_named(json_get_text(api->body, "type"));
	json_object *fq_name = json_get(api->body, "fq_name");
	AUTO_FREE char *key = type ? api_read_fq_name(type, fq_name) : NULL;
	struct api_object found;

	if (!type)
		return api_fail(api, HTTP_NOTFOUND, "type",
				"type: it must be one of the types that GET / lists");
	if (!key || !api_find_key(api, type, key, &found))
		return api_fail(api, HTTP_NOTFOUND, "fq_name", "there is no %s %.300s", type->name,
				key ? key : json_format(fq_name, false));
	api->reply = json_object_new_object();
	json_set_text(api->reply, "uuid", api_uuid(type, key).text);
	return 0;
}

int api_id_to_name(struct api_request *api)
{
	const char *uuid = json_get_text(api->body, "uuid");
	struct api_object found;

	api_for_each_type (type) {
		AUTO_FREE char *key =
			api_find_uuid(api, type, uuid, &found) ? api_key(found) : NULL;

		if (!key)
			continue;
		api->reply = json_object_new_object();
		api_render_fq_name(type, key, json_set_array(api->reply, "fq_name"));
		json_set_text(api->reply, "type", type->name);
		return 0;
	}
	return api_fail(api, HTTP_NOTFOUND, "uuid", "no object has the UUID %.80s",
			uuid ? uuid : "null");
}
