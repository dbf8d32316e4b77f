#include "sources/files/added_storage.h"

#include "sources/files/dnsendpoint.h"

struct changeset *added_decode(const char *text, uint32_t default_ttl, struct problems *problems)
{
	AUTO_PUT json_object *object = json_parse(text, NULL, NULL);
	const char *name = json_text_at(object, "metadata", "name");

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

void added_changes_free(added_changes *changes)
{
	vector_for_each (change, changes) {
		free(change->name);
		free(change->text);
	}
	vector_free(changes);
}
