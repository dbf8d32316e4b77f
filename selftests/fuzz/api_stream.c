/* A list or a watch from the API server. Each object goes to the decoder of every kind. */
#include "selftests/fuzz/fuzz.h"

#include "lib/kube/stream_decoder.h"
#include "sources/cluster/object.h"
#include "sources/externaldns/related.h"
#include "sources/openshift/dns_resource.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/kubevirt.h"

static struct externaldns_options options = { .crd_api_version = "test/v1",
					      .crd_kind = "DNSEndpoint",
					      .default_ttl = 300,
					      .compatibility = COMPATIBILITY_MOLECULE,
					      .creates_ptr = true,
					      .txt_owner_id = "x",
					      .publishes_internal_services = true };

/* The object is also each of its own related objects, under the name "a" but for a route. */
static void decode_as_source(const struct source_kind *kind, json_object *json)
{
	struct source_object object = { &options, kind, .json = json };
	struct related_object *related[RELATED_MAX];
	struct related_cache caches[RELATED_MAX] = { 0 };
	size_t count = 0;

	for (; count < RELATED_MAX && kind->related[count]; count++) {
		related[count] = kind->related[count]->decode(object.options, json);
		object.related[count] = &caches[count];
		list_init(&caches[count].objects);
		if (!related[count])
			continue;
		if (!kind->protocols)
			related[count]->name = "a";
		if (kind->related[count]->concerns)
			kind->related[count]->concerns(related[count], json);
		related_replace(&caches[count], NULL, related[count]);
	}
	resource_free(kind->decode(&object));
	while (count--) {
		related_replace(&caches[count], related[count], NULL);
		if (related[count])
			related_free(related[count]);
	}
}

static void decode(void *context UNUSED, json_object *object, const char *fault)
{
	struct cluster_problem problem;
	vdns_objects tenants = { 0 };
	ca_bundles bundles = { 0 };

	/* A watch passes on no other. */
	if (fault || !json_text(json_at(object, "metadata", "name")))
		return;
	for (enum cluster_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct cluster_object *decoded =
			cluster_object_decode(kind, object, "label", &problem);

		if (decoded)
			cluster_object_free(decoded);
	}
	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++)
		vector_push(&tenants, vdns_decode(kind, object, "id"));
	kubevirt_decode(object, "id", &tenants);
	vdns_objects_free(&tenants);
	dns_resource_free(dns_resource_decode(object, &problem.error));
	must_hold(ca_bundle_decode(object, &bundles, &problem.error) <= 1);
	ca_bundles_free(&bundles);
	for (const struct source_kind *row = source_kinds; row->name; row++) {
		struct source_kind kind = source_kind_configure(row, &options);

		decode_as_source(&kind, object);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const unused_keys[] = { "managedFields", NULL };
	struct template *template;
	struct error error;

	if (!options.templates.count) {
		must_hold(!template_parse(&template, "{{.Name}}.{{.Spec.Type}}.test", &error));
		vector_push(&options.templates, template);
	}
	for (int is_list = 0; is_list < 2; is_list++) {
		struct stream_decoder decoder = { .is_list = is_list,
						  .unused_keys = unused_keys,
						  .visit = decode };

		stream_decoder_feed(&decoder, (const char *)data, size / 2);
		stream_decoder_feed(&decoder, (const char *)data + size / 2, size - size / 2);
		if (is_list)
			json_object_put(stream_decoder_envelope(&decoder));
		stream_decoder_reset(&decoder);
	}
	return 0;
}
