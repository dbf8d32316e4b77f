#include "sources/files/added_storage.h"

#include "core/state.h"
#include "sources/files/dnsendpoint.h"

/* Without this annotation a TTL of 0 means the default, as it does to ExternalDNS. */
#define KEEPS_ZERO_TTL "wiredns.io/keeps-zero-ttl"

struct changeset *added_decode(const char *text, uint32_t default_ttl, struct problems *problems)
{
	AUTO_PUT json_object *object = json_parse(text, NULL, NULL);
	const char *name = json_text_at(object, "metadata", "name");
	struct changeset *changeset;
	refused_records refused;

	if (!name || !json_length(json_at(object, "spec", "endpoints"))) {
		problems_refuse(problems, 0, "this is not a stored " DNSENDPOINT_KIND);
		return NULL;
	}
	if (json_text_at(object, "metadata", "annotations", KEEPS_ZERO_TTL))
		default_ttl = 0;
	refused = refused_records_take(object);
	changeset = dnsendpoint_decode_stored(object, name,
					      &(struct decoding){ default_ttl, problems });
	vector_for_each (record, &refused)
		diagnostics_add(&changeset->diagnostics, VERDICT_INVALID,
				"%s %s is not served: %s. Replace its set with `record set`, or "
				"delete it with `record del`",
				name, type_text(record->type).text, record->cause);
	refused_records_free(&refused);
	return changeset;
}

struct changeset *added_change_decode(const struct added_change *change, uint32_t default_ttl,
				      struct problems *problems)
{
	struct changeset *changeset;

	if (change->text)
		return added_decode(change->text, default_ttl, problems);
	changeset = changeset_new(change->name, VIEW_HOST);
	changeset_finish(changeset, problems);
	return changeset;
}

refused_records added_find_refused(struct added_storage *storage, const char *name)
{
	AUTO_FREE char *text = storage->get(storage, name);

	return refused_records_in(text);
}

static json_object *to_object(const char *label, const struct changeset *changeset)
{
	json_object *object = json_object_new_object(), *metadata, *endpoints;
	bool has_zero_ttl = false;

	json_set_text(object, "apiVersion", DNSENDPOINT_API_VERSION);
	json_set_text(object, "kind", DNSENDPOINT_KIND);
	metadata = json_set_object(object, "metadata");
	json_set_text(metadata, "name", label);
	endpoints = json_set_array(json_set_object(object, "spec"), "endpoints");
	vector_for_each (name, &changeset->names) {
		claim_for_each (rrset, name->claim) {
			dnsendpoint_encode(endpoints, name->name, rrset);
			has_zero_ttl |= !rrset->ttl;
		}
	}
	if (has_zero_ttl)
		json_set_text(json_set_object(metadata, "annotations"), KEEPS_ZERO_TTL, "true");
	return object;
}

static int check_decoding(json_object *object, const char *label, struct error *error)
{
	struct problems problems = { .origin = "cannot store the records" };
	AUTO_PUT json_object *read = json_parse(json_format(object, false), NULL, NULL);
	int err = 0;

	changeset_free(dnsendpoint_decode_stored(read, label, &(struct decoding){ 0, &problems }));
	if (problems.count)
		err = error_set(error, "%s", problems.messages.items[0]);
	problems_clear(&problems);
	return err;
}

int added_encode(struct added_change *change, const struct changeset *changeset,
		 const refused_records *kept, struct error *error)
{
	AUTO_PUT json_object *object = to_object(change->name, changeset);

	if (!changeset->names.count && !kept->count)
		return 0;
	if (check_decoding(object, change->name, error))
		return -EINVAL;
	refused_records_put(kept, change->name, object);
	change->text = xformat("%s\n", json_format(object, true));
	if (strlen(change->text) > STATE_FILE_MAX)
		return error_set(error, "a name's records are limited to %d bytes", STATE_FILE_MAX);
	return 0;
}

void added_changes_free(added_changes *changes)
{
	vector_for_each (change, changes) {
		free(change->name);
		free(change->text);
	}
	vector_free(changes);
}
