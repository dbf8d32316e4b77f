#include "sources/vdns/model/contrail_subnets.h"

#include "lib/base/text.h"
#include "sources/vdns/model/object.h"

/* What a subnet leaves out is its first and second address, or its last but one and but two. */
static struct ip default_address(json_object *subnet, const struct prefix *prefix, uint8_t number)
{
	bool is_from_start = text_equal(json_get_text(subnet, "addr_from_start"), "true");
	struct ip ip = prefix->ip;
	unsigned size = ip_size(&ip);

	for (unsigned bit = prefix->length; bit < 8 * size && !is_from_start; bit++)
		ip.bytes[bit / 8] |= 0x80 >> bit % 8;
	ip.bytes[size - 1] ^= number;
	return ip;
}

static void add_address(json_object *list, const char *stated, const struct prefix *prefix,
			struct ip ip)
{
	struct error ignored;

	if (stated && (ip_parse(stated, &ip, &ignored) || !ip_is_unspecified(&ip)))
		json_append_text(list, stated);
	else if (!stated && prefix->length + 2U <= 8 * ip_size(&ip))
		json_append_text(list, ip_text(&ip).text);
}

/* Returns whether there was any word, since "0.0.0.0" asks for no server. */
static bool read_addresses(const char *text, ip_vector *servers)
{
	AUTO_FREE char *copy = xstrdup(text ? text : "");
	bool has_any = false;
	struct error ignored;
	struct ip ip;

	for (char *rest = copy, *word; (word = strsep(&rest, " ,"));) {
		if (ip_parse(word, &ip, &ignored))
			continue;
		has_any = true;
		if (!ip_is_unspecified(&ip) && servers->count < FIELD_ITEMS_MAX)
			vector_push(servers, ip);
	}
	return has_any;
}

/* Neutron's dns_nameservers arrive as DHCP's option 6, and not in the property of that name. */
static bool read_own_servers(json_object *subnet, ip_vector *servers)
{
	bool has_option = false, has_property = false;

	json_for_each (option, json_at(subnet, "dhcp_option_list", "dhcp_option")) {
		const char *name = json_get_text(option, "dhcp_option_name");

		if (text_equal(name, "6") || text_equal(name, "domain-name-servers"))
			has_option |=
				read_addresses(json_get_text(option, "dhcp_option_value"), servers);
	}
	json_for_each (server, has_option ? NULL : json_get(subnet, "dns_nameservers"))
		has_property |= read_addresses(json_text(server), servers);
	return has_option || has_property;
}

static void add_own_servers(json_object *list, const char *subnet, const ip_vector *servers)
{
	if (json_length(list) + 1 + servers->count > FIELD_ITEMS_MAX)
		return;
	json_append_text(list, subnet);
	vector_for_each (server, servers) {
		AUTO_FREE char *text = xformat("%s/%u", ip_text(server).text, 8 * ip_size(server));

		json_append_text(list, text);
	}
}

static bool holds(const ip_vector *servers, const struct ip *ip)
{
	vector_for_each (server, servers) {
		if (ip_equal(server, ip))
			return true;
	}
	return false;
}

static void add_addresses(json_object *spec, json_object *subnet, const char *text,
			  const struct prefix *prefix)
{
	const char *dns = json_get_text(subnet, "dns_server_address");
	struct ip usual = default_address(subnet, prefix, 2), stated;
	AUTO_VECTOR ip_vector own = { 0 };
	struct error ignored;

	add_address(json_get(spec, "gateways"), json_get_text(subnet, "default_gateway"), prefix,
		    default_address(subnet, prefix, 1));
	if (read_own_servers(subnet, &own))
		add_own_servers(json_get(spec, "nameServers"), text, &own);
	/* Neutron copies the first of those here, and we must not answer in that server's place. */
	if (!dns || ip_parse(dns, &stated, &ignored) || !holds(&own, &stated) ||
	    ip_equal(&stated, &usual))
		add_address(json_get(spec, "dns"), dns, prefix, usual);
}

void contrail_add_subnets(json_object *spec, json_object *subnets)
{
	json_for_each (subnet, subnets) {
		const char *base = json_text_at(subnet, "subnet", "ip_prefix");
		AUTO_FREE char *text =
			xformat("%s/%d", base ? base : "",
				json_object_get_int(json_at(subnet, "subnet", "ip_prefix_len")));
		struct prefix prefix;
		struct error ignored;

		/* It is refused already, and each further reference would repeat an IPAM's. */
		if (json_length(json_get(spec, "subnets")) > FIELD_ITEMS_MAX)
			return;
		if (base)
			json_append_text(json_get(spec, "subnets"), text);
		if (!prefix_parse(text, &prefix, &ignored))
			add_addresses(spec, subnet, text, &prefix);
	}
}
