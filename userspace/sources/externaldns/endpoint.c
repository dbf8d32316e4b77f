#include "sources/externaldns/endpoint.h"

#include "lib/base/text.h"

const char *const endpoint_fields[] = { "dnsName",          "recordType", "targets",
					"setIdentifier",    "recordTTL",  "labels",
					"providerSpecific", NULL };

static void note_line(struct endpoint_reader *reader, json_object *value)
{
	reader->line = document_line(value ? value : reader->fields);
}

/* ExternalDNS records who owns *.example.com in a TXT record called a-*.example.com. */
static char *registry_star(const struct endpoint_reader *reader, char *name)
{
	char *star = name + strcspn(name, reader->takes_any_star ? "*" : "*.");

	return *star == '*' && (star > name || strcspn(name, ".") > 1) &&
			       text_equal(json_text(document_get(reader->fields, "recordType")),
					  "TXT")
		       ? star
		       : NULL;
}

static int parse_name(struct endpoint_reader *reader, char *text)
{
	char *star = registry_star(reader, text);
	int err;

	if (star)
		*star = '_';
	err = name_parse(text, NULL, reader->name, &reader->error);
	if (star && !err)
		reader->name[1 + (star - text)] = '*';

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
	AUTO_FREE char *text = NULL;

	note_line(reader, value);
	if (!value)
		return required ? error_set(&reader->error, "%s is missing", key) : 0;
	if (!json_text(value))
		return error_set(&reader->error, "%s must be a single value", key);
	text = text_trimmed(json_text(value));
	return parse(reader, text) ? error_wrap(&reader->error, "%s", key) : 0;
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
	changeset_add(reader->changeset,
		      &(struct record){ .owner = reader->name,
					.type = reader->type,
					.ttl = reader->ttl ? reader->ttl : reader->default_ttl,
					.rdata = reader->rdata.items,
					.length = (uint16_t)reader->rdata.count },
		      reader->line);
	return 0;
}

int endpoint_read_targets(struct endpoint_reader *reader, json_object *targets)
{
	size_t before = reader->changeset->entries.count;
	bool is_list = json_object_is_type(targets, json_type_array);
	size_t count = is_list ? json_length(targets) : targets != NULL;

	note_line(reader, targets);
	if (!count)
		return error_set(&reader->error, "targets is %s", targets ? "empty" : "missing");
	if (count > 1 && type_is_single(reader->type))
		return error_set(&reader->error, "targets: a %s has one target, not %zu",
				 type_text(reader->type).text, count);
	for (size_t i = 0; i < count; i++) {
		if (!read_target(reader, is_list ? json_object_array_get_idx(targets, i) : targets))
			continue;
		reader->changeset->entries.count = before;
		return error_wrap(&reader->error, "targets[%zu]", i);
	}
	return 0;
}

int endpoint_read_head(struct endpoint_reader *reader, json_object *fields, bool needs_type)
{
	reader->fields = fields;
	reader->has_name = false;
	reader->type = TYPE_OTHERS;
	reader->ttl = 0;
	note_line(reader, NULL);
	if (!json_object_is_type(fields, json_type_object))
		return error_set(&reader->error, "an endpoint must be a mapping");
	if (read_field(reader, "dnsName", true, parse_name) ||
	    read_field(reader, "recordType", needs_type, parse_type))
		return -EINVAL;
	return read_field(reader, "recordTTL", false, parse_ttl);
}

void endpoint_reader_free(struct endpoint_reader *reader)
{
	vector_free(&reader->rdata);
}
