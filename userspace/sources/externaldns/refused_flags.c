#include "sources/externaldns/refused_flags.h"

#define THEIRS "is a flag of ExternalDNS that wiredns does not take"
#define USE_WEBHOOK "If you need it, run ExternalDNS with --webhook as its provider"

const struct refused_flags externaldns_refused_flags[] = {
	{ TEXTS("rfc2136-zone"), THEIRS ". Use --domain-filter to choose the names" },
	{ TEXTS("akamai-*", "alibaba-cloud-*", "aws-*", "azure-*", "bluecat-*", "cloudflare-*",
		"coredns-prefix", "coredns-strictly-owned", "digitalocean-*", "dyn-*", "exoscale-*",
		"godaddy-*", "google-*", "ibmcloud-*", "infoblox-*", "inmemory-zone", "ns1-*",
		"oci-*", "ovh-*", "pdns-*", "pihole-*", "plural-*", "rcodezero-*", "rfc2136-*",
		"tencent-cloud-*", "transip-*", "batch-change-*", "prefer-alias",
		"provider-cache-time", "tls-ca", "tls-client-cert", "tls-client-cert-key",
		"webhook-provider-*", "webhook-server"),
	  THEIRS ": it is for a DNS provider, and wiredns serves the records itself. Remove it" },
	{ TEXTS("zone-id-filter", "zone-name-filter"),
	  THEIRS ": there are no provider's zones to choose from. Use --domain-filter" },
	{ TEXTS("crd-registry-namespace", "dynamodb-*", "migrate-from-txt-owner",
		"txt-cache-interval", "txt-encrypt-*", "txt-new-format-only"),
	  THEIRS ": wiredns keeps track of owners itself, and reads no registry. Remove it" },
	{ TEXTS("listen-endpoint-events", "min-event-sync-interval"),
	  THEIRS ": each change is served at once. Remove it" },
	{ TEXTS("cf-*", "connector-source-server", "expose-internal-ipv6", "gloo-namespace",
		"ignore-non-host-network-pods", "openshift-router-name", "pod-source-domain",
		"skipper-routegroup-groupversion", "traefik-*", "unstructured-resource"),
	  THEIRS ": it is for a source that wiredns does not read. " USE_WEBHOOK },
	{ TEXTS("exclude-unschedulable", "fqdn-target-template", "gateway-listener-sets",
		"nat64-networks", "resolve-service-load-balancer-hostname", "target-template"),
	  THEIRS ". " USE_WEBHOOK },
	{ TEXTS("regex-domain-exclusion"),
	  THEIRS ". List the domains in --exclude-domains, which takes no regular expression" },
	{ TEXTS("events-emit"), THEIRS ". Use --write-events" },
	{ TEXTS("metrics-address"), THEIRS ". Use --http for health and metrics" },
	{ TEXTS("server"), THEIRS ". Name the API server in a --kubeconfig" },
	{ TEXTS("request-timeout", "kube-api-request-timeout"), THEIRS ". Use --kube-timeout" },
	{ TEXTS("kube-api-burst", "kube-api-qps"),
	  THEIRS ": wiredns watches, and paces its own writes. Remove it" },
	{ 0 },
};
