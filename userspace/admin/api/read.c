#include "admin/api/read.h"

#include "admin/api/render.h"
#include "lib/base/text.h"

#define DEFAULT_PAGE 256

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
	api_for_each_type(type)
	{
		add_link(api, "collection", type->name, type->name, "s");
		add_link(api, "resource-base", type->name, type->name, "");
	}
	add_link(api, "action", "name-to-id", "fqname-to-id", "");
	add_link(api, "action", "id-to-name", "id-to-fqname", "");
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
		return api_fail(api, HTTP_NOTFOUND, "type", "type: it is not one that GET / lists");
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

	api_for_each_type(type)
	{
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

int api_read_page(struct api_request *api, const char *marker_name, const char *limit_name,
		  struct api_page *page)
{
	const char *marker = api_parameter(api, marker_name),
		   *limit = api_parameter(api, limit_name);
	uint64_t number = marker ? DEFAULT_PAGE : API_LIST_MAX;
	struct error error;

	if (limit && (text_to_number(limit, API_LIST_MAX, &number, &error) || !number))
		return api_refuse(api, limit_name, "%s: it must be a number from 1 to %d",
				  limit_name, API_LIST_MAX);
	*page = (struct api_page){ .limit = number, .is_paged = marker || limit };
	if (marker && strcmp(marker, "None") != 0 && !uuid_parse(marker, &page->after))
		return api_refuse(api, marker_name, "%s: it is not one that a page has given",
				  marker_name);
	return 0;
}

size_t api_page_start(const struct api_page *page, const uuid_entries *entries)
{
	size_t at = uuid_entries_seek(entries, &page->after);

	while (at < entries->count && !uuid_compare(&entries->items[at], &page->after))
		at++;
	return at;
}

int api_end_page(struct api_request *api, const struct api_page *page)
{
	if (!page->is_paged)
		return api_refuse(api, NULL, "there are more than %d: ask for them in pages",
				  API_LIST_MAX);
	json_set_text(api->reply, "marker", uuid_text(&page->after).text);
	return 0;
}

static bool is_in_parent(const struct api_request *api, struct api_object object)
{
	const char *ids = api_parameter(api, "parent_id"),
		   *name = api_parameter(api, "parent_fq_name_str");
	const struct api_type *type = object.type->parent;
	AUTO_FREE char *own = api_key(object), *key = type ? api_key_as(type, own) : NULL;

	return (!ids || (key && api_list_has(ids, api_uuid(type, key).text))) &&
	       (!name || text_equal(name, key));
}

static bool is_named(const struct api_request *api, struct api_object object)
{
	const char *ids = api_parameter(api, "obj_uuids"), *names = api_parameter(api, "fq_names");
	AUTO_FREE char *key = api_key(object);

	return (!ids && !names) || api_list_has(names, key) ||
	       api_list_has(ids, api_uuid(object.type, key).text);
}

static bool refers_to(const char *ids, json_object *properties)
{
	json_object_object_foreach (properties, name, value) {
		json_for_each (reference, text_ends_with(name, "_refs") ? value : NULL) {
			if (api_list_has(ids, json_get_text(reference, "uuid")))
				return true;
		}
	}
	return false;
}

/* "KEY==JSON,...": each key must have one of its values. */
static bool passes(const char *filters, json_object *properties)
{
	AUTO_STRINGS string_vector items = { 0 };

	text_split(filters, &items);
	vector_for_each (item, &items) {
		AUTO_FREE char *key = must(strndup(*item, strcspn(*item, "=")));
		AUTO_FREE char *own =
			xformat("%s==%s", key, json_format(json_get(properties, key), false));

		if (!api_list_has(filters, own))
			return false;
	}
	return true;
}

static bool is_listed(struct api_request *api, struct api_object object)
{
	const char *ids = api_parameter(api, "back_ref_id"),
		   *filters = api_parameter(api, "filters");
	AUTO_PUT json_object *properties = NULL;

	if (!is_in_parent(api, object) || !is_named(api, object))
		return false;
	if (!ids && !filters)
		return true;
	properties = json_object_new_object();
	return !api_render(api, object, &(struct api_detail){ .has_properties = true },
			   properties) &&
	       (!ids || refers_to(ids, properties)) && passes(filters, properties);
}

static int add_item(struct api_request *api, struct api_object object, json_object *item)
{
	const struct api_detail detail = { api_switch(api, "detail"),
					   .fields = api_parameter(api, "fields") };
	AUTO_FREE char *key = api_key(object);

	if (detail.has_properties || detail.fields)
		return api_render(api, object, &detail,
				  detail.has_properties ? json_set_object(item, object.type->name)
							: item);
	api_render_link(api, object.type, key, item);
	return 0;
}

static int check_list(struct api_request *api)
{
	const char *filters = api_parameter(api, "filters");

	if (filters && *filters && (!strstr(filters, "==") || strpbrk(filters, "{[")))
		return api_refuse(api, "filters",
				  "filters: each must be KEY==VALUE, with a single value in JSON");
	return api_check_parameters(api, TEXTS("detail", "count", "fields", "shared",
					       "exclude_hrefs", "parent_id", "parent_fq_name_str",
					       "obj_uuids", "fq_names", "back_ref_id", "filters",
					       "page_marker", "page_limit"));
}

int api_list(struct api_request *api)
{
	AUTO_FREE char *plural = xformat("%ss", api->type->name);
	bool only_counts = api_switch(api, "count");
	AUTO_VECTOR uuid_entries scopes = { 0 };
	const uuid_entries *entries = api_entries(api, api->type, &scopes);
	struct api_page page;
	json_object *items;
	size_t count = 0;

	if (check_list(api) || api_read_page(api, "page_marker", "page_limit", &page))
		return -EINVAL;
	api->reply = json_object_new_object();
	items = json_set_array(api->reply, plural);
	if (page.is_paged)
		json_set_text(api->reply, "marker", NULL);
	for (size_t i = api_page_start(&page, entries); i < entries->count; i++) {
		struct api_object object = { api->type, entries->items[i].object };

		if (!api_entry_counts(&entries->items[i]) || !is_listed(api, object))
			continue;
		if (count++ == page.limit && !only_counts)
			return api_end_page(api, &page);
		page.after = entries->items[i].uuid;
		if (!only_counts && add_item(api, object, json_append_object(items)))
			return -EINVAL;
	}
	if (only_counts)
		json_set_number(json_set_object(api->reply, plural), "count", count);
	return 0;
}
