#include "sources/files/added_refused.h"

#include "lib/dns/rdata.h"

/* Returns whether it had targets, and has none left. Any other fault is the decoder's to report. */
static bool take_targets(json_object *endpoint, refused_records *records)
{
	json_object *targets = json_get(endpoint, "targets");
	const char *type = json_get_text(endpoint, "recordType");
	struct refused_record record = { .ttl = (uint32_t)json_get_number(endpoint, "recordTTL") };
	AUTO_VECTOR byte_vector rdata = { 0 };
	struct error error;

	if (!type || !json_length(targets) || type_parse(type, &record.type, &error))
		return false;
	for (size_t i = 0; i < json_length(targets);) {
		json_object *target = json_object_array_get_idx(targets, i);

		rdata.count = 0;
		if (!json_object_is_type(target, json_type_string) ||
		    !rdata_parse_target(record.type, json_text(target),
					(size_t)json_object_get_string_len(target), &rdata,
					&error)) {
			i++;
			continue;
		}
		record.data = xstrdup(json_text(target));
		record.cause = xstrdup(error.text);
		vector_push(records, record);
		json_object_array_del_idx(targets, i, 1);
	}
	return !json_length(targets);
}

refused_records refused_records_take(json_object *object)
{
	json_object *endpoints = json_at(object, "spec", "endpoints");
	refused_records records = { 0 };

	/* The decoder skips a null, and the others keep their numbers. */
	for (size_t i = 0; i < json_length(endpoints); i++) {
		if (take_targets(json_object_array_get_idx(endpoints, i), &records))
			json_object_array_put_idx(endpoints, i, NULL);
	}
	return records;
}

refused_records refused_records_in(const char *text)
{
	AUTO_PUT json_object *object = text ? json_parse(text, NULL, NULL) : NULL;

	return refused_records_take(object);
}

void refused_records_put(const refused_records *records, const char *name, json_object *object)
{
	vector_for_each (record, records) {
		json_object *endpoint = json_append_object(json_at(object, "spec", "endpoints"));

		json_set_text(endpoint, "dnsName", name);
		json_set_text(endpoint, "recordType", type_text(record->type).text);
		json_set_number(endpoint, "recordTTL", record->ttl);
		json_append_text(json_set_array(endpoint, "targets"), record->data);
	}
}

void refused_records_free(refused_records *records)
{
	vector_for_each (record, records) {
		free(record->data);
		free(record->cause);
	}
	vector_free(records);
}
