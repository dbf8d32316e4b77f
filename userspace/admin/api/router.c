#include "admin/api/router.h"

#include "admin/api/change.h"
#include "admin/api/dynamic.h"
#include "admin/api/introspect.h"
#include "admin/api/list.h"
#include "admin/api/neutron.h"
#include "admin/api/read.h"
#include "lib/base/text.h"

#define BODY_DEPTH_MAX 16
#define NEUTRON "/v2.0/"

struct resource {
	const char *path; /* with a final slash, a UUID follows */
	api_handler *get, *post, *put, *delete;
	bool only_reads; /* its POST too */
};

static const struct resource resources[] = {
	{ "/fqname-to-id", .post = api_name_to_id, .only_reads = true },
	{ "/id-to-fqname", .post = api_id_to_name, .only_reads = true },
	{ "/list-bulk-collection", .post = api_list_bulk, .only_reads = true },
	{ "/ref-update", .post = api_ref_update },
	{ "/dynamic-records", .get = api_list_dynamic_records },
	{ "/Snh_ShowVirtualDnsServers", .get = introspect_servers },
	{ "/Snh_ShowVirtualDnsRecords", .get = introspect_records },
	{ NEUTRON "extensions", .get = neutron_extensions },
	{ NEUTRON "ipams", neutron_list, .post = neutron_create },
	{ NEUTRON "ipams/", neutron_read, .put = neutron_update, .delete = neutron_delete },
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool matches(struct api_request *api, const char *path, const char *wanted)
{
	if (!text_ends_with(wanted, "/"))
		return !strcmp(path, wanted);
	if (starts_with(path, wanted))
		api->id = xstrdup(path + strlen(wanted));
	return api->id;
}

/* It has no handlers if there is none. */
static struct resource find_resource(struct api_request *api, const char *path)
{
	if (!strcmp(path, "/"))
		return (struct resource){ .get = api_home };
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		if (matches(api, path, resources[i].path))
			return resources[i];
	}
	api_for_each_type (type) {
		AUTO_FREE char *all = xformat("/%ss", type->name),
			       *one = xformat("/%s/", type->name);

		api->type = type;
		if (matches(api, path, all))
			return (struct resource){ .get = api_list, .post = api_create };
		if (matches(api, path, one))
			return (struct resource){ .get = api_read,
						  .put = api_update,
						  .delete = api_delete };
	}
	return (struct resource){ 0 };
}

/* A text would end there, and the rest be lost. */
static bool has_nul(json_object *value)
{
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach (value, key, member) {
			if (key && has_nul(member))
				return true;
		}
	}
	json_for_each (item, value) {
		if (has_nul(item))
			return true;
	}
	return json_object_is_type(value, json_type_string) &&
	       strlen(json_text(value)) != (size_t)json_object_get_string_len(value);
}

static int parse_body(struct api_request *api, const char *body, size_t size)
{
	struct error error = { .text = "" };

	api->body = json_parse(body, &(struct json_options){ BODY_DEPTH_MAX, true }, &error);
	if (!json_object_is_type(api->body, json_type_object))
		return api_refuse(api, NULL, "the body is not a JSON object%s%s",
				  *error.text ? ": " : "", error.text);
	if (strlen(body) != size || has_nul(api->body))
		return api_refuse(api, NULL, "the body has a NUL character");
	return 0;
}

static int run(struct edit *edit)
{
	struct api_request *api = container_of(edit->request, struct api_request, request);
	int err;

	api_request_reset(api);
	api->request.arguments = json_object_new_object();
	api->edit = edit;
	err = api->handle(api);
	api->edit = NULL;
	return err;
}

static void choose_handler(struct api_request *api, const struct resource *resource)
{
	const struct {
		enum evhttp_cmd_type method;
		enum vdns_verb verb;
		api_handler *handle;
	} methods[] = {
		{ EVHTTP_REQ_GET, VERB_SHOW, resource->get },
		{ EVHTTP_REQ_POST, resource->only_reads ? VERB_SHOW : VERB_ADD, resource->post },
		{ EVHTTP_REQ_PUT, VERB_SET, resource->put },
		{ EVHTTP_REQ_DELETE, VERB_DEL, resource->delete },
	};

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (methods[i].method == api->method) {
			api->handle = methods[i].handle;
			api->request.verb = methods[i].verb;
		}
	}
}

int api_route(struct api_request *api, const char *body, size_t body_size)
{
	AUTO_FREE char *path = xstrdup(api->path);
	struct resource resource;

	api->dialect = starts_with(path, NEUTRON)   ? DIALECT_NEUTRON
		       : starts_with(path, "/Snh_") ? DIALECT_SANDESH
						    : DIALECT_CONTRAIL;
	/* As older Neutron clients have it. */
	if (api->dialect == DIALECT_NEUTRON && text_ends_with(path, ".json"))
		*strrchr(path, '.') = '\0';
	api->type = &api_types[TYPE_IPAM];
	resource = find_resource(api, path);
	if (!resource.get && !resource.post)
		return api_fail(api, HTTP_NOTFOUND, NULL, "there is no %.200s: see GET /", path);
	choose_handler(api, &resource);
	if (!api->handle)
		return api_fail(api, HTTP_BADMETHOD, NULL, "%.200s does not take this method",
				path);
	if (api->request.verb != VERB_SHOW && !api->type->is_writable)
		return api_fail(api, HTTP_BADMETHOD, NULL, "a %s can only be read here: %s",
				api->type->name,
				api_is_scope(api->type)
					? "it exists as long as an object's fq_name has it"
					: "use wirednsctl, or the source that it comes from");
	api->request.kind = api->type->is_writable ? api->type->kind : VDNS_SERVER;
	api->request.run = run;
	return api->method == EVHTTP_REQ_POST || api->method == EVHTTP_REQ_PUT
		       ? parse_body(api, body, body_size)
		       : 0;
}
