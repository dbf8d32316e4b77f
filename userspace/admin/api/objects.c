#include "admin/api/objects.h"

#include <stdio.h>

#include "lib/base/text.h"
#include "lib/dns/wire.h"

#define DEFAULT_SCOPE DEFAULT_DOMAIN ":" DEFAULT_PROJECT
#define TYPE(name) (&api_types[TYPE_##name])

const struct api_type api_types[TYPE_COUNT] = {
	[TYPE_DOMAIN] = { "domain", "domain", VDNS_KIND_COUNT, .parts = 1 },
	[TYPE_PROJECT] = { "project", "project", VDNS_KIND_COUNT, 2, .parent = TYPE(DOMAIN) },
	[TYPE_SERVER] = { "virtual-DNS", "virtual_DNS", VDNS_SERVER, 2, TYPE(DOMAIN), true },
	[TYPE_RECORD] = { "virtual-DNS-record", "virtual_DNS_record", VDNS_RECORD, 3, TYPE(SERVER),
			  true },
	[TYPE_IPAM] = { "network-ipam", "network_ipam", VDNS_IPAM, 3, TYPE(PROJECT), true },
	[TYPE_NETWORK] = { "virtual-network", "virtual_network", VDNS_NETWORK, 3,
			   .parent = TYPE(PROJECT) },
	[TYPE_INTERFACE] = { "virtual-machine-interface", "virtual_machine_interface", VDNS_VM, 4,
			     .parent = TYPE(NETWORK) },
	[TYPE_VM] = { "virtual-machine", "virtual_machine", VDNS_VM, .parts = 1 },
	[TYPE_FLOATING_IP] = { "floating-ip", "floating_ip", VDNS_FLOATING_IP, 4,
			       .parent = TYPE(NETWORK) },
};

const struct api_type *api_type_named(const char *name)
{
	api_for_each_type (type) {
		if (text_equal(name, type->name) || text_equal(name, type->member))
			return type;
	}
	return NULL;
}

const struct api_type *api_type_of(const struct vdns_object *object)
{
	const struct api_type *type = api_types;

	while (type->kind != object->kind)
		type++;
	return type;
}

/* A floating IP's is its address, and a VM's one part is the whole name of its interface. */
static bool has_colons_in_last_part(const struct api_type *type)
{
	return type == TYPE(FLOATING_IP) || type == TYPE(VM);
}

char *api_key_as(const struct api_type *type, const char *key)
{
	const char *end = key;

	if (has_colons_in_last_part(type))
		return xstrdup(key);
	for (unsigned i = 0; i < type->parts && *end; i++)
		end = strchrnul(end + 1, ':');
	return must(strndup(key, (size_t)(end - key)));
}

char *api_key(struct api_object object)
{
	return api_key_as(object.type, object.object ? vdns_key(object.object) : DEFAULT_SCOPE);
}

/* A VM's UUID and its interface's differ by one bit. */
static struct uuid swap_vm(const struct api_type *type, struct uuid uuid)
{
	uuid.bytes[sizeof(uuid.bytes) - 1] ^= type == TYPE(VM);
	return uuid;
}

struct uuid_text api_uuid(const struct api_type *type, const char *key)
{
	struct uuid uuid = swap_vm(
		type,
		vdns_uuid(api_is_scope(type) ? type->name : vdns_kinds[type->kind].kind, key));

	return uuid_text(&uuid);
}

struct etag api_etag(const struct vdns_object *object)
{
	AUTO_PUT json_object *spec = json_object_new_object();
	struct uuid digest;
	struct etag etag;

	vdns_encode_spec(object, spec);
	digest = vdns_uuid("spec", json_format_exact(spec, false));
	snprintf(etag.text, sizeof(etag.text), "\"%08x%08x\"", wire_get_u32(digest.bytes),
		 wire_get_u32(digest.bytes + 12));
	return etag;
}

static void add_scope(uuid_entries *scopes, struct api_object scope)
{
	AUTO_FREE char *key = api_key(scope);

	vector_push(scopes, (struct uuid_entry){ vdns_uuid(scope.type->name, key), scope.object });
}

const uuid_entries *api_entries(const struct api_request *api, const struct api_type *type,
				uuid_entries *scopes)
{
	static const enum vdns_kind kinds[] = { VDNS_SERVER, VDNS_IPAM, VDNS_NETWORK };
	size_t kept = 1;

	if (!api_is_scope(type))
		return vdns_by_uuid(api->edit->model, type->kind);
	add_scope(scopes, (struct api_object){ type, NULL });
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		vdns_for_each (object, api->edit->model, kinds[i]) {
			if (object->is_active && vdns_kinds[kinds[i]].name_parts > type->parts)
				add_scope(scopes, (struct api_object){ type, object });
		}
	}
	vector_sort(scopes, uuid_compare);
	for (size_t i = 1; i < scopes->count; i++) {
		if (uuid_compare(&scopes->items[i], &scopes->items[kept - 1]) != 0)
			scopes->items[kept++] = scopes->items[i];
	}
	scopes->count = kept;
	return scopes;
}

bool api_find_uuid(const struct api_request *api, const struct api_type *type, const char *uuid,
		   struct api_object *found)
{
	AUTO_VECTOR uuid_entries scopes = { 0 };
	const uuid_entries *entries;
	struct uuid wanted;

	if (!uuid || !uuid_parse(uuid, &wanted))
		return false;
	wanted = swap_vm(type, wanted);
	entries = api_entries(api, type, &scopes);
	for (size_t i = uuid_entries_seek(entries, &wanted);
	     i < entries->count && !uuid_compare(&entries->items[i], &wanted); i++) {
		*found = (struct api_object){ type, entries->items[i].object };
		if (api_entry_counts(&entries->items[i]))
			return true;
	}
	return false;
}

bool api_find_key(const struct api_request *api, const struct api_type *type, const char *key,
		  struct api_object *found)
{
	if (api_is_scope(type))
		return api_find_uuid(api, type, api_uuid(type, key).text, found);
	*found = (struct api_object){ type, vdns_find(api->edit->model, type->kind, key) };
	return found->object && found->object->is_active;
}

int api_find_own(struct api_request *api, struct api_object *found)
{
	if (api_find_uuid(api, api->type, api->id, found))
		return 0;
	return api_fail(api, HTTP_NOTFOUND, NULL, "there is no %s with the UUID %.80s",
			api->type->name, api->id);
}

char *api_read_fq_name(const struct api_type *type, json_object *fq_name)
{
	byte_vector key = { 0 };

	if (json_length(fq_name) != type->parts)
		return NULL;
	for (size_t i = 0; i < type->parts; i++) {
		const char *part = json_text_item(fq_name, i);
		AUTO_FREE char *trimmed = text_trimmed(part);
		bool is_last = i + 1 == type->parts;

		if (!*part || strcmp(part, trimmed) != 0 ||
		    (strchr(part, ':') && !(is_last && has_colons_in_last_part(type)))) {
			vector_free(&key);
			return NULL;
		}
		vector_append(&key, part, strlen(part));
		vector_push(&key, is_last ? '\0' : ':');
	}
	return (char *)key.items;
}

static int by_address(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct vdns_object *));
}

/* The index has also those that looked the name up in vain, and one that did so twice. */
vdns_objects api_referrers(const struct api_request *api, const struct vdns_object *object)
{
	AUTO_VECTOR vdns_objects all =
		vdns_index_get(&api->edit->model->index, hash_text(vdns_key(object), object->kind));
	vdns_objects referrers = { 0 };

	vector_sort(&all, by_address);
	vector_for_each (each, &all) {
		if (((*each)->parent == object || (*each)->target == object) &&
		    (each == all.items || each[-1] != *each))
			vector_push(&referrers, *each);
	}
	vector_sort(&referrers, vdns_by_age);
	return referrers;
}
