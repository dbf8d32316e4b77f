#include <ctype.h>

#include "lib/base/text.h"
#include "sources/vdns/libvirt/objects.h"
#include "sources/vdns/model/decode.h"

struct nic {
	json_object *xml;
	const char *domain, *mac, *type;
	json_object *network; /* libvirt's, or NULL */
};

/* Each run of other characters becomes a hyphen, as with the hook. */
static char *host_name_of(const char *domain)
{
	char *name = xzalloc(strlen(domain) + 1);
	size_t length = 0;

	for (; *domain; domain++) {
		if (isalnum((unsigned char)*domain) || (*domain == '.' && length))
			name[length++] = *domain;
		else if (length && name[length - 1] != '-')
			name[length++] = '-';
	}
	while (length && strchr("-.", name[length - 1]))
		name[--length] = '\0';
	return name;
}

/* An interface may name a network's bridge in place of the network. */
static json_object *find_network(json_object *networks, json_object *interface)
{
	const char *name = xml_get(interface, "source", "@network");
	const char *bridge = xml_get(interface, "source", "@bridge");

	json_for_each (network, networks) {
		if (name ? text_equal(name, xml_text(xml_child(network, "name")))
			 : bridge && json_get(network, "ip") &&
				    text_equal(bridge, xml_get(network, "bridge", "@name")))
			return network;
	}
	return NULL;
}

/* Neither a link's name nor a network's has a slash, so a VLAN's name is no other's. */
static char *network_name_of(const struct nic *nic, struct error *why)
{
	json_object *vlan = xml_child(nic->xml, "vlan");
	const char *tag = xml_get(vlan, "tag", "@id");
	const char *name = xml_text(xml_child(nic->network, "name"));

	if (text_equal(tag, xml_get(xml_child(nic->network, "vlan"), "tag", "@id")))
		tag = NULL; /* the whole network is that VLAN */
	name = name ? name : xml_get(nic->xml, "source", "@network");
	name = name ? name : xml_get(nic->xml, "source", "@bridge");
	if (!name)
		error_format(why, 0,
			     "it is not served, since it is of type %s, and on no network or "
			     "bridge. If it has a tap, add it with `wirednsctl vm add`",
			     nic->type);
	else if (text_equal(json_get_text(vlan, "@trunk"), "yes"))
		error_format(why, 0,
			     "it is not served, since it is a VLAN trunk, and a tap can be in only "
			     "one network");
	else
		return tag ? xformat("%s/vlan%s", name, tag) : xstrdup(name);
	return NULL;
}

static void add_address(json_object *addresses, const char *text)
{
	struct error ignored;
	struct ip ip;

	json_for_each (known, addresses) {
		if (text_equal(json_text(known), text))
			return;
	}
	if (text && json_length(addresses) < FIELD_ITEMS_MAX && !ip_parse(text, &ip, &ignored) &&
	    !ip_is_unspecified(&ip))
		json_append_text(addresses, text);
}

static bool is_lease_of(json_object *lease, const struct nic *nic, bool is_ipv6)
{
	const char *address = json_get_text(lease, "@ip");

	return address && !strchr(address, ':') != is_ipv6 &&
	       text_equal(json_get_text(lease, "@mac"), nic->mac);
}

/* A guest that changes its client ID leaves its older lease behind. */
static const char *leased_address(const struct nic *nic, bool is_ipv6)
{
	json_object *newest = NULL;

	json_for_each (lease, json_get(nic->network, "lease")) {
		if (is_lease_of(lease, nic, is_ipv6) &&
		    json_get_number(lease, "@expiry") >= json_get_number(newest, "@expiry"))
			newest = lease;
	}
	json_for_each (ip, json_get(nic->network, "ip")) {
		json_for_each (reserved, json_get(xml_child(ip, "dhcp"), "host")) {
			if (!newest && is_lease_of(reserved, nic, is_ipv6))
				newest = reserved;
		}
	}
	return json_get_text(newest, "@ip");
}

/* With none in its XML they are `leased`, so that --leases can have the last word. */
static void set_addresses(json_object *spec, const struct nic *nic)
{
	json_object *addresses = json_object_new_array();

	json_for_each (ip, json_get(nic->xml, "ip"))
		add_address(addresses, json_get_text(ip, "@address"));
	json_for_each (parameter, json_get(xml_child(nic->xml, "filterref"), "parameter")) {
		if (text_equal(json_get_text(parameter, "@name"), "IP"))
			add_address(addresses, json_get_text(parameter, "@value"));
	}
	json_object_object_add(spec, json_length(addresses) ? "addresses" : "leased", addresses);
	add_address(addresses, leased_address(nic, false));
	add_address(addresses, leased_address(nic, true));
}

/* A macvtap has a link too, but its ingress is what goes to the guest. */
static bool has_tap(const struct nic *nic, struct error *why)
{
	if (!text_equal(nic->type, "network") && !text_equal(nic->type, "bridge"))
		error_format(why, 0,
			     "it has DNS records, but its own queries do not reach wiredns, since "
			     "type %s has no tap",
			     nic->type);
	else if (!json_get(nic->xml, "link()"))
		error_format(why, 0,
			     "it has DNS records, but its own queries do not reach wiredns, since "
			     "its tap is not in the daemon's network namespace");
	return !*why->text;
}

/* `taken` has the domain's networks so far. */
static json_object *make_vm(const struct nic *nic, const char *network, json_object *taken)
{
	bool is_first = !json_get(taken, network);
	AUTO_FREE char *name =
		is_first ? xstrdup(nic->domain) : xformat("%s/%s", nic->domain, nic->mac);
	AUTO_FREE char *host_name = host_name_of(nic->domain);
	json_object *spec, *json = vdns_json_new(VDNS_VM, NULL, &spec);

	for (char *colon; (colon = strchr(name, ':'));)
		*colon = '_';
	json_set_bool(taken, network, true);
	json_set_text(spec, "name", name);
	json_set_text(spec, "network", network);
	json_set_text(spec, "hostname", host_name);
	json_set_text(spec, "mac", nic->mac);
	set_addresses(spec, nic);
	return json;
}

/* The VM's ID has its network, so that a refused move does not leave it where it was. */
static void add_nic(const struct nic *nic, json_object *taken, vdns_objects *objects)
{
	AUTO_FREE char *label = xformat("interface %s of domain %s", nic->mac, nic->domain);
	struct error why = { .text = "" };
	AUTO_FREE char *network = network_name_of(nic, &why);

	if (network) {
		AUTO_FREE char *id = xformat("%s on %s", label, network);
		json_object *json = make_vm(nic, network, taken);

		if (has_tap(nic, &why)) {
			json_set_text(json_get(json, "spec"), "dev",
				      xml_get(nic->xml, "target", "@dev"));
			json_share(json_get(json, "metadata"), "uid", json_get(nic->xml, "link()"));
		}
		libvirt_add_object(objects, VDNS_VM, json, id);
	}
	if (*why.text)
		vector_push(objects, vdns_refused(VDNS_VM, label, why.text));
}

void libvirt_decode_domains(json_object *domains, json_object *networks, vdns_objects *objects)
{
	json_for_each (domain, domains) {
		AUTO_PUT json_object *taken = json_object_new_object();

		json_for_each (interface, json_get(domain, "interface")) {
			struct nic nic = { interface, xml_text(xml_child(domain, "name")),
					   xml_get(interface, "mac", "@address"),
					   json_get_text(interface, "@type"),
					   find_network(networks, interface) };

			if (nic.domain && nic.mac && nic.type)
				add_nic(&nic, taken, objects);
		}
	}
}
