#include "admin/api/neutron.h"

#include "admin/api/change.h"
#include "admin/api/list.h"
#include "admin/api/properties.h"
#include "admin/api/render.h"
#include "lib/base/text.h"

#define FILTERS "id", "name", "tenant_id", "project_id"

int neutron_extensions(struct api_request *api)
{
	json_object *ipam;

	api->reply = json_object_new_object();
	ipam = json_append_object(json_set_array(api->reply, "extensions"));
	json_set_text(ipam, "alias", "ipam");
	json_set_text(ipam, "name", "Network IP Address Management");
	json_set_text(ipam, "description", "Chooses the DNS of networks");
	json_set_array(ipam, "links");
	return 0;
}

static json_object *networks_of(const struct api_request *api, const struct vdns_object *ipam)
{
	AUTO_VECTOR vdns_objects networks = api_referrers(api, ipam);
	json_object *names = json_object_new_array();

	vector_for_each (network, &networks) {
		json_object *fq_name = json_object_new_array();

		api_render_fq_name(&api_types[TYPE_NETWORK], vdns_key(*network), fq_name);
		json_object_array_add(names, fq_name);
	}
	return names;
}

/* Keystone writes a project's UUID with no hyphens. */
static void set_project(json_object *json, const char *uuid)
{
	struct uuid_text id = { "" };

	for (size_t length = 0; *uuid; uuid++) {
		if (*uuid != '-')
			id.text[length++] = *uuid;
	}
	json_set_text(json, "tenant_id", id.text);
	json_set_text(json, "project_id", id.text);
}

static void render(const struct api_request *api, const struct vdns_object *ipam,
		   json_object *networks, json_object *json)
{
	AUTO_PUT json_object *contrail = json_object_new_object();

	api_render_identity(api, api->type, vdns_key(ipam), contrail);
	api_write_properties(ipam, contrail);
	json_share(json, "id", json_get(contrail, "uuid"));
	json_share(json, "name", json_get(contrail, "name"));
	json_share(json, "fq_name", json_get(contrail, "fq_name"));
	set_project(json, json_get_text(contrail, "parent_uuid"));
	json_share(json, "mgmt", json_get(contrail, "network_ipam_mgmt"));
	json_share(json, "nets_using", networks);
}

/* Returns whether it passes the query's filters. */
static bool render_asked(const struct api_request *api, const struct vdns_object *ipam,
			 json_object *json)
{
	AUTO_PUT json_object *networks = networks_of(api, ipam), *all = json_object_new_object();
	const char *fields = api_parameter(api, "fields");

	render(api, ipam, networks, all);
	for (const char *const *name = TEXTS(FILTERS); *name; name++) {
		if (api_parameter(api, *name) &&
		    !api_list_has(api_parameter(api, *name), json_get_text(all, *name)))
			return false;
	}
	json_object_object_foreach (all, key, value) {
		if (!fields || api_list_has(fields, key))
			json_share(json, key, value);
	}
	return true;
}

static void append_parameter(char **url, const char *name, const char *value)
{
	AUTO_FREE char *before = *url, *encoded = must(evhttp_uriencode(value, -1, 0));

	*url = xformat("%s&%s=%s", before, name, encoded);
}

static void link_next_page(struct api_request *api, const struct api_page *page)
{
	json_object *link = json_append_object(json_set_array(api->reply, "ipams_links"));
	AUTO_FREE char *url =
		xformat("%s/v2.0/ipams?marker=%s", api->base_url, uuid_text(&page->after).text);

	json_object_object_foreach (api->query, name, value) {
		if (strcmp(name, "marker") != 0)
			append_parameter(&url, name, json_text(value));
	}
	json_set_text(link, "rel", "next");
	json_set_text(link, "href", url);
}

int neutron_list(struct api_request *api)
{
	const uuid_entries *entries = vdns_by_uuid(api->edit->model, VDNS_IPAM);
	struct api_page page;
	json_object *items;

	if (api_check_parameters(api, TEXTS(FILTERS, "fields", "marker", "limit")) ||
	    api_read_page(api, "marker", "limit", &page))
		return -EINVAL;
	api->reply = json_object_new_object();
	items = json_set_array(api->reply, "ipams");
	for (size_t i = api_page_start(&page, entries); i < entries->count; i++) {
		AUTO_PUT json_object *item = json_object_new_object();

		if (!api_entry_counts(&entries->items[i]) ||
		    !render_asked(api, entries->items[i].object, item))
			continue;
		if (json_length(items) == page.limit) {
			link_next_page(api, &page);
			break;
		}
		json_append_shared(items, item);
		page.after = entries->items[i].uuid;
	}
	return 0;
}

int neutron_read(struct api_request *api)
{
	struct api_object found;

	if (api_check_parameters(api, TEXTS("fields")) || api_find_own(api, &found))
		return -EINVAL;
	api->etag = api_etag(found.object);
	render_asked(api, found.object, api_reply_object(api, "ipam"));
	return 0;
}

/* Gives the IPAM as Contrail's API would be sent it. */
static int read_body(struct api_request *api, const char *allowed, json_object *contrail)
{
	json_object *ipam = json_get(api->body, "ipam");

	if (!json_object_is_type(ipam, json_type_object))
		return api_refuse(api, NULL, "the body must be {\"ipam\": {...}}");
	json_object_object_foreach (ipam, key, value) {
		if (value && !api_list_has(allowed, key))
			return api_refuse(api, NULL, "%.80s cannot be set here, only %s", key,
					  allowed);
	}
	json_share(contrail, "network_ipam_mgmt", json_get(ipam, "mgmt"));
	json_share(contrail, "fq_name", json_get(ipam, "fq_name"));
	json_share(contrail, "name", json_get(ipam, "name"));
	return 0;
}

static int name_in_project(struct api_request *api, json_object *contrail)
{
	json_object *ipam = json_get(api->body, "ipam"), *fq_name = json_get(contrail, "fq_name");
	const char *id =
		json_get_text(ipam, json_get(ipam, "project_id") ? "project_id" : "tenant_id");
	struct api_object project = { &api_types[TYPE_PROJECT], NULL };
	AUTO_FREE char *key = NULL;

	if (fq_name)
		return id ? api_refuse(api, NULL, "give fq_name or tenant_id, not both") : 0;
	if (id && !api_find_uuid(api, project.type, id, &project))
		return api_fail(
			api, HTTP_NOTFOUND, NULL,
			"GET /projects has no project %.80s: give the IPAM's fq_name in its "
			"place",
			id);
	if (!json_get(ipam, "name"))
		return api_refuse(api, "name", "name is missing");
	key = api_key(project);
	fq_name = json_set_array(contrail, "fq_name");
	api_render_fq_name(project.type, key, fq_name);
	json_append_shared(fq_name, json_get(ipam, "name"));
	return 0;
}

static void reply_stored(struct api_request *api, const struct vdns_object *ipam,
			 json_object *networks)
{
	json_object *json = api_reply_object(api, "ipam");

	render(api, ipam, networks, json);
	api->notes = json_set_object(json, "wiredns");
}

int neutron_create(struct api_request *api)
{
	AUTO_PUT json_object *contrail = json_object_new_object(),
			     *networks = json_object_new_array();
	AUTO_FREE struct vdns_object *stored = NULL;
	int err;

	if (read_body(api, "name,fq_name,tenant_id,project_id,mgmt", contrail) ||
	    name_in_project(api, contrail))
		return -EINVAL;
	if ((err = api_add(api, contrail, &stored)))
		return err;
	reply_stored(api, stored, networks);
	api->status = API_CREATED;
	return 0;
}

int neutron_update(struct api_request *api)
{
	AUTO_PUT json_object *contrail = json_object_new_object(), *networks = NULL;
	AUTO_FREE struct vdns_object *stored = NULL;
	struct api_object found;
	int err;

	if (read_body(api, "mgmt", contrail) || api_find_own(api, &found))
		return -EINVAL;
	networks = networks_of(api, found.object);
	if ((err = api_set(api, contrail, &stored)))
		return err;
	reply_stored(api, stored, networks);
	return 0;
}

int neutron_delete(struct api_request *api)
{
	int err = api_delete(api);

	if (!err)
		api->status = HTTP_NOCONTENT;
	return err;
}

static const char *error_type(int status)
{
	switch (status) {
	case API_FORBIDDEN:
		return "NotAuthorized";
	case HTTP_NOTFOUND:
		return "NotFound";
	case API_CONFLICT:
	case API_PRECONDITION_FAILED:
		return "Conflict";
	case HTTP_INTERNAL:
		return "HTTPInternalServerError";
	default:
		return "BadRequest";
	}
}

json_object *neutron_error(const struct api_request *api)
{
	json_object *reply = json_object_new_object(),
		    *error = json_set_object(reply, "NeutronError");

	json_set_text(error, "type", error_type(api->status));
	json_set_text(error, "message", api->request.error.text);
	json_set_text(error, "detail", "");
	return reply;
}
