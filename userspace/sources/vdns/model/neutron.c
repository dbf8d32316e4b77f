#include "sources/vdns/model/neutron.h"

#include <stdio.h>
#include <strings.h>

#include "lib/base/document.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "lib/dns/address_name.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/model.h"

#define ID_MAX 64
#define ID_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
#define NEUTRON_DEFAULT_DOMAIN "openstacklocal"

const struct neutron_resource neutron_resources[] = {
	[NEUTRON_PORTS] = { "ports", "fields=id"
				     "&fields=project_id"
				     "&fields=network_id"
				     "&fields=mac_address"
				     "&fields=fixed_ips"
				     "&fields=device_owner"
				     "&fields=status"
				     "&fields=binding:host_id"
				     "&fields=created_at"
				     "&fields=dns_name"
				     "&fields=dns_domain"
				     "&fields=dns_assignment" },
	[NEUTRON_FLOATING_IPS] = { "floatingips", "fields=id"
						  "&fields=project_id"
						  "&fields=floating_ip_address"
						  "&fields=created_at"
						  "&fields=dns_name"
						  "&fields=dns_domain" },
	[NEUTRON_SUBNETS] = { "subnets", "fields=id"
					 "&fields=cidr"
					 "&fields=gateway_ip"
					 "&fields=dns_nameservers" },
	[NEUTRON_NETWORKS] = { "networks", "fields=id"
					   "&fields=project_id"
					   "&fields=subnets"
					   "&fields=provider:physical_network"
					   "&fields=dns_domain" },
};

struct decoder {
	const struct neutron *neutron;
	const char *host_name;
	vdns_objects *objects;
	json_object *holders;  /* the port of each "SUBNET ADDRESS" */
	json_object *services; /* by subnet, the addresses of its DHCP ports */
	json_object *made;     /* a set of the servers, the subnets and the floating IPs' names */
};

static size_t weigh(json_object *value)
{
	size_t bytes = JSON_SCALAR_BYTES + (size_t)json_object_get_string_len(value);

	json_for_each (item, value)
		bytes += weigh(item);
	if (json_object_is_type(value, json_type_object)) {
		bytes += JSON_MAPPING_BYTES;
		json_object_object_foreach (value, key, member)
			bytes += JSON_KEY_BYTES + strlen(key) + weigh(member);
	}
	return bytes;
}

/* Empty if it is absent. */
static const char *text_of(json_object *item, const char *key)
{
	const char *text = json_get_text(item, key);

	return text ? text : "";
}

static bool is_id(const char *text)
{
	return *text && strlen(text) <= ID_MAX && !text[strspn(text, ID_CHARACTERS)];
}

static bool has_owner(json_object *port, const char *prefix)
{
	return !strncmp(text_of(port, "device_owner"), prefix, strlen(prefix));
}

int neutron_collect(struct neutron *neutron, enum neutron_list list, json_object *item,
		    struct error *error)
{
	if (!is_id(text_of(item, "id")))
		return error_set(error, "the reply has an item whose id is not a UUID");
	if ((neutron->memory += weigh(item)) > NEUTRON_MEMORY_MAX)
		return error_set(error, "the objects take more than %d bytes of memory",
				 NEUTRON_MEMORY_MAX);
	if (!neutron->by_id[list])
		neutron->by_id[list] = json_object_new_object();
	json_share(neutron->by_id[list], text_of(item, "id"), item);
	/* A tenant can give a port that owner, but not that status. */
	neutron->has_floating_ips |=
		has_owner(item, "network:floatingip") && !strcmp(text_of(item, "status"), "N/A");
	return 0;
}

void neutron_free(struct neutron *neutron)
{
	for (size_t i = 0; i < NEUTRON_LIST_COUNT; i++)
		json_object_put(neutron->by_id[i]);
}

static json_object *find(const struct decoder *decoder, enum neutron_list list, const char *id)
{
	return id ? json_get(decoder->neutron->by_id[list], id) : NULL;
}

static bool is_first(struct decoder *decoder, const char *key)
{
	bool is_new = !json_get(decoder->made, key);

	json_set_bool(decoder->made, key, true);
	return is_new;
}

/* Takes the spec. `source` gives its age, and may be NULL. */
static struct vdns_object *add(struct decoder *decoder, enum vdns_kind kind, const char *name,
			       json_object *source, json_object *spec)
{
	AUTO_FREE char *id = xformat("%s %s", vdns_kinds[kind].word, name);
	AUTO_PUT json_object *json = json_object_new_object();
	struct vdns_object *object;

	if (!json_get(spec, "name"))
		json_set_text(spec, "name", name);
	json_object_object_add(json, "spec", spec);
	object = vdns_decode(kind, json, id);
	object->created = CREATED_BY_OPENSTACK;
	object->rank = (uint64_t)time_parse(json_get_text(source, "created_at"));
	vector_push(decoder->objects, object);
	return object;
}

static void report(struct decoder *decoder, const char *word, json_object *item, const char *why)
{
	AUTO_FREE char *id = xformat("%s %s", word, text_of(item, "id"));

	vector_push(decoder->objects, vdns_refused(VDNS_NETWORK, id, why));
}

/* The domain may be anyone's, so what it lacks is asked of the next server, as dnsmasq does. */
static void add_server(struct decoder *decoder, const char *name, const char *domain,
		       const char *next)
{
	json_object *spec = json_object_new_object();

	json_set_text(spec, "domain", domain);
	json_set_text(spec, "next", next);
	json_set_bool(spec, "fallthrough", true);
	add(decoder, VDNS_SERVER, name, NULL, spec);
}

static char *project_server(struct decoder *decoder, json_object *item)
{
	char *name = xformat(OPENSTACK_ORIGIN ":%s", text_of(item, "project_id"));

	if (is_first(decoder, name))
		add_server(decoder, name, NEUTRON_DEFAULT_DOMAIN, NULL);
	return name;
}

static void add_record(struct decoder *decoder, const char *server, json_object *source,
		       const char *dns_name, const char *address)
{
	AUTO_FREE char *name = xformat("%s.%s", text_of(source, "id"), address), *id = NULL;
	json_object *spec = json_object_new_object();

	for (char *at = name; (at = strchr(at, ':'));)
		*at = '-';
	id = xformat("%s:%s", server, name);
	json_set_text(spec, "name", name);
	json_set_text(spec, "vdns", server);
	json_set_text(spec, "dnsName", dns_name);
	json_set_text(spec, "type", strchr(address, ':') ? "AAAA" : "A");
	json_set_text(spec, "data", address);
	/* A tenant can choose any domain, and the operator may make the server visible. */
	json_set_bool(spec, "external", false);
	add(decoder, VDNS_RECORD, id, source, spec);
}

static char *address_key(const char *subnet, const char *address)
{
	return xformat("%s %s", subnet, address);
}

/* On a shared network only its owner's ports, and Neutron's own, are what they claim to be. */
static bool is_neutrons(const struct decoder *decoder, json_object *port)
{
	json_object *network = find(decoder, NEUTRON_NETWORKS, json_get_text(port, "network_id"));
	const char *project = text_of(port, "project_id");

	return has_owner(port, "network:") &&
	       (!*project || !strcmp(project, text_of(network, "project_id")));
}

static void index_port(struct decoder *decoder, json_object *port)
{
	/* OVN has a "distributed" port in place of DHCP ports. */
	bool is_dhcp = is_neutrons(decoder, port) &&
		       (has_owner(port, "network:dhcp") || has_owner(port, "network:distributed"));

	json_for_each (fixed, json_get(port, "fixed_ips")) {
		const char *subnet = text_of(fixed, "subnet_id");
		AUTO_FREE char *key = address_key(subnet, text_of(fixed, "ip_address"));

		json_share(decoder->holders, key, port);
		if (is_dhcp && !json_get(decoder->services, subnet))
			json_set_array(decoder->services, subnet);
		if (is_dhcp)
			json_append_text(json_get(decoder->services, subnet),
					 text_of(fixed, "ip_address"));
	}
}

/* A tenant's appliance or a physical router may have a DNS server of its own. */
static bool takes_gateway(const struct decoder *decoder, json_object *network, json_object *subnet)
{
	AUTO_FREE char *key = address_key(text_of(subnet, "id"), text_of(subnet, "gateway_ip"));
	json_object *holder = json_get(decoder->holders, key);

	if (holder)
		return has_owner(holder, "network:");
	return *text_of(subnet, "gateway_ip") && !*text_of(network, "provider:physical_network");
}

static bool lists(json_object *texts, const char *text)
{
	json_for_each (item, texts) {
		if (text_equal(json_text(item), text))
			return true;
	}
	return false;
}

static void check_name_servers(struct decoder *decoder, json_object *subnet, json_object *served)
{
	json_object *servers = json_get(subnet, "dns_nameservers");
	const char *asked = json_length(servers) ? json_text_item(servers, 0) : NULL;
	AUTO_FREE char *why = NULL;

	if (asked && !lists(served, asked))
		why = xformat("its VMs ask %.50s first, and wiredns does not answer there. To "
			      "serve them, put the address of a Neutron router or DHCP port first "
			      "in the subnet's dns_nameservers",
			      asked);
	else if (!json_length(served))
		why = xstrdup("it has no DHCP port and no Neutron gateway, so wiredns has no "
			      "address at which to answer its VMs");
	if (why && is_first(decoder, text_of(subnet, "id")))
		report(decoder, "subnet", subnet, why);
}

/* DHCP ports count as gateways, since they too answer ARP themselves. */
static void add_subnet(struct decoder *decoder, json_object *spec, json_object *network,
		       json_object *subnet)
{
	json_object *dhcp = json_get(decoder->services, text_of(subnet, "id"));
	AUTO_PUT json_object *served = json_object_new_array();

	if (takes_gateway(decoder, network, subnet))
		json_append_shared(served, json_get(subnet, "gateway_ip"));
	for (size_t i = 0; i < json_length(dhcp) && i < FIELD_ITEMS_MAX; i++)
		json_append_text(served, json_text_item(dhcp, i));
	json_append_text(json_get(spec, "subnets"), text_of(subnet, "cidr"));
	json_for_each (address, served)
		json_append_shared(json_get(spec, "gateways"), address);
	check_name_servers(decoder, subnet, served);
}

static void add_network(struct decoder *decoder, const char *name, const char *server,
			json_object *network)
{
	json_object *ipam = json_object_new_object(), *spec = json_object_new_object();

	json_set_text(ipam, "mode", "virtual");
	json_set_text(ipam, "vdns", server);
	add(decoder, VDNS_IPAM, name, NULL, ipam);
	json_set_text(spec, "ipam", name);
	json_set_array(spec, "subnets");
	json_set_array(spec, "gateways");
	json_for_each (id, json_get(network, "subnets")) {
		json_object *subnet = find(decoder, NEUTRON_SUBNETS, json_text(id));

		/* It is refused already, and each project that shares it would repeat the rest. */
		if (json_length(json_get(spec, "subnets")) > FIELD_ITEMS_MAX)
			break;
		if (subnet)
			add_subnet(decoder, spec, network, subnet);
	}
	add(decoder, VDNS_NETWORK, name, NULL, spec);
}

static json_object *first(json_object *array)
{
	return json_length(array) ? json_object_array_get_idx(array, 0) : NULL;
}

/* The network's own, or else the one that Neutron names this port in. */
static const char *domain_of(json_object *network, json_object *port)
{
	json_object *assigned = first(json_get(port, "dns_assignment"));
	const char *fqdn = text_of(assigned, "fqdn");
	const char *domain = text_of(network, "dns_domain");
	size_t length = strlen(text_of(assigned, "hostname"));

	if (!*domain && length < strlen(fqdn) && fqdn[length] == '.')
		domain = fqdn + length + 1;
	/* With no server, its VMs would get SERVFAIL for every name. */
	return *domain && strlen(domain) <= DOMAIN_MAX ? domain : NEUTRON_DEFAULT_DOMAIN;
}

/* Nova's name for a host may have the domain that ours lacks, or the reverse. */
static bool is_same_host(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	if (a[length] && strchr(b, '.'))
		return !strcasecmp(a, b);
	return length == strcspn(b, ".") && !strncasecmp(a, b, length);
}

/* With no DNS extension it is named as Neutron's DHCP agent does. */
static char *host_name_of(json_object *port)
{
	const char *assigned = text_of(first(json_get(port, "dns_assignment")), "hostname");
	struct error ignored;
	struct ip ip;

	if (*assigned ||
	    ip_parse(text_of(first(json_get(port, "fixed_ips")), "ip_address"), &ip, &ignored))
		return xstrdup(assigned);
	return xformat("host-%s", address_to_label(&ip).text);
}

static void add_vm(struct decoder *decoder, const char *network, json_object *port,
		   const char *host_name)
{
	json_object *spec = json_object_new_object(),
		    *addresses = json_set_array(spec, "addresses");
	AUTO_FREE char *id = xformat("%s:%s", network, text_of(port, "id"));
	char dev[16];

	snprintf(dev, sizeof(dev), TAP_FORMAT, text_of(port, "id"));
	json_set_text(spec, "name", text_of(port, "id"));
	json_set_text(spec, "network", network);
	json_set_text(spec, "hostname", host_name);
	json_set_text(spec, "mac", text_of(port, "mac_address"));
	json_set_text(spec, "dev", dev);
	json_for_each (fixed, json_get(port, "fixed_ips"))
		json_append_text(addresses, text_of(fixed, "ip_address"));
	/* Only so that a missing tap is reported. One that is here is served in any case. */
	if (!strcmp(text_of(port, "status"), "ACTIVE") &&
	    is_same_host(text_of(port, "binding:host_id"), decoder->host_name))
		json_set_text(spec, "host", decoder->host_name);
	add(decoder, VDNS_VM, id, port, spec)->has_unique_dev = true;
}

/* The name that Neutron would give to an outside DNS service, or NULL. */
static char *published_name(json_object *item, const char *domain_by_default)
{
	const char *name = text_of(item, "dns_name"), *own = text_of(item, "dns_domain");
	const char *domain = *own ? own : domain_by_default;

	if (!*name || !*domain || text_ends_with(name, "."))
		return NULL;
	return xformat("%s.%s%s", name, domain, text_ends_with(domain, ".") ? "" : ".");
}

static void add_other_names(struct decoder *decoder, json_object *network, json_object *port,
			    const char *server, const char *own_name)
{
	AUTO_FREE char *published = published_name(port, text_of(network, "dns_domain"));
	AUTO_FREE char *project = project_server(decoder, port);
	AUTO_FREE char *floating = xformat("%s %s", project, published ? published : "");

	json_for_each (assigned, json_get(port, "dns_assignment")) {
		if (!text_equal(json_get_text(assigned, "fqdn"), own_name))
			add_record(decoder, server, port, text_of(assigned, "fqdn"),
				   text_of(assigned, "ip_address"));
	}
	if (!published || json_get(decoder->made, floating))
		return;
	json_for_each (fixed, json_get(port, "fixed_ips"))
		add_record(decoder, project, port, published, text_of(fixed, "ip_address"));
}

static void add_port(struct decoder *decoder, json_object *network, json_object *port)
{
	const char *project = text_of(port, "project_id"), *id = text_of(network, "id");
	AUTO_FREE char *name = xformat(OPENSTACK_ORIGIN ":%s:%s", project, id);
	AUTO_FREE char *server = xformat(OPENSTACK_ORIGIN ":%s.%s", project, id);
	AUTO_FREE char *host_name = host_name_of(port), *own_name = NULL;

	if (!json_get(decoder->made, server)) {
		AUTO_FREE char *next = project_server(decoder, port);

		json_set_text(decoder->made, server, domain_of(network, port));
		add_server(decoder, server, domain_of(network, port), next);
		add_network(decoder, name, server, network);
	}
	own_name = xformat("%s.%s", host_name, text_of(decoder->made, server));
	add_vm(decoder, name, port, host_name);
	add_other_names(decoder, network, port, server, own_name);
}

static void read_port(struct decoder *decoder, json_object *port)
{
	json_object *network = find(decoder, NEUTRON_NETWORKS, json_get_text(port, "network_id"));

	if (!network || has_owner(port, "network:"))
		return;
	if (!is_id(text_of(port, "project_id")))
		report(decoder, "port", port, "it is in no project, so it is not served");
	else if (json_length(json_get(port, "fixed_ips")))
		add_port(decoder, network, port);
	else if (has_owner(port, "compute:"))
		report(decoder, "port", port, "it has no fixed address, so it is not served");
}

static void read_floating_ip(struct decoder *decoder, json_object *floating)
{
	AUTO_FREE char *name = published_name(floating, ""), *server = NULL, *key = NULL;

	if (!name || !is_id(text_of(floating, "project_id")))
		return;
	server = project_server(decoder, floating);
	key = xformat("%s %s", server, name);
	is_first(decoder, key);
	add_record(decoder, server, floating, name, text_of(floating, "floating_ip_address"));
}

static void read_all(struct decoder *decoder, enum neutron_list list,
		     void (*read)(struct decoder *decoder, json_object *item))
{
	if (!decoder->neutron->by_id[list])
		return;
	json_object_object_foreach (decoder->neutron->by_id[list], id, item) {
		(void)id;
		read(decoder, item);
	}
}

void neutron_decode(const struct neutron *neutron, const char *host_name, vdns_objects *objects)
{
	AUTO_PUT json_object *indexes = json_object_new_object();
	struct decoder decoder = { neutron,
				   host_name,
				   objects,
				   json_set_object(indexes, "holders"),
				   json_set_object(indexes, "services"),
				   json_set_object(indexes, "made") };

	read_all(&decoder, NEUTRON_PORTS, index_port);
	read_all(&decoder, NEUTRON_FLOATING_IPS, read_floating_ip);
	read_all(&decoder, NEUTRON_PORTS, read_port);
}
