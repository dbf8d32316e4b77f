#include "admin/api/render.h"

#include "admin/api/properties.h"
#include "sources/vdns/model/static_record.h"

void api_render_fq_name(const struct api_type *type, const char *key, json_object *array)
{
	for (unsigned i = 1; i < type->parts && strchr(key, ':'); i++, key = strchr(key, ':') + 1)
		json_object_array_add(array,
				      json_object_new_string_len(key, (int)strcspn(key, ":")));
	json_append_text(array, key);
}

static void set_uuid(const struct api_request *api, const struct api_type *type, const char *key,
		     json_object *json, const char *uuid_key, const char *href_key)
{
	struct uuid_text uuid = api_uuid(type, key);
	AUTO_FREE char *href = xformat("%s/%s/%s", api->base_url, type->name, uuid.text);

	json_set_text(json, uuid_key, uuid.text);
	if (!api_parameter(api, "exclude_hrefs"))
		json_set_text(json, href_key, href);
}

void api_render_link(const struct api_request *api, const struct api_type *type, const char *key,
		     json_object *json)
{
	api_render_fq_name(type, key, json_set_array(json, "fq_name"));
	set_uuid(api, type, key, json, "uuid", "href");
}

void api_render_identity(const struct api_request *api, const struct api_type *type,
			 const char *key, json_object *json)
{
	AUTO_FREE char *parent = type->parent ? api_key_as(type->parent, key) : NULL;

	api_render_link(api, type, key, json);
	json_set_text(json, "name", json_text_item(json_get(json, "fq_name"), type->parts - 1));
	if (!parent)
		return;
	json_set_text(json, "parent_type", type->parent->name);
	set_uuid(api, type->parent, parent, json, "parent_uuid", "parent_href");
}

void api_render_mention(const struct vdns_object *object, json_object *json)
{
	const struct api_type *type = api_type_of(object);

	json_set_text(json, "type", type->name);
	json_set_text(json, "uuid", api_uuid(type, vdns_key(object)).text);
	api_render_fq_name(type, vdns_key(object), json_set_array(json, "fq_name"));
	if (object->kind == VDNS_RECORD) {
		AUTO_FREE char *text =
			xformat("%s %s %s", vdns_text(object, FIELD_DNS_NAME),
				vdns_text(object, FIELD_TYPE), vdns_text(object, FIELD_DATA));

		json_set_text(json, "record", text);
	}
}

/* To the list whose name is the type's and the suffix. Returns the new item. */
static json_object *add_reference(const struct api_request *api, json_object *json,
				  const struct api_type *type, const char *suffix, const char *key)
{
	AUTO_FREE char *name = xformat("%s%s", type->member, suffix);
	json_object *item = json_append_object(json_get(json, name) ? json_get(json, name)
								    : json_set_array(json, name));

	api_render_fq_name(type, key, json_set_array(item, "to"));
	set_uuid(api, type, key, item, "uuid", "href");
	if (strcmp(suffix, "s") != 0)
		json_set_text(item, "attr", NULL);
	return item;
}

static void set_address_within(json_object *json, const char *key, const char *addresses,
			       const struct prefix *subnet)
{
	json_set_text(json, key, NULL);
	vdns_for_each_item (address, addresses) {
		if (!json_get(json, key) && prefix_holds(subnet, &address.value.ip))
			json_set_text(json, key, ip_text(&address.value.ip).text);
	}
}

static void render_subnets(const struct vdns_object *network, json_object *subnets)
{
	vdns_for_each_item (each, vdns_text(network, FIELD_SUBNETS)) {
		json_object *item = json_append_object(subnets),
			    *subnet = json_set_object(item, "subnet");

		json_set_text(subnet, "ip_prefix", ip_text(&each.value.ip).text);
		json_set_number(subnet, "ip_prefix_len", each.value.length);
		set_address_within(item, "default_gateway", vdns_text(network, FIELD_GATEWAYS),
				   &each.value);
		set_address_within(item, "dns_server_address", vdns_text(network, FIELD_DNS),
				   &each.value);
	}
}

static void set_field(json_object *json, const char *key, const struct vdns_object *object,
		      enum vdns_field field)
{
	json_set_text(json, key, vdns_has(object, field) ? vdns_text(object, field) : NULL);
}

static void render_vm(const struct api_request *api, struct api_object vm, json_object *json)
{
	const struct vdns_object *object = vm.object;
	json_object *ours = json_get(json, "wiredns");

	json_set_text(json, "display_name", vm_host_name(object));
	json_set_text(ours, "hostname", vm_host_name(object));
	vdns_set_list(ours, "addresses", vm_addresses(object));
	set_field(ours, "host", object, FIELD_HOST);
	set_field(ours, "dev", object->nic ? object->nic : object, FIELD_DEV);
	json_set_text(ours, "state", vm_state(object));
	if (vm.type == &api_types[TYPE_VM])
		return;
	vdns_set_list(json_set_object(json, "virtual_machine_interface_mac_addresses"),
		      "mac_address", vdns_text(object, FIELD_MAC));
	add_reference(api, json, &api_types[TYPE_VM], "_refs", vdns_key(object));
	if (object->parent)
		add_reference(api, json, &api_types[TYPE_NETWORK], "_refs",
			      vdns_key(object->parent));
}

uint64_t api_ttl_of(const struct api_request *api, const struct vdns_object *object)
{
	if (vdns_has(object, FIELD_TTL))
		return vdns_number(object, FIELD_TTL);
	return object->server ? api_ttl_of(api, object->server)
			      : api->edit->model->settings->default_ttl;
}

size_t api_count_records(const struct vdns_object *server)
{
	size_t records = 0;

	vdns_for_each_in (member, &server->members, of_view)
		records += member->kind == VDNS_RECORD;
	return records;
}

static void render_record(const struct vdns_object *object, json_object *ours)
{
	AUTO_VECTOR struct static_record record = { 0 };
	AUTO_FREE char *data = NULL;
	struct error ignored;

	if (!object->parent || static_record_of(&record, object, &ignored))
		return;
	if (record.rdata.count)
		data = rdata_text(record.type, record.rdata.items, record.rdata.count);
	json_set_text(ours, "whole_name", name_text(record.name).text);
	json_set_text(ours, "whole_data", data ? data : vdns_text(object, FIELD_DATA));
}

/* A script that takes the reference away needs the list, even if it is empty. */
static void render_ipam(const struct api_request *api, const struct vdns_object *ipam,
			json_object *json)
{
	const struct vdns_object *server =
		vdns_has(ipam, FIELD_VDNS)
			? vdns_look_up(api->edit->model, VDNS_SERVER, vdns_text(ipam, FIELD_VDNS),
				       vdns_key(ipam))
			: NULL;

	json_set_array(json, "virtual_DNS_refs");
	if (server)
		add_reference(api, json, &api_types[TYPE_SERVER], "_refs", vdns_key(server));
}

bool api_is_editable(const struct api_request *api, const struct vdns_object *object)
{
	return api_type_of(object)->is_writable &&
	       (vdns_is_default(api->edit->model, object) || edit_storage_of(api->edit, object));
}

static void render_properties(const struct api_request *api, struct api_object each,
			      json_object *json)
{
	const struct vdns_object *object = each.object;
	json_object *ours = json_set_object(json, "wiredns");

	json_set_text(ours, "origin", object->origin->name);
	json_set_bool(ours, "editable", api_is_editable(api, object));
	json_set_text(ours, "problem", object->diagnostic);
	json_set_text(ours, "etag", api_etag(object).text);
	api_write_properties(object, json);
	if (object->kind >= VDNS_NETWORK)
		json_set_text(ours, "vdns", object->server ? vdns_key(object->server) : NULL);
	if (object->kind == VDNS_SERVER || object->kind == VDNS_RECORD)
		json_set_number(ours, "ttl", api_ttl_of(api, object));
	if (object->kind == VDNS_SERVER) {
		json_set_bool(ours, "visible", object->is_visible);
		json_set_number(ours, "records", api_count_records(object));
	}
	if (object->kind == VDNS_RECORD)
		render_record(object, ours);
	if (object->kind == VDNS_IPAM)
		render_ipam(api, object, json);
	if (object->kind == VDNS_NETWORK && object->parent) {
		json_object *ipam = add_reference(api, json, &api_types[TYPE_IPAM], "_refs",
						  vdns_key(object->parent));

		render_subnets(object,
			       json_set_array(json_set_object(ipam, "attr"), "ipam_subnets"));
	}
	if (object->kind == VDNS_VM)
		render_vm(api, each, json);
	if (object->kind == VDNS_FLOATING_IP)
		set_field(json, "floating_ip_address", object, FIELD_ADDRESS);
	if (object->kind == VDNS_FLOATING_IP && object->target)
		add_reference(api, json, &api_types[TYPE_INTERFACE], "_refs",
			      vdns_key(object->target));
}

static bool wants(const struct api_detail *detail, const struct api_type *type, bool is_child)
{
	AUTO_FREE char *name = xformat("%s%s", type->member, is_child ? "s" : "_back_refs");

	return (is_child ? detail->has_children : detail->has_back_refs) ||
	       api_list_has(detail->fields, name);
}

static void render_scope(const struct api_request *api, const struct api_type *child_type,
			 const char *key, json_object *json)
{
	AUTO_VECTOR uuid_entries scopes = { 0 };
	const uuid_entries *entries = api_entries(api, child_type, &scopes);

	vector_for_each (entry, entries) {
		AUTO_FREE char *child = api_key((struct api_object){ child_type, entry->object });

		if (api_entry_counts(entry) && !strncmp(child, key, strlen(key)) &&
		    child[strlen(key)] == ':')
			add_reference(api, json, child_type, "s", child);
	}
}

/* In Contrail a next server and a delegation are names, and not references. */
static int render_referrers(struct api_request *api, const struct vdns_object *object,
			    const struct api_detail *detail, json_object *json)
{
	AUTO_VECTOR vdns_objects referrers = api_referrers(api, object);
	size_t count = 0;

	vector_for_each (each, &referrers) {
		const struct vdns_object *referrer = *each;
		bool is_child = referrer->kind == VDNS_RECORD;

		if (referrer->kind == VDNS_SERVER || (is_child && referrer->parent != object) ||
		    (referrer->kind == VDNS_FLOATING_IP && referrer->target != object) ||
		    !wants(detail, api_type_of(referrer), is_child))
			continue;
		if (++count > API_LIST_MAX)
			return api_refuse(api, NULL,
					  "more than %d objects belong to %s: add exclude_children "
					  "and exclude_back_refs, and list them in pages",
					  API_LIST_MAX, vdns_key(object));
		add_reference(api, json, api_type_of(referrer), is_child ? "s" : "_back_refs",
			      vdns_key(referrer));
	}
	return 0;
}

int api_render(struct api_request *api, struct api_object object, const struct api_detail *detail,
	       json_object *json)
{
	AUTO_PUT json_object *properties = json_object_new_object();
	AUTO_FREE char *key = api_key(object);

	api_render_identity(api, object.type, key, json);
	json_share(properties, "display_name", json_get(json, "name"));
	if (!api_is_scope(object.type))
		render_properties(api, object, properties);
	json_object_object_foreach (properties, name, value) {
		if (detail->has_properties || api_list_has(detail->fields, name))
			json_share(json, name, value);
	}
	if (!detail->has_children && !detail->has_back_refs && !detail->fields)
		return 0;
	if (object.type == &api_types[TYPE_VM]) {
		if (wants(detail, &api_types[TYPE_INTERFACE], false))
			add_reference(api, json, &api_types[TYPE_INTERFACE], "_back_refs", key);
		return 0;
	}
	if (!api_is_scope(object.type))
		return render_referrers(api, object.object, detail, json);
	api_for_each_type (type) {
		if (type->parent == object.type && wants(detail, type, true))
			render_scope(api, type, key, json);
	}
	return 0;
}
