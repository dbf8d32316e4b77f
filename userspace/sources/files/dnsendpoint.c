#include "sources/files/dnsendpoint.h"

#include "lib/base/text.h"
#include "sources/files/memory.h"

static void warn_of_unknown_fields(json_object *fields, const char *label, size_t index,
				   struct problems *problems)
{
	struct error ignored;

	json_object_object_foreach (fields, key, value) {
		if (text_to_choice(key, endpoint_fields, &ignored) < 0)
			problems_warn(
				problems, document_line(value),
				"%s: spec.endpoints[%zu]: the unknown field \"%s\" is ignored",
				label, index, key);
	}
}

static void read_endpoint(struct endpoint_reader *reader, json_object *fields, size_t index,
			  struct problems *problems)
{
	if (json_object_is_type(fields, json_type_object))
		warn_of_unknown_fields(fields, reader->changeset->object, index, problems);
	if (!fields || (!endpoint_read_head(reader, fields, true) &&
			!endpoint_read_targets(reader, document_get(fields, "targets"))))
		return;

	if (reader->has_name) {
		changeset_keep(reader->changeset, reader->name, reader->type);
		error_prepend(&reader->error, "spec.endpoints[%zu] (%s)", index,
			      name_text(reader->name).text);
	} else {
		error_prepend(&reader->error, "spec.endpoints[%zu]", index);
	}
	problems_refuse(problems, reader->line, "%s: %s", reader->changeset->object,
			reader->error.text);
}

/* An absent or empty spec has no endpoints; one with only other keys has a misspelt one. */
static bool is_readable(json_object *object, json_object *spec, json_object *endpoints)
{
	if (endpoints)
		return json_object_is_type(endpoints, json_type_array);
	if (!spec)
		return !document_get(object, "endpoints");
	return json_object_is_type(spec, json_type_object) &&
	       (!json_object_object_length(spec) ||
		(json_object_object_length(spec) == 1 &&
		 json_object_object_get_ex(spec, "endpoints", NULL)));
}

static struct changeset *decode(json_object *object, const char *label,
				const struct decoding *decoding, bool is_stored)
{
	struct endpoint_reader reader = { .default_ttl = decoding->default_ttl,
					  .takes_any_star = is_stored,
					  .changeset = changeset_new(label, VIEW_HOST) };
	json_object *spec = document_get(object, "spec"),
		    *endpoints = document_get(spec, "endpoints");
	AUTO_LIST_READER each = { .list = endpoints };

	if (!is_readable(object, spec, endpoints)) {
		problems_refuse(decoding->problems, document_line(spec ? spec : object),
				"%s: spec.endpoints must be a list", label);
		reader.changeset->unreadable = true;
	}
	for (size_t i = 0; !reader.changeset->unreadable && list_reader_next(&each); i++) {
		read_endpoint(&reader, each.item, i, decoding->problems);
		if (memory_check_unfinished(reader.changeset, &reader.error)) {
			problems_refuse(decoding->problems, reader.line, "%s: %s", label,
					reader.error.text);
			reader.changeset->unreadable = true;
		}
	}
	endpoint_reader_free(&reader);
	changeset_finish(reader.changeset, decoding->problems);
	return reader.changeset;
}

struct changeset *dnsendpoint_decode(json_object *object, const char *label,
				     const struct decoding *decoding)
{
	return decode(object, label, decoding, false);
}

struct changeset *dnsendpoint_decode_stored(json_object *object, const char *label,
					    const struct decoding *decoding)
{
	return decode(object, label, decoding, true);
}

void dnsendpoint_encode(json_object *endpoints, const uint8_t *name, const struct rrset *rrset)
{
	json_object *endpoint = json_append_object(endpoints), *targets;

	json_set_text(endpoint, "dnsName", name_text(name).text);
	json_set_text(endpoint, "recordType", type_text(rrset->type).text);
	json_set_number(endpoint, "recordTTL", rrset->ttl);
	targets = json_set_array(endpoint, "targets");
	rrset_for_each (rdata, rrset) {
		AUTO_FREE char *text = rdata_text(rrset->type, rdata, rdata_length(rdata));

		json_append_text(targets, text);
	}
}
