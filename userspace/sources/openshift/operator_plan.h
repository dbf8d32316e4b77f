/* What the DNS Service and the DNS resource's status should be, given the cluster's objects. */
#pragma once

#include "lib/base/address.h"
#include "lib/base/json.h"
#include "sources/cluster/options.h"

#define OPENSHIFT_OPERATOR_NAMESPACE "openshift-dns-operator"
#define OPENSHIFT_OPERATOR_NAME "dns-operator"

struct operator_settings {
	struct service_name daemonset, service; /* in one namespace */
	bool has_address;                       /* by --service-cidr */
	struct ip address;
	uint8_t domain[DNS_NAME_MAX];
	bool domain_is_stated;
};

/* As the API has them. Each is NULL if there is none. */
struct operator_objects {
	json_object *resource, *service, *daemonset;
	json_object *deployment; /* of OpenShift's operator */
	json_object *network, *service_cidr;
};

/* The address that the kubelet gives to pods as their DNS server. */
MUST_CHECK int tenth_address(const char *cidr, struct ip *ip, struct error *error);

/* NULL unless OpenShift's operator may be running. Nothing must be written then. */
const char *why_operator_yields(const struct operator_objects *objects);
bool operator_is_unmanaged(const struct operator_objects *objects);

/*
 * Returns a Service to create or a merge patch for the one that is there, or else NULL. `fault` is
 * empty, or says what is wrong with the Service that no write can mend.
 */
json_object *plan_service(const struct operator_settings *settings,
			  const struct operator_objects *objects, struct error *fault);

/* Returns a merge patch for the resource's status, or NULL if that is right. `fault` may be empty.
 */
json_object *plan_status(const struct operator_settings *settings,
			 const struct operator_objects *objects, const char *fault);
