#include "admin/api/dynamic.h"

#include "admin/api/list.h"
#include "admin/api/render.h"
#include "lib/dns/address_name.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/view.h"

static void add(const struct api_request *api, const struct vdns_object *host, const uint8_t *name,
		const char *type, const char *data, json_object *records)
{
	json_object *record = json_append_object(records);

	json_set_text(record, "record_name", name_text(name).text);
	json_set_text(record, "record_type", type);
	json_set_text(record, "record_data", data);
	json_set_number(record, "record_ttl_seconds", api_ttl_of(api, host));
	api_render_mention(host, json_set_object(record, "owner"));
}

void api_add_dynamic_records(const struct api_request *api, const struct vdns_object *member,
			     json_object *records)
{
	bool is_floating = member->kind == VDNS_FLOATING_IP;
	AUTO_FREE char *floating_name = is_floating ? floating_ip_name(member) : NULL;
	uint8_t domain[DNS_NAME_MAX], name[DNS_NAME_MAX], reverse[DNS_NAME_MAX];
	const struct vdns_object *server = member->server;
	struct error ignored;

	if ((member->kind != VDNS_VM && !is_floating) || !vdns_is_on(server, FIELD_DYNAMIC) ||
	    !vm_is_running(is_floating ? member->target : member) ||
	    vdns_name_in(is_floating ? floating_name : vm_host_name(member),
			 vdns_domain(server, domain), name, &ignored) ||
	    name_is_wildcard(name))
		return;
	vdns_for_each_item (address,
			    is_floating ? vdns_text(member, FIELD_ADDRESS) : vm_addresses(member)) {
		const struct ip *ip = &address.value.ip;

		if (!vdns_list_covers(vdns_text(member->parent, FIELD_SUBNETS), ip))
			continue;
		add(api, member, name, ip->is_ipv6 ? "AAAA" : "A", ip_text(ip).text, records);
		address_to_reverse_name(ip, reverse);
		if (vdns_is_on(server, FIELD_REVERSE))
			add(api, member, reverse, "PTR", name_text(name).text, records);
	}
}

/* A page ends with a host, so it may have a few records more than its limit. */
int api_list_dynamic_records(struct api_request *api)
{
	const uuid_entries *vms = vdns_by_uuid(api->edit->model, VDNS_VM),
			   *floating = vdns_by_uuid(api->edit->model, VDNS_FLOATING_IP);
	struct api_object server;
	struct api_page page;
	json_object *records;

	if (api_check_parameters(api, TEXTS("parent_id", "detail", "page_marker", "page_limit")) ||
	    api_read_page(api, "page_marker", "page_limit", &page))
		return -EINVAL;
	if (!api_find_uuid(api, &api_types[TYPE_SERVER], api_parameter(api, "parent_id"), &server))
		return api_fail(api, HTTP_NOTFOUND, "parent_id",
				"parent_id: it is not the UUID of a virtual-DNS");
	api->reply = json_object_new_object();
	records = json_set_array(api->reply, "dynamic-records");
	json_set_text(api->reply, "marker", NULL);
	for (size_t i = api_page_start(&page, vms), j = api_page_start(&page, floating);
	     i < vms->count || j < floating->count;) {
		bool is_vm =
			j == floating->count ||
			(i < vms->count && uuid_compare(&vms->items[i], &floating->items[j]) < 0);
		const struct uuid_entry *host = is_vm ? &vms->items[i++] : &floating->items[j++];

		if (host->object->server != server.object)
			continue;
		if (json_length(records) >= page.limit)
			return api_end_page(api, &page);
		api_add_dynamic_records(api, host->object, records);
		page.after = host->uuid;
	}
	return 0;
}
