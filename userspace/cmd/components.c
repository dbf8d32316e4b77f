#include "cmd/components.h"

/*
 * They are opened and started in this order, and stopped and closed in reverse. Added records come
 * before the files', since one is only added where no file has one, and the older one wins.
 */
#define COMPONENTS(X) \
	X(server) \
	X(http) \
	X(state) \
	X(forwarding) \
	X(datapath) \
	X(cluster) \
	X(openshift) \
	X(etcd) \
	X(ddns) \
	X(vdns) \
	X(records) \
	X(files) \
	X(externaldns) \
	X(vdns_loader) \
	X(webhook) \
	X(transfers) \
	X(node) \
	X(corefile) \
	X(trace) \
	X(dnstap) \
	X(query) \
	X(problems) \
	X(stats) \
	X(status) \
	X(admin) \
	X(control) \
	X(service)

#define DECLARE(name) extern const struct component name##_component;
#define LIST(name) &name##_component,

COMPONENTS(DECLARE)

const struct component *const components[] = { COMPONENTS(LIST) };
const size_t component_count = ARRAY_SIZE(components);
