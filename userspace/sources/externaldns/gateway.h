/* What a route's names and targets need of its Gateways, and of its namespace. */
#pragma once

#include "sources/externaldns/related.h"

#define GATEWAY_GROUP "gateway.networking.k8s.io"

/* Its name is NAMESPACE/NAME, and its JSON is its listeners. */
struct gateway {
	struct related_object head;
	const char *namespace;
	size_t count;
	const char *targets[];
};

/* A namespace's JSON is its labels. */
extern const struct related_kind related_gateways, related_namespaces;

/* Whether a parentRef, or one of a listener's kinds, is of this kind in Gateway API's group. */
bool reference_is_to(json_object *reference, const char *kind);
/* NAMESPACE/NAME of what one of the route's parentRefs refers to. */
NEVER_NULL char *parent_name(json_object *route, json_object *reference);
