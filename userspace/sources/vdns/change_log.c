#include "sources/vdns/change_log.h"

#include "lib/base/log.h"

/* With no `before` they are all that it has. */
static json_object *changed_fields(const struct vdns_object *before,
				   const struct vdns_object *object)
{
	json_object *fields = json_object_new_object();

	vdns_encode_spec(object, fields);
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const char *key = vdns_fields[field].key;

		if (!vdns_kind_has(object->kind, field))
			continue;
		if (field == FIELD_NAME || field == FIELD_CREATED ||
		    !vdns_field_differs(before, object, field))
			json_object_object_del(fields, key);
		else if (!vdns_has(object, field))
			json_set_text(fields, key, NULL);
	}
	return fields;
}

void vdns_log_change(const struct vdns_change *change, const char *caller)
{
	const struct vdns_object *object = change->object ? change->object : change->old;
	const char *action = !change->object ? "deleted" : change->old ? "changed" : "added";
	AUTO_PUT json_object *line = json_object_new_object(),
			     *fields = changed_fields(change->object ? change->old : NULL, object);
	AUTO_FREE char *message = xformat("%s %s was %s by %s", vdns_kinds[object->kind].word,
					  vdns_key(object), action, caller),
		       *suffix = xformat(": %s", json_format(fields, false));

	json_set_text(line, "action", action);
	json_set_text(line, "kind", vdns_kinds[object->kind].word);
	json_set_text(line, "name", vdns_key(object));
	json_set_text(line, "by", caller);
	json_share(line, "fields", fields);
	if (json_object_object_length(fields))
		log_fields(LOG_LEVEL_INFO, message, line, suffix);
}
