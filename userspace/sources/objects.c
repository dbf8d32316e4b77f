#include "sources/objects.h"

#include <strings.h>

#include "base/text.h"

struct reading {
	const struct decoding *decoding;
	draft_vector *drafts;
	json_object *label_counts;
};

/* Two objects of one name are two owners, so that neither silently replaces the other. */
static char *unique_label(struct reading *reading, json_object *object, const char *kind)
{
	json_object *metadata = document_get(object, "metadata");
	const char *name = json_text(document_get(metadata, "name"));
	const char *namespace = json_text(document_get(metadata, "namespace"));
	char *label = xformat("%s %s%s%s", kind, namespace ? namespace : "", namespace ? "/" : "",
			      name ? name : "with no name");
	uint64_t count = json_object_get_uint64(json_get(reading->label_counts, label)) + 1;
	char *numbered;

	json_set_number(reading->label_counts, label, count);
	if (count == 1)
		return label;
	numbered = xformat("%s #%llu", label, (unsigned long long)count);
	free(label);
	return numbered;
}

static int read_object(struct reading *reading, json_object *object, const char *implied_kind,
		       struct error *error);

static int read_items(struct reading *reading, json_object *items, const char *implied_kind,
		      struct error *error)
{
	int err = 0;

	if (items && !json_object_is_type(items, json_type_array))
		return error_set(error, "%u: items is not a list", document_line(items));
	for (size_t i = 0; i < json_length(items) && !err; i++)
		err = read_object(reading, json_object_array_get_idx(items, i), implied_kind,
				  error);
	return err;
}

/* Other kinds have a spec.endpoints too, but none with a dnsName. */
static bool looks_like_dnsendpoint(json_object *object)
{
	json_object *endpoints = document_get(document_get(object, "spec"), "endpoints");

	return json_length(endpoints) &&
	       document_get(json_object_array_get_idx(endpoints, 0), "dnsName");
}

static int read_kind(struct reading *reading, json_object *object, const char *kind,
		     struct error *error)
{
	if (!strcasecmp(kind, "List"))
		return read_items(reading, document_get(object, "items"), NULL, error);
	/* The API server leaves the kind out of a typed list's items. */
	if (!strcasecmp(kind, DNSENDPOINT_KIND "List"))
		return read_items(reading, document_get(object, "items"), DNSENDPOINT_KIND, error);

	if (!strcasecmp(kind, DNSENDPOINT_KIND)) {
		char *label = unique_label(reading, object, DNSENDPOINT_KIND);

		vector_push(reading->drafts, dnsendpoint_decode(object, label, reading->decoding));
		free(label);
	} else if (looks_like_dnsendpoint(object)) {
		problems_warn(reading->decoding->problems, document_line(object),
			      "the kind \"%s\" is ignored; is it meant to be " DNSENDPOINT_KIND "?",
			      kind);
	}
	return 0;
}

static int read_object(struct reading *reading, json_object *object, const char *implied_kind,
		       struct error *error)
{
	const char *written = json_text(document_get(object, "kind"));
	char *kind;
	int err;

	if (!object)
		return 0;
	if (json_object_is_type(object, json_type_array))
		return read_items(reading, object, implied_kind, error);
	if (!json_object_is_type(object, json_type_object))
		return error_set(error,
				 "%u: this is not an object; a zone file's name must end in .zone",
				 document_line(object));
	if (!json_object_object_length(object))
		return 0;
	/* It may be a damaged DNSEndpoint, whose records must not vanish. */
	if (!written && !implied_kind)
		return error_set(error, "%u: the object has no kind", document_line(object));

	kind = text_trimmed(written ? written : implied_kind);
	err = read_kind(reading, object, kind, error);
	free(kind);
	return err;
}

static int read_document(json_object *document, void *reading, struct error *error)
{
	return read_object(reading, document, NULL, error);
}

int objects_parse(const char *text, const struct decoding *decoding, draft_vector *drafts,
		  struct error *error)
{
	struct reading reading = { decoding, drafts, json_object_new_object() };
	int err = document_parse(text, read_document, &reading, error);

	json_object_put(reading.label_counts);
	return err;
}
