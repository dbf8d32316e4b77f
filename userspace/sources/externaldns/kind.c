#include "sources/externaldns/kind.h"

#include "sources/externaldns/backends.h"
#include "sources/externaldns/crd.h"
#include "sources/externaldns/gateway.h"
#include "sources/externaldns/ingress.h"
#include "sources/externaldns/route.h"
#include "sources/externaldns/service.h"

#define ROUTE(name, kind, plural) \
	name, GATEWAY_GROUP "/v1", kind, plural, \
		.is_custom = true, .decode = route_decode, .add_names = route_add_names, \
		.related = { &related_gateways, &related_namespaces }

const struct source_kind source_kinds[] = {
	{ "crd", .is_custom = true, .has_status = true, .decode = crd_decode },
	{ "service", "v1", "Service", "services", .merges_any_ttl = true, .decode = naming_decode,
	  .is_selected = service_is_selected, .add_names = service_add_names,
	  .add_targets = service_add_targets,
	  .related = { &backend_pods, &backend_slices, &backend_nodes } },
	{ "ingress", "networking.k8s.io/v1", "Ingress", "ingresses", .decode = naming_decode,
	  .is_selected = ingress_is_selected, .add_names = ingress_add_names,
	  .add_targets = ingress_add_targets },
	{ ROUTE("gateway-httproute", "HTTPRoute", "httproutes"), .older_versions = TEXTS("v1beta1"),
	  .protocols = TEXTS("HTTP", "HTTPS") },
	{ ROUTE("gateway-grpcroute", "GRPCRoute", "grpcroutes"),
	  .older_versions = TEXTS("v1alpha2"), .protocols = TEXTS("HTTP", "HTTPS") },
	{ ROUTE("gateway-tlsroute", "TLSRoute", "tlsroutes"),
	  .older_versions = TEXTS("v1alpha3", "v1alpha2"), .protocols = TEXTS("TLS") },
	{ ROUTE("gateway-tcproute", "TCPRoute", "tcproutes"), .older_versions = TEXTS("v1alpha2"),
	  .protocols = TEXTS("TCP", "TLS") },
	{ ROUTE("gateway-udproute", "UDPRoute", "udproutes"), .older_versions = TEXTS("v1alpha2"),
	  .protocols = TEXTS("UDP") },
	{ 0 },
};

struct source_kind source_kind_configure(const struct source_kind *row,
					 const struct externaldns_options *options)
{
	struct source_kind kind = *row;

	kind.api_version = row->kind ? row->api_version : options->crd_api_version;
	kind.kind = row->kind ? row->kind : options->crd_kind;
	return kind;
}
