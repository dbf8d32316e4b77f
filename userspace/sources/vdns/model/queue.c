#include "sources/vdns/model/queue.h"

#include "lib/base/digest.h"
#include "lib/dns/wire.h"
#include "sources/vdns/model/static_record.h"

uint64_t vdns_scope_key(const char *name, unsigned parts)
{
	size_t length = 0;

	for (; name[length] && parts; length++)
		parts -= name[length] == ':';
	return hash_bytes(name, length, INDEX_SCOPE);
}

uint64_t vdns_last_part_key(enum vdns_kind kind, const char *name)
{
	const char *colon = strrchr(name, ':');

	return hash_text(colon ? colon + 1 : name, INDEX_LAST_PART) + kind;
}

uint64_t vdns_diagnostic_key(const struct vdns_object *object)
{
	AUTO_FREE char *label = vdns_label(object);

	return hash_text(label, hash_text(object->origin->name, INDEX_DIAGNOSTIC));
}

uint64_t vdns_nic_key(const struct vdns_model *model, const struct vdns_object *vm)
{
	if (!model->settings->libvirt_uri || !vdns_has(vm, FIELD_MAC))
		return 0;
	return hash_text(vdns_text(vm, FIELD_MAC),
			 hash_text(vdns_text(vm, FIELD_PARENT_KEY), INDEX_NIC));
}

/* The number depends only on the name, since the pinned maps keep it across a restart. */
static uint32_t view_wanted_by(const struct vdns_object *object)
{
	const char *key = vdns_key(object);
	uint8_t digest[SHA256_SIZE];

	if (object->kind != VDNS_SERVER &&
	    (object->kind != VDNS_IPAM || vdns_choice(object, FIELD_MODE) != DNS_MODE_DEFAULT))
		return 0;
	digest_sha256(key, strlen(key), digest);
	return wire_get_u32(digest) > VIEW_NOWHERE ? wire_get_u32(digest) : UINT32_MAX;
}

static const char *domain_above(const char *domain)
{
	const char *dot = strchr(domain, '.');

	return dot ? dot + 1 : NULL;
}

/* The keys that follow from the object alone, and so last as long as it does. */
static void index_own_keys(struct vdns_model *model, struct vdns_object *object)
{
	const char *key = vdns_key(object), *domain = vdns_text(object, FIELD_DOMAIN);
	struct vdns_index *index = &model->index;

	vdns_index_add(index, object, vdns_last_part_key(object->kind, key));
	if ((object->wanted_view = view_wanted_by(object)))
		vdns_index_add(index, object, vdns_view_key(object));
	if ((object->kind == VDNS_IPAM || object->kind == VDNS_NETWORK) &&
	    model->settings->defaults_domain && !vdns_is_default(model, object)) {
		vdns_index_add(index, object, vdns_scope_key(key, 1));
		vdns_index_add(index, object, vdns_scope_key(key, 2));
	}
	if (vdns_is_on(object, FIELD_VISIBLE)) {
		vdns_index_add(index, object, hash_text(domain, INDEX_DOMAIN));
		while ((domain = domain_above(domain)))
			vdns_index_add(index, object, hash_text(domain, INDEX_SUBDOMAIN_OF));
	}
	if (vm_needs_link(model, object))
		vdns_index_add(index, object, INDEX_NEEDS_LINK);
	if (vdns_is_announced_here(model, object))
		vdns_index_add(index, object, INDEX_ANNOUNCED_HERE);
	if (vdns_nic_key(model, object))
		vdns_index_add(index, object, vdns_nic_key(model, object));
}

/* Loops and contests are decided among the queued objects, so all who take part must be there. */
static void touch_peers(struct vdns_model *model, const struct vdns_object *object)
{
	struct vdns_index *index = &model->index;

	if (vdns_nic_key(model, object))
		vdns_index_touch(index, vdns_nic_key(model, object));
	if (object->wanted_view)
		vdns_index_touch(index, vdns_view_key(object));
	if (object->kind == VDNS_SERVER)
		vdns_index_touch(index, hash_text(vdns_key(object), INDEX_LEADS_TO));
	if (vdns_is_ns_record(object))
		vdns_index_touch(index,
				 hash_text(vdns_text(object, FIELD_PARENT_KEY), INDEX_LEADS_TO));
	if (object->kind == VDNS_NETWORK && object->is_visible)
		vdns_index_touch(index, INDEX_REVERSE_OUTSIDE);
	if (!vdns_is_on(object, FIELD_VISIBLE))
		return;
	for (const char *at = vdns_text(object, FIELD_DOMAIN); at; at = domain_above(at))
		vdns_index_touch(index, hash_text(at, INDEX_DOMAIN));
}

void vdns_enqueue(struct vdns_model *model, struct vdns_object *object)
{
	if (vdns_is_queued(object))
		return;
	list_append(&model->queues[object->kind], &object->of_queue);
	touch_peers(model, object);
}

static void enqueue(void *model, struct vdns_object *object)
{
	vdns_enqueue(model, object);
}

void vdns_enqueue_touched(struct vdns_model *model)
{
	vdns_index_drain(&model->index, enqueue, model);
}

/* Another object may now be the oldest of that name. */
static void enqueue_namesakes(struct vdns_model *model, struct vdns_object *object)
{
	vdns_for_each_namesake (other, model, object->by_key.hash) {
		if (other == object)
			continue;
		other->may_have_namesake = object->may_have_namesake = true;
		vdns_enqueue(model, other);
	}
}

void vdns_publish_again(struct vdns_model *model, struct vdns_object *object)
{
	if (object && !object->is_removed && !object->of_changed.next)
		list_append(&model->changed, &object->of_changed);
}

void vdns_note_change(struct vdns_model *model, struct vdns_object *object)
{
	if (object->wanted_view || object->diagnostic || object->has_published_diagnostic)
		vdns_publish_again(model, object);
	vdns_publish_again(model, object->server);
	if (!object->is_refused)
		vdns_index_touch(&model->index, object->by_key.hash);
	model->has_changed[object->kind] = true;
	model->must_bind |= vm_needs_link(model, object) || object->nic || object->ifindex;
}

void vdns_move_to_view(struct vdns_model *model, struct vdns_object *object,
		       struct vdns_object *server)
{
	if (object->server == server)
		return;
	vdns_publish_again(model, object->server);
	vdns_publish_again(model, server);
	list_remove(&object->of_view);
	object->server = server;
	if (server)
		list_append(&server->members, &object->of_view);
}

void vdns_queue_added(struct vdns_model *model, struct vdns_object *object)
{
	if (!object->is_refused) {
		index_own_keys(model, object);
		enqueue_namesakes(model, object);
		vdns_index_touch(&model->index, object->by_key.hash);
	}
	object->own_entries = object->entries;
	object->outcome = 0;
	vdns_enqueue(model, object);
}

void vdns_queue_removed(struct vdns_model *model, struct vdns_object *object)
{
	list_remove(&object->of_queue);
	list_remove(&object->of_changed);
	vdns_index_drop(&model->index, object, NULL);
	vdns_note_change(model, object);
	vdns_move_to_view(model, object, NULL);
	touch_peers(model, object);
	if (!object->is_refused)
		enqueue_namesakes(model, object);
}
