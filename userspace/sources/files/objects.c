#include "sources/files/objects.h"

#include <strings.h>

#include "core/store/footprint.h"
#include "lib/base/text.h"
#include "sources/cluster/weight.h"
#include "sources/externaldns/text_tree.h"
#include "sources/files/memory.h"
#include "sources/vdns/model/contrail.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/footprint.h"
#include "sources/vdns/model/kubevirt.h"

// NOLINTNEXTLINE(misc-redundant-expression): the two may come to differ
_Static_assert(FILE_MEMORY_MAX <= CONTRAIL_MEMORY_MAX, "a reply that is cut short must be refused");

struct reading {
	const struct decoding *decoding;
	struct contents *contents;
	void *label_counts;
};

/* Two objects of one name are two owners, so that neither silently replaces the other. */
static char *unique_label(struct reading *reading, json_object *object, const char *kind)
{
	json_object *metadata = document_get(object, "metadata");
	const char *name = json_text(document_get(metadata, "name"));
	const char *namespace = json_text(document_get(metadata, "namespace"));
	AUTO_FREE char *label = xformat("%s %s%s%s", kind, namespace ? namespace : "",
					namespace ? "/" : "", name ? name : "with no name");
	size_t count = text_tree_count(&reading->label_counts, label);

	/* Even an object with no records has its label, and an owner in the store. */
	reading->contents->memory += sizeof(struct changeset) + 3 * strlen(label);
	return count == 1 ? xstrdup(label) : xformat("%s #%zu", label, count);
}

static int read_object(struct reading *reading, json_object *object, const char *implied_kind,
		       struct error *error);

static int read_items(struct reading *reading, json_object *items, const char *implied_kind,
		      struct error *error)
{
	AUTO_LIST_READER each = { .list = items };
	int err = 0;

	if (items && !json_object_is_type(items, json_type_array))
		return error_set(error, "%u: items is not a list", document_line(items));
	while (!err && list_reader_next(&each))
		err = read_object(reading, each.item, implied_kind, error);
	return err;
}

/* The kind of ours that it looks like, or NULL. Others have a spec.endpoints, but no dnsName. */
static const char *apparent_kind(json_object *object)
{
	json_object *spec = document_get(object, "spec");
	json_object *servers = document_get(spec, "servers");
	AUTO_LIST_READER endpoints = { .list = document_get(spec, "endpoints") };

	if (list_reader_next(&endpoints) && document_get(endpoints.item, "dnsName"))
		return DNSENDPOINT_KIND;
	if (document_get(spec, "clusterIP") || document_get(spec, "externalName"))
		return cluster_kinds[KIND_SERVICE].kind;
	if (document_get(spec, "upstreamResolvers") ||
	    (json_length(servers) &&
	     document_get(json_object_array_get_idx(servers, 0), "forwardPlugin")))
		return DNS_RESOURCE_KIND;
	return document_get(object, "addressType") ? cluster_kinds[KIND_SLICE].kind : NULL;
}

/* Returns KIND_COUNT for any other kind. Knative, for one, has a Service of its own. */
static enum cluster_kind cluster_kind_of(json_object *object, const char *kind)
{
	const char *written = json_text(document_get(object, "apiVersion"));
	AUTO_FREE char *version = text_trimmed(written ? written : "");
	enum cluster_kind found = 0;

	while (found < KIND_COUNT && strcasecmp(kind, cluster_kinds[found].kind) != 0)
		found++;
	if (found < KIND_COUNT && strchr(version, '/') &&
	    strncasecmp(version, cluster_kinds[found].api_version, strcspn(version, "/") + 1) != 0)
		found = KIND_COUNT;
	return found;
}

static void read_cluster_object(struct reading *reading, json_object *json, enum cluster_kind kind)
{
	struct problems *problems = reading->decoding->problems;
	AUTO_FREE char *label = unique_label(reading, json, cluster_kinds[kind].kind);
	struct cluster_problem problem;
	struct cluster_object *object = cluster_object_decode(kind, json, label, &problem);

	if (*problem.error.text)
		(problem.is_harmless ? problems_warn : problems_refuse)(
			problems, problem.line, "%s: %s", label, problem.error.text);
	if (object) {
		struct weight weight =
			(kind == KIND_SLICE ? &slice_quota : &service_quota)->weigh(object, NULL);

		reading->contents->memory += weight.kept + weight.served;
		object->origin = problems->origin;
		vector_push(&reading->contents->cluster, object);
	}
}

/* config.openshift.io has a DNS too, called "cluster". */
static bool is_dns_resource(json_object *object, const char *kind)
{
	const char *version = json_text(document_get(object, "apiVersion"));

	return !strcasecmp(kind, DNS_RESOURCE_KIND) &&
	       (!version || strcasestr(version, DNS_RESOURCE_GROUP));
}

static int read_dns_resource(struct reading *reading, json_object *object, struct error *error)
{
	const char *name = json_text(document_get(document_get(object, "metadata"), "name"));

	if (name && strcmp(name, DNS_RESOURCE_NAME) != 0)
		return error_set(error,
				 "only the DNS resource called " DNS_RESOURCE_NAME " is used");
	if (reading->contents->dns)
		return error_set(error, "there can be only one DNS resource");
	reading->contents->dns = dns_resource_decode(object, error);
	return reading->contents->dns ? 0 : -EINVAL;
}

static void read_dns_settings(struct reading *reading, json_object *object, bool is_resource)
{
	struct error error;
	AUTO_FREE char *label = NULL;

	if ((is_resource ? read_dns_resource(reading, object, &error)
			 : ca_bundle_decode(object, &reading->contents->bundles, &error)) >= 0)
		return;
	label = unique_label(reading, object, is_resource ? DNS_RESOURCE_KIND : "ConfigMap");
	problems_refuse(reading->decoding->problems, document_line(object), "%s: %s", label,
			error.text);
	reading->contents->dns_is_refused = true;
}

static bool is_vdns_kind(json_object *object, const char *kind)
{
	const char *version = json_text(document_get(object, "apiVersion"));

	return !strcasecmp(kind, KUBEVIRT_KIND) || (vdns_kind_named(kind) < VDNS_KIND_COUNT &&
						    (!version || strcasestr(version, VDNS_GROUP)));
}

/* Those with no time of creation were created in the file's order. */
static void read_vdns_object(struct reading *reading, json_object *json, const char *kind)
{
	vdns_objects *objects = &reading->contents->vdns;
	enum vdns_kind own = vdns_kind_named(kind);
	AUTO_FREE char *label = unique_label(
		reading, json, own < VDNS_KIND_COUNT ? vdns_kinds[own].kind : KUBEVIRT_KIND);
	size_t first = objects->count;

	if (own < VDNS_KIND_COUNT)
		vector_push(objects, vdns_decode(own, json, label));
	else
		kubevirt_decode(json, label, objects);
	for (size_t i = first; i < objects->count; i++) {
		struct vdns_object *object = objects->items[i];

		reading->contents->memory += OBJECT_FOOTPRINT + vdns_footprint(object);
		object->rank = i;
		if (object->is_refused)
			problems_refuse(reading->decoding->problems, document_line(json), "%s: %s",
					label, vdns_text(object, FIELD_FAULT));
		object->at[FIELD_FAULT] = 0;
	}
}

static bool read_contrail_reply(struct reading *reading, json_object *reply)
{
	if (!reading->contents->contrail)
		reading->contents->contrail = json_object_new_object();
	return contrail_collect(reply, reading->contents->contrail, &reading->contents->memory);
}

/* The API server leaves the kind out of a typed list's items. */
static int read_list(struct reading *reading, json_object *list, const char *kind,
		     struct error *error)
{
	AUTO_FREE char *item_kind = must(strndup(kind, strlen(kind) - strlen("List")));

	if (!*item_kind || is_vdns_kind(list, item_kind) ||
	    !strcasecmp(item_kind, DNSENDPOINT_KIND) ||
	    cluster_kind_of(list, item_kind) < KIND_COUNT)
		return read_items(reading, document_get(list, "items"),
				  *item_kind ? item_kind : NULL, error);
	return 0;
}

static int read_kind(struct reading *reading, json_object *object, const char *kind,
		     struct error *error)
{
	enum cluster_kind cluster_kind = cluster_kind_of(object, kind);

	if (text_ends_with(kind, "List"))
		return read_list(reading, object, kind, error);
	if (cluster_kind < KIND_COUNT) {
		read_cluster_object(reading, object, cluster_kind);
	} else if (!strcasecmp(kind, DNSENDPOINT_KIND)) {
		AUTO_FREE char *label = unique_label(reading, object, DNSENDPOINT_KIND);

		vector_push(&reading->contents->changesets,
			    dnsendpoint_decode(object, label, reading->decoding));
	} else if (is_vdns_kind(object, kind)) {
		read_vdns_object(reading, object, kind);
	} else if (is_dns_resource(object, kind) || !strcasecmp(kind, "ConfigMap")) {
		read_dns_settings(reading, object, is_dns_resource(object, kind));
	} else if (apparent_kind(object)) {
		problems_warn(reading->decoding->problems, document_line(object),
			      "the kind \"%s\" is ignored; is it meant to be %s?", kind,
			      apparent_kind(object));
	}
	return 0;
}

static int check_memory(const struct reading *reading, json_object *object, struct error *error)
{
	if (memory_check_bytes(reading->contents->memory, error))
		return error_wrap(error, "%u", document_line(object));
	return 0;
}

static int read_object(struct reading *reading, json_object *object, const char *implied_kind,
		       struct error *error)
{
	const char *written = json_text(document_get(object, "kind"));
	AUTO_FREE char *kind = NULL;

	if (!object)
		return 0;
	if (json_object_is_type(object, json_type_array))
		return read_items(reading, object, implied_kind, error);
	if (!json_object_is_type(object, json_type_object))
		return error_set(error,
				 "%u: this is not a YAML or JSON object; a zone file's name must "
				 "end in .zone, or else be given with --zone-file",
				 document_line(object));
	if (!json_object_object_length(object) ||
	    (!written && !implied_kind && read_contrail_reply(reading, object)))
		return check_memory(reading, object, error);
	/* It may be a damaged DNSEndpoint, whose records must not vanish. */
	if (!written && !implied_kind)
		return error_set(error, "%u: the object has no kind", document_line(object));

	kind = text_trimmed(written ? written : implied_kind);
	return read_kind(reading, object, kind, error) ? -EINVAL
						       : check_memory(reading, object, error);
}

static int read_document(json_object *document, void *reading, struct error *error)
{
	return read_object(reading, document, NULL, error);
}

/* Lists of objects, Contrail's too, and each object's spec.endpoints. */
static bool may_be_long(const char *const *keys, size_t count)
{
	for (; count && !strcasecmp(*keys, "items"); count--)
		keys++;
	return !count || (count == 1 && contrail_is_list(*keys)) ||
	       (count == 2 && !strcasecmp(keys[0], "spec") && !strcasecmp(keys[1], "endpoints"));
}

void contents_free(struct contents *contents)
{
	changeset_vector_free(&contents->changesets);
	cluster_objects_free(&contents->cluster);
	vdns_objects_free(&contents->vdns);
	json_object_put(contents->contrail);
	dns_resource_free(contents->dns);
	ca_bundles_free(&contents->bundles);
	*contents = (struct contents){ 0 };
}

int objects_parse(const char *text, const struct decoding *decoding, struct contents *contents,
		  struct error *error)
{
	struct reading reading = { decoding, contents, NULL };
	int err = document_parse_packed(text, may_be_long, read_document, &reading, error);

	tdestroy(reading.label_counts, free);
	return err;
}
