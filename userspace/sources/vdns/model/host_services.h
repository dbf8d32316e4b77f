/*
 * Tenants write Contrail's objects, and we ask their servers from the host's own network. So those
 * may not be at an address that is private to the host.
 */
#pragma once

#include "sources/vdns/model/model.h"

#define HOST_SERVICE_REFUSAL \
	"is the host's own or a reserved address, so an object from Contrail may not send " \
	"queries there"

/* Every other source is the operator's. */
bool vdns_is_tenants(const struct vdns_object *object);

/* Loopback, link-local and metadata addresses, and their like. */
bool ip_is_service_of_any_host(const struct ip *ip);
/* Those, and the model's `host_addresses`. */
bool vdns_is_host_service(const struct vdns_model *model, const struct ip *ip);

/* Takes them, in any order. */
void vdns_set_host_addresses(struct vdns_model *model, ip_vector *addresses);
