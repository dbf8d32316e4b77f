/*
 * libvirt's state as virtual DNS objects. All is in the form of xml.h. A network is its <network>,
 * with a child "lease" for each lease, whose attributes are "mac", "ip", "name" and "expiry". A
 * domain has its <name> and its <interface>s, each with its tap's link_identify() as "link()".
 */
#pragma once

#include "sources/vdns/libvirt/xml.h"
#include "sources/vdns/model/model.h"

/* Adds a VM for each interface, and a refused object for each whose queries are not served. */
void libvirt_decode_domains(json_object *domains, json_object *networks, vdns_objects *objects);
/* For each with a <domain>, adds a server, its records, an IPAM and a network, after the VMs. */
void libvirt_decode_networks(json_object *networks, vdns_objects *objects);

/* Takes the JSON, and returns the object that it added. */
struct vdns_object *libvirt_add_object(vdns_objects *objects, enum vdns_kind kind,
				       json_object *json, const char *id);
