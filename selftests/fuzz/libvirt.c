/* A root with libvirt's networks and domains, all the way to the views' records. */
#include "selftests/fuzz/fuzz.h"

#include "sources/vdns/libvirt/library.h"
#include "sources/vdns/libvirt/objects.h"
#include "sources/vdns/model/publish.h"
#include "sources/vdns/model/resolve.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct vdns_settings settings = { .default_ttl = 60,
						       .libvirt_uri = (char *)"test:///" };
	AUTO_FREE char *text = must(strndup((const char *)data, size));
	AUTO_PUT json_object *root = NULL;
	struct vdns_published published = { 0 };
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };
	struct store store = { 0 };
	struct vdns_model model;
	struct update *update;
	struct error error;
	bool next_servers_have_changed;

	must_hold(libvirt.virInitialize || !libvirt_load(&error));
	root = xml_parse(text);
	libvirt_decode_domains(json_get(root, "domain"), json_get(root, "network"), &objects);
	libvirt_decode_networks(json_get(root, "network"), &objects);
	vdns_batches_add(&batches, BATCH_ALL, LIBVIRT_ORIGIN, NULL, &objects);
	vdns_model_init(&model, &settings);
	vdns_model_apply(&model, &batches);
	vdns_resolve(&model);
	if ((update = vdns_publish(&published, &model, &next_servers_have_changed)))
		apply(&store, update);
	check_store(&store);
	vdns_published_free(&published);
	vdns_model_free(&model);
	return 0;
}
