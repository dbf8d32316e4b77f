#include "sources/vdns/libvirt/client.h"

#include <net/if.h>

#include "lib/host/boot.h"
#include "sources/vdns/libvirt/library.h"
#include "sources/vdns/libvirt/xml.h"

static int fail(struct error *error)
{
	return error_set(error, "%s", libvirt.virGetLastErrorMessage());
}

static int on_lifecycle(void *connection UNUSED, void *object UNUSED, int event UNUSED,
			int detail UNUSED, void *client)
{
	((struct libvirt_client *)client)->event_count++;
	return 0;
}

static void on_device(void *connection UNUSED, void *domain UNUSED, const char *alias UNUSED,
		      void *client)
{
	((struct libvirt_client *)client)->event_count++;
}

static int follow_domains(struct libvirt_client *client, int event, vir_event_fn *call)
{
	return libvirt.virConnectDomainEventRegisterAny(client->connection, NULL, event, call,
							client, NULL);
}

/* Events only bring the next list forward, so a driver that lacks one is followed all the same. */
int libvirt_connect(struct libvirt_client *client, const char *uri, struct error *error)
{
	if (!(client->connection = libvirt.virConnectOpenReadOnly(uri)))
		return fail(error);
	client->domain_events[0] =
		follow_domains(client, VIR_DOMAIN_EVENT_ID_LIFECYCLE, (vir_event_fn *)on_lifecycle);
	client->domain_events[1] =
		follow_domains(client, VIR_DOMAIN_EVENT_ID_DEVICE_ADDED, (vir_event_fn *)on_device);
	client->domain_events[2] = follow_domains(client, VIR_DOMAIN_EVENT_ID_DEVICE_REMOVED,
						  (vir_event_fn *)on_device);
	client->network_event = libvirt.virConnectNetworkEventRegisterAny(
		client->connection, NULL, VIR_NETWORK_EVENT_ID_LIFECYCLE,
		(vir_event_fn *)on_lifecycle, client, NULL);
	return 0;
}

/* Each registration holds a reference to the connection. */
void libvirt_disconnect(struct libvirt_client *client)
{
	if (!client->connection)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(client->domain_events); i++)
		libvirt.virConnectDomainEventDeregisterAny(client->connection,
							   client->domain_events[i]);
	libvirt.virConnectNetworkEventDeregisterAny(client->connection, client->network_event);
	libvirt.virConnectClose(client->connection);
	client->connection = NULL;
}

/* Takes the text. With no error and no `*element`, the object has gone since it was listed. */
static int read_xml(char *text, json_object **element, struct error *error)
{
	AUTO_FREE char *owned = text;
	int code = libvirt.virGetLastErrorCode();

	if (!owned)
		return code == VIR_ERR_NO_DOMAIN || code == VIR_ERR_NO_NETWORK ? 0 : fail(error);
	if (!(*element = xml_parse(owned)))
		return error_set(error, "it sent XML that is malformed, or longer than %d bytes",
				 XML_BYTES_MAX);
	return 0;
}

static int add_domain(void *domain, const char *boot, json_object *domains, struct error *error)
{
	AUTO_PUT json_object *xml = NULL;
	int err = read_xml(libvirt.virDomainGetXMLDesc(domain, 0), &xml, error);
	json_object *interfaces = json_get(xml_child(xml, "devices"), "interface"), *kept;

	/* One that has just stopped has no ID. */
	if (!json_get(xml, "@id"))
		return err;
	kept = json_append_object(domains);
	json_share(kept, "name", json_get(xml, "name"));
	json_share(kept, "interface", interfaces);
	json_for_each (interface, interfaces) {
		const char *dev = xml_get(interface, "target", "@dev");
		uint32_t ifindex = dev ? if_nametoindex(dev) : 0;
		AUTO_FREE char *id = ifindex ? link_identify(boot, ifindex) : NULL;

		json_set_text(interface, "link()", id);
	}
	return 0;
}

static int add_leases(void *network, json_object *leases, struct error *error)
{
	AUTO_FREE struct vir_lease **all = NULL;
	int count = libvirt.virNetworkGetDHCPLeases(network, NULL, &all, 0);
	int code = libvirt.virGetLastErrorCode();

	if (count < 0 && code != VIR_ERR_NO_SUPPORT && code != VIR_ERR_NO_NETWORK)
		return fail(error);
	for (int i = 0; i < count; i++) {
		json_object *lease = json_append_object(leases);

		json_set_text(lease, "@mac", all[i]->mac);
		json_set_text(lease, "@ip", all[i]->address);
		json_set_text(lease, "@name", all[i]->hostname);
		json_set_number(lease, "@expiry", all[i]->expiry ? all[i]->expiry : INT64_MAX);
		libvirt.virNetworkDHCPLeaseFree(all[i]);
	}
	return 0;
}

static int add_network(void *network, json_object *networks, struct error *error)
{
	AUTO_PUT json_object *xml = NULL;
	int err = read_xml(libvirt.virNetworkGetXMLDesc(network, 0), &xml, error);

	json_append_shared(networks, xml);
	return json_get(xml, "ip") ? add_leases(network, json_set_array(xml, "lease"), error) : err;
}

int libvirt_list_domains(struct libvirt_client *client, json_object *domains, struct error *error)
{
	AUTO_FREE char *boot = boot_identify();
	AUTO_FREE void **all = NULL;
	int count = libvirt.virConnectListAllDomains(client->connection, &all,
						     VIR_CONNECT_LIST_DOMAINS_ACTIVE);
	int err = count < 0 ? fail(error) : 0;

	for (int i = 0; i < count; i++) {
		err = err ? err : add_domain(all[i], boot, domains, error);
		libvirt.virDomainFree(all[i]);
	}
	return err;
}

/* A host whose guests are all on bridges may have no network driver. */
int libvirt_list_networks(struct libvirt_client *client, json_object *networks, struct error *error)
{
	AUTO_FREE void **all = NULL;
	int count = libvirt.virConnectListAllNetworks(client->connection, &all,
						      VIR_CONNECT_LIST_NETWORKS_ACTIVE);
	int err =
		count < 0 && libvirt.virGetLastErrorCode() != VIR_ERR_NO_SUPPORT ? fail(error) : 0;

	for (int i = 0; i < count; i++) {
		err = err ? err : add_network(all[i], networks, error);
		libvirt.virNetworkFree(all[i]);
	}
	return err;
}
