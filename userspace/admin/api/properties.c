#include "admin/api/properties.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/dns/rdata.h"

#define SERVER_DATA "virtual_DNS_data."
#define RECORD_DATA "virtual_DNS_record_data."
#define IPAM_DATA "network_ipam_mgmt."
#define OURS "wiredns."
#define IPAM_REFS "virtual_DNS_refs"
#define MX_PREFERENCE "record_mx_preference"
#define DHCP_OPTIONS "dhcp_option_list"
#define MODE_SUFFIX "-dns-server"
#define DHCP_DOMAIN_NAME "15"

/* Every object may have these, so that what was read can be sent back. Nothing is taken from them.
 */
#define READ_ONLY \
	"uuid,name,fq_name,href,parent_type,parent_uuid,parent_href,virtual_DNS_records," \
	"network_ipam_back_refs,virtual_network_back_refs," OURS "origin," OURS "editable," OURS \
	"problem," OURS "etag," OURS "visible," OURS "records," OURS "ttl," OURS \
	"whole_name," OURS "whole_data"
/* These have no bearing on DNS. Any other that we cannot honour is refused. */
#define NOT_STORED "display_name,id_perms,perms2,annotations"

static const struct property {
	enum vdns_kind kind;
	enum vdns_field field; /* FIELD_COUNT: it has none of its own */
	const char *path;
	const char *only; /* the one value that it may have */
} properties[] = {
#define FIELD(kind, field, text) \
	{ \
		VDNS_##kind, FIELD_##field, .path = (text) \
	}
	FIELD(SERVER, DOMAIN, SERVER_DATA "domain_name"),
	FIELD(SERVER, DYNAMIC, SERVER_DATA "dynamic_records_from_client"),
	FIELD(SERVER, ORDER, SERVER_DATA "record_order"),
	FIELD(SERVER, TTL, SERVER_DATA "default_ttl_seconds"),
	FIELD(SERVER, NEXT, SERVER_DATA "next_virtual_DNS"),
	FIELD(SERVER, FLOATING_NAME, SERVER_DATA "floating_ip_record"),
	FIELD(SERVER, VISIBLE, SERVER_DATA "external_visible"),
	FIELD(SERVER, REVERSE, SERVER_DATA "reverse_resolution"),
	FIELD(SERVER, NEGATIVE_TTL, SERVER_DATA "soa_record.negative_cache_ttl_seconds"),
	FIELD(SERVER, FALLTHROUGH, OURS "fallthrough"),
	FIELD(RECORD, DNS_NAME, RECORD_DATA "record_name"),
	FIELD(RECORD, TYPE, RECORD_DATA "record_type"),
	{ VDNS_RECORD, FIELD_COUNT, RECORD_DATA "record_class", "IN" },
	FIELD(RECORD, DATA, RECORD_DATA "record_data"),
	FIELD(RECORD, TTL, RECORD_DATA "record_ttl_seconds"),
	FIELD(RECORD, COUNT, RECORD_DATA MX_PREFERENCE),
	FIELD(RECORD, EXTERNAL, OURS "external"),
	{ VDNS_IPAM, FIELD_COUNT, IPAM_DATA "ipam_method", "dhcp" },
	FIELD(IPAM, MODE, IPAM_DATA "ipam_dns_method"),
	FIELD(IPAM, VDNS, IPAM_DATA "ipam_dns_server.virtual_dns_server_name"),
	FIELD(IPAM, SERVERS, IPAM_DATA "ipam_dns_server.tenant_dns_server_address.ip_address"),
	FIELD(IPAM, DOMAIN, IPAM_DATA DHCP_OPTIONS),
	{ VDNS_IPAM, FIELD_COUNT, "ipam_subnet_method", "user-defined-subnet" },
	FIELD(IPAM, COUNT, IPAM_REFS),
#undef FIELD
};

#define for_each_property(each, of_kind) \
	for (const struct property *(each) = properties; \
	     (each) < properties + ARRAY_SIZE(properties); (each)++) \
		if ((each)->kind == (of_kind))

static const char *name_of(const struct property *property)
{
	return strrchr(property->path, '.') ? strrchr(property->path, '.') + 1 : property->path;
}

static bool is_within(const char *path, const char *outer)
{
	return !strncmp(path, outer, strlen(outer)) && path[strlen(outer)] == '.';
}

/* The client sends every member of a property, also those that nobody has set. */
static bool is_unset(json_object *value)
{
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach (value, key, member) {
			if (key && !is_unset(member))
				return false;
		}
		return true;
	}
	if (json_object_is_type(value, json_type_boolean))
		return !json_object_get_boolean(value);
	return json_text(value) ? !*json_text(value) : !json_length(value);
}

static int read_dhcp_options(struct api_request *api, json_object *list)
{
	json_object *options = json_get(list, "dhcp_option");

	if (!json_length(options) && !is_unset(list))
		return api_refuse(api, DHCP_OPTIONS, DHCP_OPTIONS " needs a list in dhcp_option");
	json_for_each (option, options) {
		const char *name = json_get_text(option, "dhcp_option_name");

		if (json_length(options) > 1 ||
		    !(text_equal(name, DHCP_DOMAIN_NAME) || text_equal(name, "domain-name")) ||
		    !is_unset(json_get(option, "dhcp_option_value_bytes")))
			return api_refuse(api, DHCP_OPTIONS,
					  DHCP_OPTIONS
					  ": wiredns keeps only option " DHCP_DOMAIN_NAME
					  ", the domain name, as text. Give other "
					  "options to the DHCP server.");
		json_share(api->edit->spec, vdns_fields[FIELD_DOMAIN].key,
			   json_get(option, "dhcp_option_value"));
	}
	return 0;
}

static int read_property(struct api_request *api, const struct property *property,
			 json_object *value)
{
	if (property->only && value && !text_equal(json_text(value), property->only))
		return api_refuse(api, name_of(property), "%s: wiredns supports only \"%s\"",
				  name_of(property), property->only);
	if (property->kind == VDNS_IPAM && property->field == FIELD_DOMAIN)
		return read_dhcp_options(api, value);
	if (property->field != FIELD_COUNT)
		json_share(api->edit->spec, vdns_fields[property->field].key, value);
	return 0;
}

static int read_members(struct api_request *api, const char *outer, json_object *json);

static int read_member(struct api_request *api, const char *path, json_object *value)
{
	bool has_properties = false;

	for_each_property (property, api->type->kind) {
		if (!strcmp(property->path, path))
			return read_property(api, property, value);
		has_properties |= is_within(property->path, path);
	}
	if (has_properties || !strcmp(path, "wiredns"))
		return value ? read_members(api, path, value) : 0;
	if (is_unset(value) || api_list_has(READ_ONLY, path))
		return 0;
	if (!api_list_has(NOT_STORED, path))
		return api_refuse(api, NULL,
				  "wiredns does not support %.200s in a %s: leave it out", path,
				  api->type->name);
	vector_push(&api->request.warnings, xformat("%s is not stored.", path));
	return 0;
}

static int read_members(struct api_request *api, const char *outer, json_object *json)
{
	if (!json_object_is_type(json, json_type_object))
		return api_refuse(api, NULL, "%s must be an object", outer);
	json_object_object_foreach (json, key, value) {
		AUTO_FREE char *path = xformat("%s%s%s", outer, *outer ? "." : "", key);

		if (strpbrk(key, ".,"))
			return api_refuse(api, NULL, "\"%.200s\" is not a property's name", key);
		if (read_member(api, path, value))
			return -EINVAL;
	}
	return 0;
}

/* An IPAM's server is also its reference, which outlasts a change of the method. */
static void clear_replaced(const struct api_request *api, json_object *json)
{
	for_each_property (property, api->type->kind) {
		AUTO_FREE char *outer =
			xformat("%.*s", (int)strcspn(property->path, "."), property->path);
		enum vdns_field field = property->field;

		if (field == FIELD_COUNT || field == FIELD_VDNS || !strcmp(outer, "wiredns") ||
		    !json_object_object_get_ex(json, outer, NULL))
			continue;
		/* Contrail's switches are off unless they are turned on. */
		if (vdns_fields[field].form == FORM_BOOLEAN)
			json_set_bool(api->edit->spec, vdns_fields[field].key, false);
		else
			json_object_object_del(api->edit->spec, vdns_fields[field].key);
	}
}

static bool is_mx(const char *type)
{
	return type && !strcasecmp(type, "MX");
}

static int read_preference(struct api_request *api, json_object *record)
{
	const char *host = json_get_text(record, "record_data"),
		   *preference = json_get_text(record, MX_PREFERENCE);
	AUTO_FREE char *data = NULL;
	struct error error;
	uint64_t number;

	if (!is_mx(json_get_text(record, "record_type")))
		return !json_get(record, MX_PREFERENCE) || text_equal(preference, "0")
			       ? 0
			       : api_refuse(api, MX_PREFERENCE,
					    MX_PREFERENCE ": only an MX record has one");
	if (!preference)
		return api_refuse(api, MX_PREFERENCE, MX_PREFERENCE " is missing");
	if (text_to_number(preference, UINT16_MAX, &number, &error))
		return api_refuse(api, MX_PREFERENCE, MX_PREFERENCE ": %s", error.text);
	if (host && *host) {
		data = xformat("%s %s", preference, host);
		json_set_text(api->edit->spec, vdns_fields[FIELD_DATA].key, data);
	}
	return 0;
}

int api_read_reference(struct api_request *api, const char *uuid, json_object *fq_name,
		       struct api_object *server)
{
	const struct api_type *type = &api_types[TYPE_SERVER];
	AUTO_FREE char *key = api_read_fq_name(type, fq_name);

	if (key ? api_find_key(api, type, key, server) : api_find_uuid(api, type, uuid, server))
		return 0;
	if (!key && !uuid)
		return api_refuse(api, IPAM_REFS, "a reference needs a server's fq_name or UUID");
	return api_refuse(api, IPAM_REFS, "there is no virtual-DNS %.300s", key ? key : uuid);
}

/* Contrail's agent follows the name, so that counts where the two differ. */
static int read_references(struct api_request *api, json_object *ipam)
{
	const char *name = json_text_at(ipam, "network_ipam_mgmt", "ipam_dns_server",
					"virtual_dns_server_name");
	const char *key = vdns_fields[FIELD_VDNS].key;
	bool has_name = name && *name;
	struct api_object server;
	json_object *references;

	if (!json_object_object_get_ex(ipam, IPAM_REFS, &references))
		return 0;
	if (json_length(references) != 1 && !is_unset(references))
		return api_refuse(api, IPAM_REFS,
				  IPAM_REFS " must be a list of one server, or none");
	if (!has_name)
		json_object_object_del(api->edit->spec, key);
	json_for_each (reference, references) {
		if (api_read_reference(api, json_get_text(reference, "uuid"),
				       json_get(reference, "to"), &server))
			return -EINVAL;
		if (!has_name)
			json_set_text(api->edit->spec, key, vdns_key(server.object));
		else if (!key_ends_with(vdns_key(server.object), name))
			vector_push(&api->request.warnings,
				    xformat("the reference to %s is not stored, since "
					    "virtual_dns_server_name has another server.",
					    vdns_key(server.object)));
	}
	return 0;
}

int api_read_properties(struct api_request *api, json_object *json)
{
	clear_replaced(api, json);
	if (read_members(api, "", json))
		return -EINVAL;
	if (api->type->kind == VDNS_RECORD)
		return read_preference(api, json_get(json, "virtual_DNS_record_data"));
	return api->type->kind == VDNS_IPAM ? read_references(api, json) : 0;
}

/* Takes the value. */
static void set_at(json_object *json, const char *path, json_object *value)
{
	for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
		AUTO_FREE char *key = must(strndup(path, (size_t)(dot - path)));

		json = json_get(json, key) ? json_get(json, key) : json_set_object(json, key);
	}
	json_object_object_add(json, path, value);
}

/* Files and commands may have it in any case. */
static void write_type(const struct vdns_object *record, json_object *data)
{
	struct error ignored;
	uint16_t type;

	if (!type_parse(vdns_text(record, FIELD_TYPE), &type, &ignored))
		json_set_text(data, "record_type", type_text(type).text);
}

static void write_preference(const struct vdns_object *record, json_object *data)
{
	const char *text = vdns_text(record, FIELD_DATA);
	char *host;

	if (!is_mx(vdns_text(record, FIELD_TYPE)) || !isdigit((unsigned char)*text))
		return;
	json_set_number(data, MX_PREFERENCE, strtoul(text, &host, 10));
	json_set_text(data, "record_data", text_skip_space(host));
}

static void write_ipam(const struct vdns_object *ipam, json_object *data)
{
	enum dns_mode mode = vdns_choice(ipam, FIELD_MODE);
	AUTO_FREE char *method = xformat("%s%s", vdns_text(ipam, FIELD_MODE),
					 mode == DNS_MODE_NONE ? "" : MODE_SUFFIX);
	json_object *servers = json_get(data, "ipam_dns_server"), *option;

	json_set_text(data, "ipam_dns_method", method);
	if (mode != DNS_MODE_VIRTUAL)
		json_set_text(servers, "virtual_dns_server_name", NULL);
	if (!vdns_has(ipam, FIELD_SERVERS))
		json_set_text(servers, "tenant_dns_server_address", NULL);
	if (is_unset(servers))
		json_set_text(data, "ipam_dns_server", NULL);
	if (!vdns_has(ipam, FIELD_DOMAIN))
		return;
	option = json_append_object(
		json_set_array(json_set_object(data, DHCP_OPTIONS), "dhcp_option"));
	json_set_text(option, "dhcp_option_name", DHCP_DOMAIN_NAME);
	json_set_text(option, "dhcp_option_value", vdns_text(ipam, FIELD_DOMAIN));
}

void api_write_properties(const struct vdns_object *object, json_object *json)
{
	AUTO_PUT json_object *spec = json_object_new_object();

	vdns_encode_spec(object, spec);
	for_each_property (property, object->kind) {
		const struct vdns_field_schema *schema =
			property->field == FIELD_COUNT ? NULL : &vdns_fields[property->field];

		if (!schema)
			set_at(json, property->path,
			       property->only ? json_object_new_string(property->only) : NULL);
		else if (schema->form == FORM_BOOLEAN)
			set_at(json, property->path,
			       json_object_new_boolean(vdns_is_on(object, property->field)));
		else
			set_at(json, property->path, json_object_get(json_get(spec, schema->key)));
	}
	if (object->kind == VDNS_RECORD) {
		write_type(object, json_get(json, "virtual_DNS_record_data"));
		write_preference(object, json_get(json, "virtual_DNS_record_data"));
	}
	if (object->kind == VDNS_IPAM)
		write_ipam(object, json_get(json, "network_ipam_mgmt"));
}

/* The model's faults start with their field's key, or come with its keyword. */
static bool rename_field(struct error *error, enum vdns_field field, const char *name)
{
	const struct error was = *error;
	size_t length = strlen(vdns_fields[field].key);

	if (!strncmp(was.text, vdns_fields[field].key, length) &&
	    (was.text[length] == ':' || !strcmp(was.text + length, " is missing")))
		error_format(error, 0, "%s%s", name, was.text + length);
	else if (field != FIELD_NAME && text_equal(was.field, vdns_fields[field].keyword))
		error_format(error, 0, "%s: %s", name, was.text);
	else
		return false;
	error->field = name;
	return true;
}

void api_name_property(struct api_request *api)
{
	struct error *error = &api->request.error;

	if (rename_field(error, FIELD_NAME, "fq_name") ||
	    (api->type->kind == VDNS_RECORD && rename_field(error, FIELD_VDNS, "fq_name")))
		return;
	for_each_property (property, api->type->kind) {
		if (property->field != FIELD_COUNT &&
		    rename_field(error, property->field, name_of(property)))
			return;
	}
	error->field = NULL;
}
