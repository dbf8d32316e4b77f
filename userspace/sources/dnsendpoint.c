/* ExternalDNS's DNSEndpoint. */
#include "sources/objects.h"

#include <strings.h>

#include "base/text.h"

struct endpoint_reader {
	const struct decoding *decoding;
	struct draft *draft;
	byte_vector rdata;
	struct error error;

	/* Of the current endpoint: */
	json_object *fields;
	unsigned line; /* of the field being read */
	bool has_name;
	uint8_t name[DNS_NAME_MAX];
	uint16_t type;
	uint32_t ttl;
};

static void note_line(struct endpoint_reader *reader, json_object *value)
{
	reader->line = document_line(value ? value : reader->fields);
}

static int parse_name(struct endpoint_reader *reader, char *text)
{
	int err = name_parse(text, NULL, reader->name, &reader->error);

	reader->has_name = !err;
	return err;
}

static int parse_type(struct endpoint_reader *reader, char *text)
{
	return type_parse(text, &reader->type, &reader->error);
}

static int parse_ttl(struct endpoint_reader *reader, char *text)
{
	char *point = strchr(text, '.');

	/* Some JSON writers have only floating-point numbers. */
	if (point && point[1] && !point[1 + strspn(point + 1, "0")])
		*point = '\0';
	return *text ? ttl_parse(text, &reader->ttl, &reader->error) : 0;
}

static int read_field(struct endpoint_reader *reader, const char *key, bool required,
		      int (*parse)(struct endpoint_reader *reader, char *text))
{
	json_object *value = document_get(reader->fields, key);
	char *text;
	int err;

	note_line(reader, value);
	if (!value)
		return required ? error_set(&reader->error, "%s is missing", key) : 0;
	if (!json_text(value))
		return error_set(&reader->error, "%s must be a single value", key);
	text = text_trimmed(json_text(value));
	err = parse(reader, text);
	free(text);
	return err ? error_wrap(&reader->error, "%s", key) : 0;
}

static int read_target(struct endpoint_reader *reader, json_object *target)
{
	const char *text = json_text(target);
	size_t length;

	note_line(reader, target);
	if (!text)
		return error_set(&reader->error, "a target must be text");
	length = json_object_is_type(target, json_type_string)
			 ? (size_t)json_object_get_string_len(target)
			 : strlen(text);
	if (rdata_parse_target(reader->type, text, length, &reader->rdata, &reader->error))
		return -EINVAL;
	if (reader->type == DNS_CNAME && name_equal(reader->rdata.items, reader->name))
		return error_set(&reader->error, "a CNAME cannot point at itself");
	draft_add(
		reader->draft,
		&(struct record){ .owner = reader->name,
				  .type = reader->type,
				  .ttl = reader->ttl ? reader->ttl : reader->decoding->default_ttl,
				  .rdata = reader->rdata.items,
				  .length = (uint16_t)reader->rdata.count },
		reader->line);
	return 0;
}

static int read_targets(struct endpoint_reader *reader)
{
	json_object *targets = document_get(reader->fields, "targets");
	bool is_list = json_object_is_type(targets, json_type_array);
	size_t count = is_list ? json_length(targets) : targets != NULL;

	note_line(reader, targets);
	if (!count)
		return error_set(&reader->error, "targets is %s", targets ? "empty" : "missing");
	if (count > 1 && type_is_single(reader->type))
		return error_set(&reader->error, "targets: a %s has one target, not %zu",
				 type_text(reader->type).text, count);
	for (size_t i = 0; i < count; i++) {
		if (read_target(reader, is_list ? json_object_array_get_idx(targets, i) : targets))
			return error_wrap(&reader->error, "targets[%zu]", i);
	}
	return 0;
}

static void warn_of_unknown_fields(const struct endpoint_reader *reader, size_t index)
{
	static const char *const known[] = { "dnsName",         "recordType",    "recordTTL",
					     "targets",         "setIdentifier", "labels",
					     "providerSpecific" };

	json_object_object_foreach (reader->fields, key, value) {
		size_t i = 0;

		while (i < ARRAY_SIZE(known) && strcasecmp(key, known[i]) != 0)
			i++;
		if (i == ARRAY_SIZE(known))
			problems_warn(
				reader->decoding->problems, document_line(value),
				"%s: spec.endpoints[%zu]: the unknown field \"%s\" is ignored",
				reader->draft->object, index, key);
	}
}

static int read_fields(struct endpoint_reader *reader, size_t index)
{
	note_line(reader, NULL);
	if (!json_object_is_type(reader->fields, json_type_object))
		return error_set(&reader->error, "an endpoint must be a mapping");
	warn_of_unknown_fields(reader, index);
	if (read_field(reader, "dnsName", true, parse_name) ||
	    read_field(reader, "recordType", true, parse_type) ||
	    read_field(reader, "recordTTL", false, parse_ttl))
		return -EINVAL;
	return read_targets(reader);
}

static void read_endpoint(struct endpoint_reader *reader, json_object *fields, size_t index)
{
	size_t before = reader->draft->entries.count;

	reader->fields = fields;
	reader->has_name = false;
	reader->type = TYPE_OTHERS;
	reader->ttl = 0;
	if (!fields || !read_fields(reader, index))
		return;

	reader->draft->entries.count = before;
	if (reader->has_name) {
		draft_keep(reader->draft, reader->name, reader->type);
		error_prepend(&reader->error, "spec.endpoints[%zu] (%s)", index,
			      name_text(reader->name).text);
	} else {
		error_prepend(&reader->error, "spec.endpoints[%zu]", index);
	}
	problems_refuse(reader->decoding->problems, reader->line, "%s: %s", reader->draft->object,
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

struct draft *dnsendpoint_decode(json_object *object, const char *label,
				 const struct decoding *decoding)
{
	struct endpoint_reader reader = { .decoding = decoding,
					  .draft = draft_new(label, VIEW_HOST) };
	json_object *spec = document_get(object, "spec"),
		    *endpoints = document_get(spec, "endpoints");

	if (!is_readable(object, spec, endpoints)) {
		problems_refuse(decoding->problems, document_line(spec ? spec : object),
				"%s: spec.endpoints must be a list", label);
		reader.draft->unreadable = true;
	}
	for (size_t i = 0; i < json_length(endpoints); i++)
		read_endpoint(&reader, json_object_array_get_idx(endpoints, i), i);
	vector_free(&reader.rdata);
	draft_finish(reader.draft, decoding->problems);
	return reader.draft;
}

void dnsendpoint_encode(json_object *endpoints, const uint8_t *name, const struct rrset *rrset)
{
	json_object *endpoint = json_append_object(endpoints), *targets;

	json_set_text(endpoint, "dnsName", name_text(name).text);
	json_set_text(endpoint, "recordType", type_text(rrset->type).text);
	json_set_number(endpoint, "recordTTL", rrset->ttl);
	targets = json_set_array(endpoint, "targets");
	rrset_for_each (rdata, rrset) {
		char *text = rdata_text(rrset->type, rdata, rdata_length(rdata));

		json_append_text(targets, text);
		free(text);
	}
}
