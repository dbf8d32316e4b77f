/* A YAML or JSON file of objects of every kind, all the way to their records. */
#include "selftests/fuzz/fuzz.h"

#include "sources/cluster/service_index.h"
#include "sources/files/objects.h"
#include "sources/vdns/model/contrail.h"
#include "sources/vdns/model/publish.h"
#include "sources/vdns/model/resolve.h"

#define ORIGIN "objects.yaml"
#define CLUSTER_DOMAIN "\7cluster\5local"

static void serve_vdns(struct store *store, struct contents *contents)
{
	static const struct vdns_settings settings = { .default_ttl = 60,
						       .defaults_domain = "cloud.test",
						       .visible_view = VIEW_EXTERNAL,
						       .host_name = "here",
						       .cluster_domain = CLUSTER_DOMAIN };
	struct vdns_published published = { 0 };
	vdns_batches batches = { 0 };
	struct vdns_model model;
	bool next_servers_have_changed;

	if (contents->contrail)
		contrail_decode(contents->contrail, NULL, NULL, &contents->vdns);
	vdns_model_init(&model, &settings);
	vdns_batches_add(&batches, BATCH_ALL, ORIGIN, NULL, &contents->vdns);
	vdns_model_apply(&model, &batches);
	vdns_resolve(&model);
	apply(store, vdns_publish(&published, &model, &next_servers_have_changed));
	vdns_published_free(&published);
	vdns_model_free(&model);
}

static void serve(struct contents *contents)
{
	static const struct cluster_options options = { .domain = CLUSTER_DOMAIN,
							.ttl = 5,
							.pod_names = true };
	struct service_index *service_index = service_index_new(&options, ZONE_KEPT_WITH_OBJECTS);
	struct update *update = update_new();
	cluster_objects present = { 0 };
	struct store store = { 0 };

	update_replace_origin(update, ORIGIN, &contents->changesets);
	service_index_replace_all(service_index, &present, &contents->cluster);
	service_index_flush(service_index, true, &update);
	apply(&store, update);
	serve_vdns(&store, contents);
	check_store(&store);
	dns_resource_free(dns_resource_complete(contents->dns, &contents->bundles));
	service_index_free(service_index);
	cluster_objects_free(&present);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct problems problems = { .origin = ORIGIN };
	struct contents contents = { 0 };
	byte_vector text = { 0 };
	struct error error;

	vector_append(&text, data, size);
	if (!text_normalize(&text, &error) &&
	    !objects_parse((char *)text.items, &(struct decoding){ 60, &problems }, &contents,
			   &error))
		serve(&contents);
	contents_free(&contents);
	problems_clear(&problems);
	vector_free(&text);
	return 0;
}
