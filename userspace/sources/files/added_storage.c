#include "sources/files/added_storage.h"

#include "core/state.h"
#include "sources/files/dnsendpoint.h"

/* Without this annotation a TTL of 0 means the default, as it does to ExternalDNS. */
#define KEEPS_ZERO_TTL "wiredns.io/keeps-zero-ttl"

struct changeset *added_decode(const char *text, uint32_t default_ttl, struct problems *problems)
{
	AUTO_PUT json_object *object = json_parse(text, NULL, NULL);
	const char *name = json_text_at(object, "metadata", "name");

	if (json_text_at(object, "metadata", "annotations", KEEPS_ZERO_TTL))
		default_ttl = 0;
	if (name && json_length(json_at(object, "spec", "endpoints")))
		return dnsendpoint_decode_stored(object, name,
						 &(struct decoding){ default_ttl, problems });
	problems_refuse(problems, 0, "this is not a stored " DNSENDPOINT_KIND);
	return NULL;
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

static char *to_text(const char *label, const struct changeset_name *name)
{
	AUTO_PUT json_object *object = json_object_new_object();
	json_object *metadata, *endpoints;
	bool has_zero_ttl = false;

	json_set_text(object, "apiVersion", DNSENDPOINT_API_VERSION);
	json_set_text(object, "kind", DNSENDPOINT_KIND);
	metadata = json_set_object(object, "metadata");
	json_set_text(metadata, "name", label);
	endpoints = json_set_array(json_set_object(object, "spec"), "endpoints");
	claim_for_each (rrset, name->claim) {
		dnsendpoint_encode(endpoints, name->name, rrset);
		has_zero_ttl |= !rrset->ttl;
	}
	if (has_zero_ttl)
		json_set_text(json_set_object(metadata, "annotations"), KEEPS_ZERO_TTL, "true");
	return xformat("%s\n", json_format(object, true));
}

int added_encode(struct added_change *change, const struct changeset *changeset,
		 struct error *error)
{
	struct problems problems = { .origin = "cannot store it" };
	int err = 0;

	if (!changeset->names.count)
		return 0;
	change->text = to_text(change->name, changeset->names.items);
	if (strlen(change->text) > STATE_FILE_MAX)
		return error_set(error, "a name's records are limited to %d bytes", STATE_FILE_MAX);
	changeset_free(added_decode(change->text, 0, &problems));
	if (problems.count)
		err = error_set(error, "%s", problems.messages.items[0]);
	problems_clear(&problems);
	return err;
}

void added_changes_free(added_changes *changes)
{
	vector_for_each (change, changes) {
		free(change->name);
		free(change->text);
	}
	vector_free(changes);
}
