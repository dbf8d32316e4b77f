/* One document, as a cloud's settings and as Neutron's lists, all the way to the views' records. */
#include "selftests/fuzz/fuzz.h"

#include "lib/openstack/cloud.h"
#include "sources/vdns/model/neutron.h"
#include "sources/vdns/model/publish.h"
#include "sources/vdns/model/resolve.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct vdns_settings settings = { .default_ttl = 60,
						       .host_name = (char *)"host",
						       .openstack_cloud = (char *)"cloud" };
	AUTO_FREE char *text = text_of(data, size);
	AUTO_PUT json_object *root = json_parse(text, NULL, NULL);
	struct vdns_published published = { 0 };
	struct neutron neutron = { 0 };
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };
	struct store store = { 0 };
	struct cloud cloud = { 0 };
	struct vdns_model model;
	struct update *update;
	struct error error;
	bool next_servers_have_changed;

	must_hold(cloud_decode(&cloud, root, &error) || !strpbrk(cloud.tokens_url, "@ \r\n"));
	cloud_free(&cloud);
	for (enum neutron_list list = 0; list < NEUTRON_LIST_COUNT; list++) {
		json_for_each (item, json_get(root, neutron_resources[list].plural))
			must_hold(!neutron_collect(&neutron, list, item, &error) || *error.text);
	}
	neutron_decode(&neutron, settings.host_name, &objects);
	neutron_free(&neutron);
	vdns_batches_add(&batches, BATCH_ALL, OPENSTACK_ORIGIN, NULL, &objects);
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
