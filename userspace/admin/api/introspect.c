#include "admin/api/introspect.h"

#include "admin/api/dynamic.h"
#include "admin/api/render.h"
#include "admin/api/sandesh.h"
#include "admin/trace/component.h"
#include "lib/base/text.h"

static json_object *start_reply(struct api_request *api, const char *name)
{
	return api->reply = sandesh_struct(json_object_new_object(), name);
}

static const char *installed(const struct vdns_object *object)
{
	return object->diagnostic ? "false" : "true";
}

static void add_record(json_object *rows, const char *name, const char *record_name,
		       const char *type, const char *data, uint64_t ttl,
		       const struct vdns_object *record)
{
	json_object *row = sandesh_struct(json_append_object(rows), "VirtualDnsRecordTraceData");

	json_set_text(row, "name", name);
	json_set_text(row, "rec_name", record_name);
	json_set_text(row, "rec_type", type);
	json_set_text(row, "rec_class", "IN");
	json_set_text(row, "rec_data", data);
	json_set_number(row, "rec_ttl", ttl);
	json_set_text(row, "source", record ? "Config" : "Agent");
	json_set_text(row, "installed", record ? installed(record) : "true");
	json_set_number(row, "flags", 0);
	json_set_text(row, "rec_source_name", record ? record->origin->name : NULL);
}

/* With no `rows` it only counts them. */
static size_t add_records(const struct api_request *api, const struct vdns_object *server,
			  json_object *rows)
{
	size_t count = 0;

	vdns_for_each_in (member, &server->members, of_view) {
		AUTO_PUT json_object *dynamic = json_object_new_array();

		api_add_dynamic_records(api, member, dynamic);
		count += json_length(dynamic) + (member->kind == VDNS_RECORD);
		if (!rows || count > API_LIST_MAX)
			continue;
		if (member->kind == VDNS_RECORD)
			add_record(rows, vdns_key(member), vdns_text(member, FIELD_DNS_NAME),
				   vdns_text(member, FIELD_TYPE), vdns_text(member, FIELD_DATA),
				   api_ttl_of(api, member), member);
		json_for_each (record, dynamic)
			add_record(rows, vdns_key(member), json_get_text(record, "record_name"),
				   json_get_text(record, "record_type"),
				   json_get_text(record, "record_data"), api_ttl_of(api, member),
				   NULL);
	}
	return count;
}

static void describe_server(const struct api_request *api, const struct vdns_object *server,
			    json_object *data)
{
	json_set_text(data, "name", vdns_key(server));
	json_set_text(data, "dns_name", vdns_text(server, FIELD_DOMAIN));
	json_set_bool(data, "dns_dyn_rec", vdns_is_on(server, FIELD_DYNAMIC));
	json_set_text(data, "dns_order", vdns_text(server, FIELD_ORDER));
	json_set_number(data, "dns_ttl", api_ttl_of(api, server));
	json_set_text(data, "dns_next", vdns_text(server, FIELD_NEXT));
	json_set_text(data, "installed", server->view ? "true" : "false");
	json_set_text(data, "floating_ip_record", vdns_text(server, FIELD_FLOATING_NAME));
	json_set_text(data, "external_visible", server->is_visible ? "yes" : "no");
	json_set_text(data, "reverse_resolution", vdns_is_on(server, FIELD_REVERSE) ? "yes" : "no");
	json_set_number(data, "flags", 0);
	json_set_number(data, "negative_cache_ttl_seconds",
			vdns_number(server, FIELD_NEGATIVE_TTL));
}

int introspect_servers(struct api_request *api)
{
	json_object *rows = json_set_array(start_reply(api, "VirtualDnsServersResponse"),
					   "virtual_dns_servers");

	vdns_for_each (server, api->edit->model, VDNS_SERVER) {
		AUTO_STRINGS string_vector subnets = { 0 };
		json_object *row;

		if (!server->is_active)
			continue;
		if (json_length(rows) == API_LIST_MAX)
			return api_refuse(
				api, NULL,
				"there are more than %d servers: ask /virtual-DNSs in pages",
				API_LIST_MAX);
		row = sandesh_struct(json_append_object(rows), "VirtualDnsServersSandesh");
		describe_server(
			api, server,
			sandesh_struct(json_set_object(row, "virtual_dns"), "VirtualDnsTraceData"));
		json_set_text(row, "records", vdns_key(server));
		json_set_number(row, "num_records", add_records(api, server, NULL));
		vdns_for_each_in (member, &server->members, of_view)
			text_split(vdns_text(member, FIELD_SUBNETS), &subnets);
		json_set_texts(row, "subnets", &subnets);
	}
	return 0;
}

/* Contrail's links give a request's one parameter as `x`. */
static const char *only_parameter(const struct api_request *api, const char *name)
{
	return api_parameter(api, api_parameter(api, name) ? name : "x");
}

int introspect_records(struct api_request *api)
{
	const char *name = only_parameter(api, "virtual_dns_server");
	struct api_object server;

	if (!name || !strchr(name, ':'))
		return api_fail(api, HTTP_NOTFOUND, NULL,
				"virtual_dns_server: give a server's whole name, as DOMAIN:NAME");
	if (!api_find_key(api, &api_types[TYPE_SERVER], name, &server))
		return api_fail(api, HTTP_NOTFOUND, NULL, "there is no virtual-DNS %.300s", name);
	json_set_text(start_reply(api, "VirtualDnsRecordsResponse"), "virtual_dns_server", name);
	if (add_records(api, server.object, json_set_array(api->reply, "records")) > API_LIST_MAX)
		return api_refuse(
			api, NULL,
			"there are more than %d records: ask /virtual-DNS-records in pages",
			API_LIST_MAX);
	return 0;
}

int introspect_trace(struct api_request *api, struct env *env)
{
	json_object *lines;

	if (!text_equal(only_parameter(api, "buf_name"), "DnsBind"))
		return api_fail(api, HTTP_NOTFOUND, NULL, "the only trace is x=DnsBind");
	lines = json_set_array(start_reply(api, "SandeshTraceTextResponse"), "traces");
	api->status = HTTP_OK;
	if (!trace_list_recent(env, lines, &api->request.error))
		return 0;
	api->status = API_CONFLICT;
	return -EINVAL;
}
