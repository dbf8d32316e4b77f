#include "sources/vdns/model/contrail.h"

#include <stdio.h>

#include "lib/base/document.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "sources/vdns/model/contrail_subnets.h"
#include "sources/vdns/model/decode.h"

/* What Contrail writes into its zones for a TTL or a negative TTL of 0. */
#define DEFAULT_TTL 86400

const char *const contrail_types[] = { "virtual-DNS",           "virtual-DNS-record",
				       "network-ipam",          "virtual-network",
				       "virtual-machine",       "virtual-machine-interface",
				       "instance-ip",           "floating-ip",
				       "global-vrouter-config", NULL };

/* Every key that is read below, in strcmp()'s order. The rest is most of a reply, and is dropped.
 */
static const char *const used_keys[] = { "addr_from_start",
					 "attr",
					 "created",
					 "default_gateway",
					 "default_ttl_seconds",
					 "dhcp_option",
					 "dhcp_option_list",
					 "dhcp_option_name",
					 "dhcp_option_value",
					 "display_name",
					 "dns_nameservers",
					 "dns_server_address",
					 "domain_name",
					 "dynamic_records_from_client",
					 "external_visible",
					 "floating_ip_address",
					 "floating_ip_record",
					 "fq_name",
					 "id_perms",
					 "instance_ip_address",
					 "instance_ip_secondary",
					 "ip_address",
					 "ip_prefix",
					 "ip_prefix_len",
					 "ipam_dns_method",
					 "ipam_dns_server",
					 "ipam_subnets",
					 "linklocal_service_entry",
					 "linklocal_service_ip",
					 "linklocal_service_name",
					 "linklocal_services",
					 "mac_address",
					 "negative_cache_ttl_seconds",
					 "network_ipam_mgmt",
					 "network_ipam_refs",
					 "next_virtual_DNS",
					 "parent_uuid",
					 "record_class",
					 "record_data",
					 "record_mx_preference",
					 "record_name",
					 "record_order",
					 "record_ttl_seconds",
					 "record_type",
					 "reverse_resolution",
					 "service_health_check_ip",
					 "service_instance_ip",
					 "soa_record",
					 "subnet",
					 "subnets",
					 "tenant_dns_server_address",
					 "to",
					 "uuid",
					 "virtual_DNS_data",
					 "virtual_DNS_record_data",
					 "virtual_DNS_refs",
					 "virtual_dns_server_name",
					 "virtual_machine_interface_mac_addresses",
					 "virtual_machine_interface_refs",
					 "virtual_machine_refs",
					 "virtual_network_refs" };

struct decoder {
	json_object *found;
	json_object *servers, *restored;
	json_object *addresses; /* by interface */
	vdns_objects *objects;
};

static json_object *of_type(json_object *found, const char *type)
{
	return json_get(found, type) ? json_get(found, type) : json_set_object(found, type);
}

/* The first `parts` of an fq_name, or with 0 all. */
static char *join_name(json_object *name, size_t parts)
{
	byte_vector text = { 0 };

	for (size_t i = 0; i < json_length(name) && (!parts || i < parts); i++) {
		const char *part = json_text(json_object_array_get_idx(name, i));

		if (i)
			vector_push(&text, ':');
		if (part)
			vector_append(&text, part, strlen(part));
	}
	vector_push(&text, 0);
	return (char *)text.items;
}

static json_object *copy_used(json_object *value, size_t *memory)
{
	AUTO_LIST_READER each = { .list = value };
	json_object *copy;

	if (*memory > CONTRAIL_MEMORY_MAX)
		return NULL;
	if (json_object_is_type(value, json_type_array)) {
		copy = must(json_object_new_array_ext((int)json_length(value) + 1));
		*memory += JSON_LIST_BYTES;
		while (list_reader_next(&each))
			json_object_array_add(copy, copy_used(each.item, memory));
		return copy;
	}
	if (!json_object_is_type(value, json_type_object)) {
		*memory += JSON_SCALAR_BYTES + (size_t)json_object_get_string_len(value);
		return json_object_get(value);
	}
	copy = must(json_object_new_object());
	*memory += JSON_MAPPING_BYTES;
	json_object_object_foreach (value, key, member) {
		const char *const *used = bsearch(&key, used_keys, ARRAY_SIZE(used_keys),
						  sizeof(*used_keys), string_compare);

		if (used && member)
			json_object_object_add_ex(copy, *used, copy_used(member, memory),
						  JSON_C_OBJECT_KEY_IS_CONSTANT);
	}
	return copy;
}

static void collect_one(json_object *found, const char *type, json_object *object, size_t *memory)
{
	const char *uuid = json_get_text(object, "uuid");
	AUTO_FREE char *name = join_name(json_get(object, "fq_name"), 0);

	*memory += JSON_KEY_BYTES + strlen(uuid ? uuid : name);
	json_object_object_add(of_type(found, type), uuid ? uuid : name, copy_used(object, memory));
}

bool contrail_is_list(const char *key)
{
	for (const char *const *type = contrail_types; *type; type++) {
		if (!strncmp(key, *type, strlen(*type)) && !strcmp(key + strlen(*type), "s"))
			return true;
	}
	return false;
}

bool contrail_collect(json_object *reply, json_object *found, size_t *memory)
{
	bool is_reply = false;

	for (const char *const *type = contrail_types; *type; type++) {
		AUTO_FREE char *plural = xformat("%ss", *type);
		json_object *list = json_get(reply, plural), *single = json_get(reply, *type);
		AUTO_LIST_READER each = { .list = list };

		while (*memory <= CONTRAIL_MEMORY_MAX && list_reader_next(&each)) {
			json_object *wrapped = json_get(each.item, *type);

			if (each.item)
				collect_one(found, *type, wrapped ? wrapped : each.item, memory);
		}
		if (single)
			collect_one(found, *type, single, memory);
		is_reply |= single || json_object_is_type(list, json_type_array);
	}
	return is_reply;
}

void contrail_merge(json_object *found, json_object *more)
{
	json_object_object_foreach (more, type, objects) {
		json_object_object_foreach (objects, uuid, object)
			json_share(of_type(found, type), uuid, object);
	}
}

static json_object *first(json_object *array)
{
	return json_length(array) ? json_object_array_get_idx(array, 0) : NULL;
}

static void set_name(json_object *spec, const char *key, json_object *name, size_t parts)
{
	AUTO_FREE char *text = join_name(name, parts);

	json_set_text(spec, key, text);
}

static json_object *referred(const struct decoder *decoder, const char *type,
			     json_object *reference)
{
	const char *uuid = json_get_text(reference, "uuid");

	return uuid ? json_at(decoder->found, type, uuid) : NULL;
}

static bool is_true(json_object *value)
{
	return text_equal(json_text(value), "true");
}

/* They are in UTC, with no zone. */
static void set_created(json_object *spec, json_object *source)
{
	const char *text = json_text_at(source, "id_perms", "created");
	AUTO_FREE char *zoned = xformat("%sZ", text ? text : "");
	const char *point = strchr(zoned, '.');
	uint64_t seconds = (uint64_t)time_parse(zoned);

	if (seconds)
		json_set_number(spec, "created",
				1000000 * seconds +
					(point ? (uint64_t)(strtod(point, NULL) * 1e6) : 0));
}

/* Takes the spec. */
static struct vdns_object *add(struct decoder *decoder, enum vdns_kind kind, const char *id,
			       json_object *source, json_object *spec)
{
	AUTO_PUT json_object *json = json_object_new_object();

	set_created(spec, source);
	json_object_object_add(json, "spec", spec);
	vector_push(decoder->objects, vdns_decode(kind, json, id));
	return decoder->objects->items[decoder->objects->count - 1];
}

static void read_server(struct decoder *decoder, const char *id, json_object *source)
{
	json_object *data = json_get(source, "virtual_DNS_data"), *spec = json_object_new_object();
	uint64_t ttl = json_get_number(data, "default_ttl_seconds");
	uint64_t negative_ttl =
		json_get_number(json_get(data, "soa_record"), "negative_cache_ttl_seconds");

	set_name(spec, "name", json_get(source, "fq_name"), 0);
	json_share(spec, "domain", json_get(data, "domain_name"));
	json_set_number(spec, "ttl", ttl ? ttl : DEFAULT_TTL);
	json_set_number(spec, "negativeTTL", negative_ttl ? negative_ttl : DEFAULT_TTL);
	json_share(spec, "order", json_get(data, "record_order"));
	json_share(spec, "next", json_get(data, "next_virtual_DNS"));
	json_share(spec, "dynamic", json_get(data, "dynamic_records_from_client"));
	json_set_bool(spec, "reverse", is_true(json_get(data, "reverse_resolution")));
	json_share(spec, "external", json_get(data, "external_visible"));
	json_share(spec, "floatingName", json_get(data, "floating_ip_record"));
	add(decoder, VDNS_SERVER, id, source, spec);
}

static void read_record(struct decoder *decoder, const char *id, json_object *source)
{
	json_object *data = json_get(source, "virtual_DNS_record_data");
	json_object *name = json_get(source, "fq_name"), *spec;
	const char *class = json_get_text(data, "record_class"),
		   *text = json_get_text(data, "record_data");

	if (class && strcmp(class, "IN") != 0) {
		vector_push(decoder->objects,
			    vdns_refused(VDNS_RECORD, id,
					 "record_class: only the class IN is supported"));
		return;
	}
	spec = json_object_new_object();
	json_share(spec, "name", json_length(name) > 2 ? json_object_array_get_idx(name, 2) : NULL);
	set_name(spec, "vdns", name, 2);
	json_share(spec, "dnsName", json_get(data, "record_name"));
	json_share(spec, "type", json_get(data, "record_type"));
	json_set_text(spec, "data", text);
	if (text && text_equal(json_get_text(data, "record_type"), "MX")) {
		AUTO_FREE char *whole = xformat(
			"%d %s", json_object_get_int(json_get(data, "record_mx_preference")), text);

		json_set_text(spec, "data", whole);
	}
	if (json_object_get_int64(json_get(data, "record_ttl_seconds")))
		json_share(spec, "ttl", json_get(data, "record_ttl_seconds"));
	add(decoder, VDNS_RECORD, id, source, spec);
}

static void read_ipam(struct decoder *decoder, const char *id, json_object *source)
{
	json_object *data = json_get(source, "network_ipam_mgmt"), *spec = json_object_new_object();
	json_object *server = json_get(data, "ipam_dns_server");

	set_name(spec, "name", json_get(source, "fq_name"), 0);
	json_share(spec, "mode", json_get(data, "ipam_dns_method"));
	set_name(spec, "vdns", json_get(first(json_get(source, "virtual_DNS_refs")), "to"), 0);
	json_share(spec, "vdns", json_get(server, "virtual_dns_server_name"));
	json_share(spec, "servers", json_at(server, "tenant_dns_server_address", "ip_address"));
	json_for_each (option, json_at(data, "dhcp_option_list", "dhcp_option")) {
		const char *name = json_get_text(option, "dhcp_option_name");

		if (text_equal(name, "15") || text_equal(name, "domain-name"))
			json_share(spec, "domain", json_get(option, "dhcp_option_value"));
	}
	add(decoder, VDNS_IPAM, id, source, spec);
}

static void read_network(struct decoder *decoder, const char *id, json_object *source)
{
	json_object *ipams = json_get(source, "network_ipam_refs"),
		    *spec = json_object_new_object();

	set_name(spec, "name", json_get(source, "fq_name"), 0);
	set_name(spec, "ipam", json_get(first(ipams), "to"), 0);
	json_set_array(spec, "subnets");
	json_set_array(spec, "gateways");
	json_set_array(spec, "dns");
	json_set_array(spec, "nameServers");
	json_for_each (ipam, ipams) {
		contrail_add_subnets(spec, json_at(ipam, "attr", "ipam_subnets"));
		contrail_add_subnets(spec, json_at(referred(decoder, "network-ipam", ipam),
						   "ipam_subnets", "subnets"));
	}
	add(decoder, VDNS_NETWORK, id, source, spec);
}

static void collect_address(struct decoder *decoder, const char *id UNUSED, json_object *source)
{
	if (is_true(json_get(source, "instance_ip_secondary")) ||
	    is_true(json_get(source, "service_instance_ip")) ||
	    is_true(json_get(source, "service_health_check_ip")))
		return;
	json_for_each (reference, json_get(source, "virtual_machine_interface_refs")) {
		const char *uuid = json_get_text(reference, "uuid");

		if (uuid && !json_get(decoder->addresses, uuid))
			json_set_array(decoder->addresses, uuid);
		if (uuid)
			json_append_shared(json_get(decoder->addresses, uuid),
					   json_get(source, "instance_ip_address"));
	}
}

static void read_interface(struct decoder *decoder, const char *id, json_object *source)
{
	json_object *reference = first(json_get(source, "virtual_machine_refs")), *spec;
	const char *uuid = json_get_text(source, "uuid"), *vm = json_get_text(reference, "uuid");
	json_object *server = vm ? json_get(decoder->servers, vm) : NULL;
	char dev[16];

	if (!reference || !uuid)
		return;
	if (!server)
		server = json_get(decoder->restored, uuid);
	spec = json_object_new_object();
	snprintf(dev, sizeof(dev), TAP_FORMAT, uuid);
	json_set_text(spec, "name", uuid);
	set_name(spec, "network", json_get(first(json_get(source, "virtual_network_refs")), "to"),
		 0);
	json_share(spec, "hostname", first(json_get(reference, "to")));
	json_share(spec, "hostname",
		   json_get(referred(decoder, "virtual-machine", reference), "display_name"));
	json_share(spec, "hostname", json_get(server, "hostname"));
	json_share(spec, "running", json_get(server, "running"));
	json_share(spec, "addresses", json_get(decoder->addresses, uuid));
	json_share(
		spec, "mac",
		first(json_at(source, "virtual_machine_interface_mac_addresses", "mac_address")));
	json_set_text(spec, "dev", dev);
	add(decoder, VDNS_VM, id, source, spec)->has_unique_dev = true;
}

static void read_floating_ip(struct decoder *decoder, const char *id, json_object *source)
{
	json_object *interface =
		referred(decoder, "virtual-machine-interface",
			 first(json_get(source, "virtual_machine_interface_refs")));
	const char *parent = json_get_text(source, "parent_uuid");
	json_object *instance_ip = parent ? json_at(decoder->found, "instance-ip", parent) : NULL;
	json_object *spec = json_object_new_object();

	json_share(spec, "address", json_get(source, "floating_ip_address"));
	/* Its parent is a network's pool, or else a load balancer's or a Service's address. */
	set_name(spec, "network",
		 instance_ip ? json_get(first(json_get(instance_ip, "virtual_network_refs")), "to")
			     : json_get(source, "fq_name"),
		 3);
	if (interface) {
		AUTO_FREE char *network = join_name(
			json_get(first(json_get(interface, "virtual_network_refs")), "to"), 0);
		AUTO_FREE char *vm = xformat("%s:%s", network, json_get_text(interface, "uuid"));

		json_set_text(spec, "vm", vm);
	}
	add(decoder, VDNS_FLOATING_IP, id, source, spec);
}

static void read_link_local(struct decoder *decoder, const char *id, json_object *source)
{
	uint64_t rank = 0;

	json_for_each (service, json_at(source, "linklocal_services", "linklocal_service_entry")) {
		json_object *spec = json_object_new_object();

		json_share(spec, "name", json_get(service, "linklocal_service_name"));
		json_share(spec, "addresses", json_get(service, "linklocal_service_ip"));
		add(decoder, VDNS_LINK_LOCAL, id, source, spec)->rank = rank++;
	}
}

static void read_all(struct decoder *decoder, const char *type,
		     void (*read)(struct decoder *decoder, const char *id, json_object *source))
{
	json_object_object_foreach (of_type(decoder->found, type), uuid, source) {
		AUTO_FREE char *name = join_name(json_get(source, "fq_name"), 0);
		AUTO_FREE char *id = xformat("%s %s", type, *name ? name : uuid);

		read(decoder, id, source);
	}
}

json_object *contrail_vms(json_object *found)
{
	return of_type(found, "virtual-machine");
}

void contrail_decode(json_object *found, json_object *servers, json_object *restored,
		     vdns_objects *objects)
{
	struct decoder decoder = { found, servers, restored, json_object_new_object(), objects };

	read_all(&decoder, "virtual-DNS", read_server);
	read_all(&decoder, "virtual-DNS-record", read_record);
	read_all(&decoder, "network-ipam", read_ipam);
	read_all(&decoder, "virtual-network", read_network);
	read_all(&decoder, "instance-ip", collect_address);
	read_all(&decoder, "virtual-machine-interface", read_interface);
	read_all(&decoder, "floating-ip", read_floating_ip);
	read_all(&decoder, "global-vrouter-config", read_link_local);
	json_object_put(decoder.addresses);
}
