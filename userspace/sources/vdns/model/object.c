#include "sources/vdns/model/object.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/digest.h"
#include "lib/base/text.h"
#include "lib/dns/wire.h"

#define API_NAME_HINT_MAX 40

void vdns_diagnostic(struct vdns_object *object, enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	if (object->diagnostic)
		return;
	va_start(arguments, format);
	object->verdict = verdict;
	object->diagnostic = xvformat(format, arguments);
	va_end(arguments);
}

bool vdns_is_invalid(const struct vdns_object *object)
{
	return object->diagnostic && object->verdict == VERDICT_INVALID;
}

struct vdns_object *vdns_view_owner(const struct vdns_object *network)
{
	struct vdns_object *ipam = network ? network->parent : NULL;
	struct vdns_object *owner = ipam && ipam->parent ? ipam->parent : ipam;

	return owner && owner->view ? owner : NULL;
}

int vdns_choice(const struct vdns_object *object, enum vdns_field field)
{
	struct error impossible;

	return text_to_choice(vdns_text(object, field), vdns_fields[field].choices, &impossible);
}

bool vdns_next_item(const char **list, struct prefix *item)
{
	size_t length = strcspn(*list, ",");
	struct address_text text;
	struct error impossible;

	if (!length || length >= sizeof(text.text))
		return false;
	memcpy(text.text, *list, length);
	text.text[length] = '\0';
	*list += length + ((*list)[length] == ',');
	return !prefix_parse(text.text, item, &impossible);
}

bool vdns_list_covers(const char *prefixes, const struct ip *ip)
{
	vdns_for_each_item (prefix, prefixes) {
		if (prefix_holds(&prefix.value, ip))
			return true;
	}
	return false;
}

char *vdns_whole_name(const char *name, unsigned parts, const char *scope)
{
	const char *end = scope = scope ? scope : DEFAULT_DOMAIN ":" DEFAULT_PROJECT ":";
	size_t length;
	char *whole;

	for (const char *at = name; (at = strchr(at, ':')) && parts; at++)
		parts--;
	for (; parts > 1 && strchr(end, ':'); parts--)
		end = strchr(end, ':') + 1;
	length = (size_t)(end - scope);
	whole = xzalloc(length + strlen(name) + 1);
	memcpy(mempcpy(whole, scope, length), name, strlen(name) + 1);
	return whole;
}

enum vdns_kind vdns_kind_named(const char *kind)
{
	enum vdns_kind found = 0;

	while (found < VDNS_KIND_COUNT && strcasecmp(kind, vdns_kinds[found].kind) != 0)
		found++;
	return found;
}

void vdns_object_free(struct vdns_object *object)
{
	free(object->diagnostic);
	free(object->link_holder);
	free(object);
}

void vdns_objects_free(vdns_objects *objects)
{
	vector_for_each (object, objects)
		vdns_object_free(*object);
	vector_free(objects);
}

json_object *vdns_json_new(enum vdns_kind kind, const char *name, json_object **spec)
{
	json_object *json = must(json_object_new_object());

	json_set_text(json, "apiVersion", VDNS_API_VERSION);
	json_set_text(json, "kind", vdns_kinds[kind].kind);
	json_set_text(json_set_object(json, "metadata"), "name", name);
	*spec = json_set_object(json, "spec");
	return json;
}

void vdns_set_list(json_object *json, const char *key, const char *list)
{
	AUTO_STRINGS string_vector items = { 0 };

	text_split(list, &items);
	json_set_texts(json, key, &items);
}

void vdns_encode_spec(const struct vdns_object *object, json_object *spec)
{
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const struct vdns_field_schema *schema = &vdns_fields[field];

		if (!vdns_has(object, field))
			continue;
		if (schema->form == FORM_SECONDS || schema->form == FORM_TIME)
			json_set_number(spec, schema->key, vdns_number(object, field));
		else if (schema->form == FORM_BOOLEAN)
			json_set_bool(spec, schema->key, vdns_is_on(object, field));
		else if (schema->form >= FORM_ADDRESSES)
			vdns_set_list(spec, schema->key, vdns_text(object, field));
		else
			json_set_text(spec, schema->key, vdns_text(object, field));
	}
}

void vdns_encode_labels(const struct vdns_object *object, json_object *metadata)
{
	json_object *labels;

	if (vdns_has(object, FIELD_REFINES))
		json_set_text(json_set_object(metadata, "labels"), LABEL_REFINES,
			      vdns_text(object, FIELD_REFINES));
	if (!vdns_has(object, FIELD_AFTER) && !vdns_has(object, FIELD_UNTIL))
		return;
	labels = json_set_object(metadata, "labels");
	json_set_text(labels, LABEL_AFTER, vdns_text(object, FIELD_AFTER));
	json_set_text(labels, LABEL_UNTIL, vdns_text(object, FIELD_UNTIL));
}

json_object *vdns_encode(const struct vdns_object *object, const char *name)
{
	json_object *spec, *json = vdns_json_new(object->kind, name, &spec);

	vdns_encode_spec(object, spec);
	vdns_encode_labels(object, json_get(json, "metadata"));
	return json;
}

char *vm_binding_key(const struct vdns_object *vm)
{
	return xformat("%s %s %s%s", vdns_key(vm), vdns_text(vm, FIELD_DEV),
		       vdns_text(vm, FIELD_ATTACHMENT), vdns_text(vm, FIELD_UID));
}

char *vdns_title(const struct vdns_object *object)
{
	if (object->is_refused)
		return vdns_label(object);
	if (object->kind == VDNS_RECORD)
		return xformat("record %s %s", vdns_text(object, FIELD_DNS_NAME),
			       vdns_text(object, FIELD_TYPE));
	return xformat("%s %s", vdns_kinds[object->kind].word, vdns_short_name_of(object));
}

char *vdns_label(const struct vdns_object *object)
{
	return object->is_refused
		       ? xstrdup(vdns_text(object, FIELD_ID))
		       : xformat("%s %s", vdns_kinds[object->kind].kind, vdns_key(object));
}

char *vdns_make_id(const struct vdns_object *object)
{
	const char *key = vdns_key(object);
	const char *last = strrchr(key, ':') ? strrchr(key, ':') + 1 : key;
	uint8_t digest[SHA256_SIZE];
	char hint[API_NAME_HINT_MAX + 1] = "x";
	size_t length = 0;

	for (; *last && length < API_NAME_HINT_MAX; last++) {
		if (isalnum((unsigned char)*last))
			hint[length++] = (char)tolower((unsigned char)*last);
		else if (length)
			hint[length++] = '-';
	}
	digest_sha256(key, strlen(key), digest);
	return xformat("%s %s-%08x%08x", vdns_kinds[object->kind].kind, hint, wire_get_u32(digest),
		       wire_get_u32(digest + 4));
}

const char *vdns_short_name(const char *key)
{
	static const char domain[] = DEFAULT_DOMAIN ":", project[] = DEFAULT_PROJECT ":";

	if (strncmp(key, domain, strlen(domain)) != 0)
		return key;
	key += strlen(domain);
	return strncmp(key, project, strlen(project)) != 0 ? key : key + strlen(project);
}

bool key_ends_with(const char *key, const char *name)
{
	size_t length = strlen(key), wanted = strlen(name);

	return length >= wanted && !strcmp(key + length - wanted, name) &&
	       (length == wanted || key[length - wanted - 1] == ':');
}
