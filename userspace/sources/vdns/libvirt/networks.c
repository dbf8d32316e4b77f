/*
 * The network's dnsmasq is its server's next server, so forwarders, isolation and the host's
 * /etc/hosts go on applying. Only what dnsmasq has within the domain needs to be copied.
 */
#include "lib/base/text.h"
#include "sources/vdns/libvirt/objects.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/static_record.h"

#define LIBVIRT_MAC_PREFIX "52:54:00:"

struct network {
	json_object *xml, *dns;
	const char *name;
	uint8_t domain[DNS_NAME_MAX];
	const char *subnets;
	vdns_objects *objects;
	const json_object *running; /* the interfaces' MACs, with their networks */
};

struct vdns_object *libvirt_add_object(vdns_objects *objects, enum vdns_kind kind,
				       json_object *json, const char *id)
{
	AUTO_PUT json_object *taken = json;

	json_set_number(json_get(taken, "spec"), "created", CREATED_LAST);
	vector_push(objects, vdns_decode(kind, taken, id));
	return objects->items[objects->count - 1];
}

static struct vdns_object *add_named(const struct network *network, enum vdns_kind kind,
				     json_object *json)
{
	AUTO_FREE char *id = xformat("%s of network %s", vdns_kinds[kind].word, network->name);

	return libvirt_add_object(network->objects, kind, json, id);
}

static bool is_within(const struct network *network, const char *text)
{
	uint8_t name[DNS_NAME_MAX];
	struct error ignored;

	return text && !name_parse(text, NULL, name, &ignored) &&
	       name_is_within(name, network->domain);
}

/* A single label gains the domain, as with dnsmasq. Names outside it are left to dnsmasq. */
static void add_record(const struct network *network, const char *name, const char *type,
		       const char *data, uint64_t rank)
{
	AUTO_FREE char *id = xformat("%s %s %s of network %s", name, type, data, network->name);
	AUTO_FREE char *key = xformat("libvirt-%016llx", (unsigned long long)hash_text(id, 0));
	json_object *spec, *json;

	if (strcmp(type, "PTR") != 0 && strchr(name, '.') && !is_within(network, name))
		return;
	json = vdns_json_new(VDNS_RECORD, key, &spec);
	json_set_text(spec, "vdns", network->name);
	json_set_text(spec, "dnsName", name);
	json_set_text(spec, "type", type);
	json_set_text(spec, "data", data);
	libvirt_add_object(network->objects, VDNS_RECORD, json, id)->rank = rank;
}

static void add_host(const struct network *network, const char *name, const char *address,
		     bool has_ptr, uint64_t rank)
{
	struct error ignored;
	struct ip ip;

	if (!name || !address || strpbrk(name, "*@") || ip_parse(address, &ip, &ignored))
		return;
	add_record(network, name, ip.is_ipv6 ? "AAAA" : "A", address, rank);
	if (has_ptr && vdns_list_covers(network->subnets, &ip))
		add_record(network, address, "PTR", name, rank);
}

/* dnsmasq starts a new string at each comma. */
static void add_txt(const struct network *network, json_object *txt)
{
	const char *name = json_get_text(txt, "@name"), *value = json_get_text(txt, "@value");
	AUTO_VECTOR byte_vector data = { 0 };

	if (!name || !value)
		return;
	vector_push(&data, '"');
	for (; *value; value++) {
		if (strchr("\"\\", *value))
			vector_push(&data, '\\');
		if (*value == ',')
			vector_append(&data, "\" \"", 3);
		else
			vector_push(&data, *value);
	}
	vector_append(&data, "\"", 2);
	add_record(network, name, "TXT", (const char *)data.items, 0);
}

static const char *text_or(json_object *element, const char *key, const char *otherwise)
{
	return json_get_text(element, key) ? json_get_text(element, key) : otherwise;
}

static void add_srv(const struct network *network, json_object *srv)
{
	const char *target = text_or(srv, "@target", ".");
	AUTO_FREE char *name =
		xformat("_%s._%s.%s", text_or(srv, "@service", ""), text_or(srv, "@protocol", ""),
			text_or(srv, "@domain", xml_get(network->xml, "domain", "@name")));
	AUTO_FREE char *data = xformat("%s %s %s %s%s", text_or(srv, "@priority", "0"),
				       text_or(srv, "@weight", "0"), text_or(srv, "@port", "1"),
				       target, text_ends_with(target, ".") ? "" : ".");

	add_record(network, name, "SRV", data, 0);
}

/* A lease outlives its guest's stay in the network. Other clients' names last as long as theirs. */
static void add_lease(const struct network *network, json_object *lease)
{
	const char *mac = text_or(lease, "@mac", "");
	json_object *places = json_get(network->running, mac);

	if (places ? json_get(places, network->name) != NULL
		   : strncmp(mac, LIBVIRT_MAC_PREFIX, strlen(LIBVIRT_MAC_PREFIX)) != 0)
		add_host(network, json_get_text(lease, "@name"), json_get_text(lease, "@ip"),
			 !places, RANK_OF_DHCP_NAME);
}

static void add_records(const struct network *network)
{
	json_for_each (host, json_get(network->dns, "host")) {
		json_for_each (name, json_get(host, "hostname"))
			add_host(network, xml_text(name), json_get_text(host, "@ip"),
				 name == xml_child(host, "hostname"), 0);
	}
	json_for_each (txt, json_get(network->dns, "txt"))
		add_txt(network, txt);
	json_for_each (srv, json_get(network->dns, "srv"))
		add_srv(network, srv);
	json_for_each (lease, json_get(network->xml, "lease"))
		add_lease(network, lease);
}

/* Whether dnsmasq may have names in the domain that the XML does not list. */
static bool is_shared(const struct network *network)
{
	json_for_each (forwarder, json_get(network->dns, "forwarder")) {
		if (is_within(network, json_get_text(forwarder, "@domain")))
			return true;
	}
	return !text_equal(xml_get(network->xml, "domain", "@localOnly"), "yes") ||
	       json_get(network->xml, "options");
}

static void add_server(const struct network *network)
{
	bool has_dnsmasq = !text_equal(json_get_text(network->dns, "@enable"), "no");
	json_object *spec, *json = vdns_json_new(VDNS_SERVER, network->name, &spec);

	json_set_text(spec, "domain", xml_get(network->xml, "domain", "@name"));
	json_set_bool(spec, "fallthrough", has_dnsmasq && is_shared(network));
	/* An isolated network must not reach the upstreams, even if its next server is off. */
	if (has_dnsmasq || !json_get(network->xml, "forward"))
		json_set_text(spec, "next", xml_get(network->xml, "ip", "@address"));
	add_named(network, VDNS_SERVER, json);

	json = vdns_json_new(VDNS_IPAM, network->name, &spec);
	json_set_text(spec, "mode", "virtual");
	json_set_text(spec, "vdns", network->name);
	add_named(network, VDNS_IPAM, json);
}

/* With neither a prefix nor a netmask, libvirt takes 64 bits, or the address's class. */
static unsigned prefix_length(json_object *element, const struct ip *ip)
{
	struct error ignored;
	unsigned length = 0;
	struct ip mask;

	if (json_get(element, "@prefix"))
		return (unsigned)json_get_number(element, "@prefix");
	if (ip_parse(text_or(element, "@netmask", ""), &mask, &ignored))
		return ip->is_ipv6 ? 64 : ip->bytes[0] < 128 ? 8 : ip->bytes[0] < 192 ? 16 : 24;
	for (unsigned i = 0; i < ip_size(&mask); i++)
		length += (unsigned)__builtin_popcount(mask.bytes[i]);
	return length;
}

static const struct vdns_object *add_network(const struct network *network)
{
	json_object *spec, *json = vdns_json_new(VDNS_NETWORK, network->name, &spec);
	json_object *subnets = json_set_array(spec, "subnets");
	json_object *gateways = json_set_array(spec, "gateways");

	json_set_text(spec, "ipam", network->name);
	json_for_each (element, json_get(network->xml, "ip")) {
		AUTO_FREE char *subnet = NULL;
		struct error ignored;
		struct prefix prefix;
		struct ip ip;

		if (ip_parse(text_or(element, "@address", ""), &ip, &ignored) ||
		    prefix_length(element, &ip) > 8 * ip_size(&ip))
			continue;
		prefix = prefix_make(ip, prefix_length(element, &ip));
		subnet = xformat("%s/%u", ip_text(&prefix.ip).text, prefix.length);
		json_append_text(subnets, subnet);
		json_append_text(gateways, ip_text(&ip).text);
	}
	return add_named(network, VDNS_NETWORK, json);
}

static json_object *index_vms(const vdns_objects *objects)
{
	json_object *running = json_object_new_object();

	vector_for_each (vm, objects) {
		const char *mac = vdns_text(*vm, FIELD_MAC);

		if (*mac)
			json_set_bool(json_get(running, mac) ? json_get(running, mac)
							     : json_set_object(running, mac),
				      vdns_text(*vm, FIELD_NETWORK), true);
	}
	return running;
}

void libvirt_decode_networks(json_object *networks, vdns_objects *objects)
{
	AUTO_PUT json_object *running = index_vms(objects);

	json_for_each (xml, networks) {
		struct network network = { xml, xml_child(xml, "dns"),
					   xml_text(xml_child(xml, "name")), .objects = objects,
					   .running = running };
		const char *domain = xml_get(xml, "domain", "@name");
		struct error ignored;

		if (!network.name || !domain || !json_get(xml, "ip"))
			continue;
		add_server(&network);
		network.subnets = vdns_text(add_network(&network), FIELD_SUBNETS);
		if (!name_parse(domain, NULL, network.domain, &ignored))
			add_records(&network);
	}
}
