/* A lease file, as dnsmasq or libvirt writes it, all the way to a VM's records. */
#include "selftests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "lib/base/file.h"
#include "sources/files/objects.h"
#include "sources/vdns/leases.h"
#include "sources/vdns/model/publish.h"
#include "sources/vdns/model/resolve.h"

static const char tenant[] =
	"- {kind: VirtualDNS, metadata: {name: v}, spec: {domain: v.test}}\n"
	"- {kind: NetworkIPAM, metadata: {name: i}, spec: {mode: virtual, vdns: v}}\n"
	"- {kind: VirtualNetwork, metadata: {name: n},\n"
	"   spec: {ipam: i, subnets: [10.0.0.0/8, 'fd00::/8']}}\n"
	"- {kind: VirtualInterface, metadata: {name: m},\n"
	"   spec: {network: n, mac: '02:00:00:00:00:0a'}}\n";

static void serve(struct vdns_model *model)
{
	struct problems problems = { .origin = "tenant" };
	struct vdns_published published = { 0 };
	struct contents contents = { 0 };
	vdns_batches batches = { 0 };
	struct store store = { 0 };
	struct error error;
	bool next_servers_have_changed;

	must_hold(!objects_parse(tenant, &(struct decoding){ 60, &problems }, &contents, &error));
	must_hold(!problems.count);
	vdns_batches_add(&batches, BATCH_ALL, problems.origin, NULL, &contents.vdns);
	vdns_model_apply(model, &batches);
	vdns_resolve(model);
	apply(&store, vdns_publish(&published, model, &next_servers_have_changed));
	check_store(&store);
	vdns_published_free(&published);
	contents_free(&contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct vdns_settings settings = { .default_ttl = 60 };
	AUTO_CLOSE int fd = memfd_create("leases", MFD_CLOEXEC);
	AUTO_STRINGS string_vector paths = { 0 };
	struct leases leases = { 0 };
	struct vdns_model model;

	must_hold(write(fd, data, size) == (ssize_t)size);
	vector_push(&paths, xformat("/proc/self/fd/%d", fd));
	vdns_model_init(&model, &settings);
	if (leases_read(&leases, &paths, &model) && model.leases.count)
		serve(&model);
	must_hold(!leases_read(&leases, &paths, &model));
	leases_free(&leases);
	vdns_model_free(&model);
	return 0;
}
