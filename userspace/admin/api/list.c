#include "admin/api/list.h"

#include "admin/api/render.h"
#include "lib/base/text.h"

#define DEFAULT_PAGE 256
#define FILTERS_MAX 64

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
		return api_refuse(api, marker_name,
				  "%s: it must be the marker that the previous page gave",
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
		return api_refuse(api, NULL,
				  "there are more than %d objects: ask for them in pages",
				  API_LIST_MAX);
	json_set_text(api->reply, "marker", uuid_text(&page->after).text);
	return 0;
}

/* The items of the parameters that choose objects, each sorted. An empty one chooses all. */
struct choice {
	string_vector parent_ids, uuids, names, back_ref_ids, filters;
};

static void read_items(const struct api_request *api, const char *name, string_vector *items)
{
	text_split(api_parameter(api, name), items);
	vector_sort(items, string_compare);
}

static int read_choice(struct api_request *api, struct choice *choice)
{
	read_items(api, "parent_id", &choice->parent_ids);
	read_items(api, "obj_uuids", &choice->uuids);
	read_items(api, "fq_names", &choice->names);
	read_items(api, "back_ref_id", &choice->back_ref_ids);
	read_items(api, "filters", &choice->filters);
	vector_for_each (filter, &choice->filters) {
		if (!strstr(*filter, "==") || strpbrk(*filter, "{[") ||
		    choice->filters.count > FILTERS_MAX)
			return api_refuse(api, "filters",
					  "filters: there may be up to %d, each KEY==VALUE with a "
					  "single value in JSON",
					  FILTERS_MAX);
	}
	return 0;
}

static void choice_free(struct choice *choice)
{
	string_vector_free(&choice->parent_ids);
	string_vector_free(&choice->uuids);
	string_vector_free(&choice->names);
	string_vector_free(&choice->back_ref_ids);
	string_vector_free(&choice->filters);
}

static bool is_in_parent(const struct api_request *api, const struct choice *choice,
			 const struct api_type *type, const char *own)
{
	const char *name = api_parameter(api, "parent_fq_name_str");
	AUTO_FREE char *key = type->parent ? api_key_as(type->parent, own) : NULL;

	return (!choice->parent_ids.count ||
		(key && sorted_find(&choice->parent_ids, api_uuid(type->parent, key).text))) &&
	       (!name || text_equal(name, key));
}

static bool is_named(const struct choice *choice, const struct api_type *type, const char *key)
{
	return (!choice->uuids.count && !choice->names.count) || sorted_find(&choice->names, key) ||
	       sorted_find(&choice->uuids, api_uuid(type, key).text);
}

static bool refers_to(const string_vector *ids, json_object *properties)
{
	json_object_object_foreach (properties, name, value) {
		json_for_each (reference, text_ends_with(name, "_refs") ? value : NULL) {
			if (sorted_find(ids, json_get_text(reference, "uuid")))
				return true;
		}
	}
	return !ids->count;
}

/* Each key must have one of its values. */
static bool passes(const string_vector *filters, json_object *properties)
{
	vector_for_each (filter, filters) {
		AUTO_FREE char *key = must(strndup(*filter, strcspn(*filter, "=")));
		AUTO_FREE char *own =
			xformat("%s==%s", key, json_format(json_get(properties, key), false));

		if (!sorted_find(filters, own))
			return false;
	}
	return true;
}

static bool is_chosen(struct api_request *api, const struct choice *choice,
		      struct api_object object)
{
	AUTO_PUT json_object *properties = NULL;
	AUTO_FREE char *key = api_key(object);

	if (!is_in_parent(api, choice, object.type, key) || !is_named(choice, object.type, key))
		return false;
	if (!choice->back_ref_ids.count && !choice->filters.count)
		return true;
	properties = json_object_new_object();
	return !api_render(api, object, &(struct api_detail){ .has_properties = true },
			   properties) &&
	       refers_to(&choice->back_ref_ids, properties) && passes(&choice->filters, properties);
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

static int list_chosen(struct api_request *api, const struct choice *choice)
{
	AUTO_FREE char *plural = xformat("%ss", api->type->name);
	bool only_counts = api_switch(api, "count");
	AUTO_VECTOR uuid_entries scopes = { 0 };
	const uuid_entries *entries = api_entries(api, api->type, &scopes);
	struct api_page page;
	json_object *items;
	size_t count = 0;

	if (api_read_page(api, "page_marker", "page_limit", &page))
		return -EINVAL;
	api->reply = json_object_new_object();
	items = json_set_array(api->reply, plural);
	if (page.is_paged)
		json_set_text(api->reply, "marker", NULL);
	for (size_t i = api_page_start(&page, entries); i < entries->count; i++) {
		struct api_object object = { api->type, entries->items[i].object };

		if (!api_entry_counts(&entries->items[i]) || !is_chosen(api, choice, object))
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

int api_list(struct api_request *api)
{
	struct choice choice = { 0 };
	bool has_failed =
		api_check_parameters(api, TEXTS("type", "detail", "count", "fields", "shared",
						"exclude_hrefs", "parent_id", "parent_fq_name_str",
						"obj_uuids", "fq_names", "back_ref_id", "filters",
						"page_marker", "page_limit")) ||
		read_choice(api, &choice) || list_chosen(api, &choice);

	choice_free(&choice);
	return has_failed ? -EINVAL : 0;
}

int api_list_bulk(struct api_request *api)
{
	const struct api_type *type = api_type_named(json_get_text(api->body, "type"));

	if (!type)
		return api_refuse(api, "type",
				  "type: it must be one of the types that GET / lists");
	json_object_object_foreach (api->body, name, value) {
		if (value && !json_text(value))
			return api_refuse(
				api, NULL,
				"%.80s: it must be one string, with commas between its items",
				name);
		json_share(api->query, name, value);
	}
	api->type = type;
	return api_list(api);
}
