#include "sources/vdns/model/model.h"

#include "sources/vdns/model/lease.h"
#include "sources/vdns/model/queue.h"

void vdns_model_init(struct vdns_model *model, const struct vdns_settings *settings)
{
	*model = (struct vdns_model){ .settings = settings };
	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++) {
		list_init(&model->of_kind[kind]);
		list_init(&model->queues[kind]);
	}
	list_init(&model->changed);
	list_init(&model->removed);
	vdns_index_init(&model->index);
	vdns_origin(model, DEFAULTS_ORIGIN);
}

struct vdns_origin *vdns_origin(struct vdns_model *model, const char *name)
{
	struct vdns_origin *origin;

	vector_for_each (known, &model->origins) {
		if (!strcmp((*known)->name, name))
			return *known;
	}
	origin = xzalloc(sizeof(*origin) + strlen(name) + 1);
	memcpy(origin->name, name, strlen(name) + 1);
	list_init(&origin->objects);
	vector_push(&model->origins, origin);
	return origin;
}

void vdns_model_add(struct vdns_model *model, struct vdns_origin *origin,
		    struct vdns_object *object)
{
	object->origin = origin;
	object->is_removed = object->is_replaced = false;
	if (!object->members.next)
		list_init(&object->members);
	list_remove(&object->of_kind);
	list_append(&origin->objects, &object->of_origin);
	list_append(&model->of_kind[object->kind], &object->of_kind);
	hashmap_insert(&model->by_id, &object->by_id,
		       hash_text(vdns_text(object, FIELD_ID), (uintptr_t)origin));
	if (!object->is_refused)
		hashmap_insert(&model->by_key, &object->by_key,
			       hash_text(vdns_key(object), object->kind));
	vector_free(&model->by_uuid[object->kind]);
	vdns_queue_added(model, object);
}

/* It is not freed yet, since others point at it until they are resolved again. */
void vdns_model_remove(struct vdns_model *model, struct vdns_object *object)
{
	list_remove(&object->of_origin);
	list_remove(&object->of_kind);
	hashmap_remove(&model->by_id, &object->by_id);
	if (!object->is_refused)
		hashmap_remove(&model->by_key, &object->by_key);
	list_append(&model->removed, &object->of_kind);
	model->active_counts[object->kind] -= object->is_active;
	object->is_active = false;
	object->is_removed = true;
	vector_free(&model->by_uuid[object->kind]);
	vdns_queue_removed(model, object);
}

void vdns_model_sweep(struct vdns_model *model)
{
	while (list_shift(&model->changed))
		continue;
	list_for_each (member, &model->removed)
		vdns_object_free(vdns_object_of(member, of_kind));
	list_init(&model->removed);
	memset(model->has_changed, 0, sizeof(model->has_changed));
}

void vdns_collect_id(const struct vdns_model *model, const struct vdns_origin *origin,
		     const char *id, vdns_objects *found)
{
	for (struct hash_member *member =
		     hashmap_find(&model->by_id, hash_text(id, (uintptr_t)origin));
	     member; member = hashmap_find_next(member)) {
		struct vdns_object *object = vdns_object_of(member, by_id);

		if (object->origin == origin && !strcmp(vdns_text(object, FIELD_ID), id))
			vector_push(found, object);
	}
}

struct vdns_object *vdns_find_id(const struct vdns_model *model, const struct vdns_origin *origin,
				 const char *id)
{
	struct vdns_object *object = NULL;
	AUTO_VECTOR vdns_objects found = { 0 };

	vdns_collect_id(model, origin, id, &found);
	vector_for_each (each, &found)
		object = (*each)->is_refused ? object : *each;
	return object;
}

/* Lists the objects that the batch replaces, and marks them. */
static void collect_replaced(const struct vdns_model *model, struct vdns_origin *origin,
			     const struct vdns_batch *batch, vdns_objects *replaced)
{
	if (batch->type == BATCH_ONE) {
		vdns_collect_id(model, origin, batch->id, replaced);
	} else {
		vdns_for_each_in (object, &origin->objects, of_origin) {
			if (batch->type == BATCH_ALL || object->is_restored)
				vector_push(replaced, object);
		}
	}
	vector_for_each (old, replaced)
		(*old)->is_replaced = true;
}

static bool is_same(const struct vdns_object *a, const struct vdns_object *b)
{
	for (enum vdns_field field = FIELD_ID; field < FIELD_COUNT; field++) {
		if (strcmp(vdns_text(a, field), vdns_text(b, field)) != 0)
			return false;
	}
	return a->kind == b->kind && a->digest == b->digest && a->created == b->created &&
	       a->rank == b->rank && a->is_restored == b->is_restored;
}

/* A file or a poll brings all of its objects again. Returns whether this one is there already. */
static bool keep_same(const struct vdns_model *model, const struct vdns_origin *origin,
		      const struct vdns_object *object)
{
	AUTO_VECTOR vdns_objects found = { 0 };

	vdns_collect_id(model, origin, vdns_text(object, FIELD_ID), &found);
	vector_for_each (old, &found) {
		if ((*old)->is_replaced && is_same(*old, object)) {
			(*old)->is_replaced = false;
			return true;
		}
	}
	return false;
}

static void keep_last_good(struct vdns_model *model, const struct vdns_origin *origin,
			   const struct vdns_object *refused)
{
	struct vdns_object *good = vdns_find_id(model, origin, vdns_text(refused, FIELD_ID));

	if (!good)
		return;
	if (good->is_restored)
		vdns_enqueue(model, good);
	good->is_replaced = good->is_restored = false;
}

static void note_unsaved(struct vdns_origin *origin, const struct vdns_object *object)
{
	origin->has_changed = true;
	if (origin->changed_ids.count < origin->journal_room)
		vector_push(&origin->changed_ids, xstrdup(vdns_text(object, FIELD_ID)));
	else
		origin->journal_room = 0;
}

static void apply(struct vdns_model *model, struct vdns_batch *batch)
{
	struct vdns_origin *origin = vdns_origin(model, batch->origin);
	AUTO_VECTOR vdns_objects replaced = { 0 }, added = { 0 };

	if (batch->type == BATCH_STALE) {
		origin->is_syncing = true;
		return;
	}
	collect_replaced(model, origin, batch, &replaced);
	vector_for_each (object, &batch->objects) {
		if ((*object)->is_refused)
			keep_last_good(model, origin, *object);
		if (replaced.count && keep_same(model, origin, *object))
			vdns_object_free(*object);
		else
			vector_push(&added, *object);
	}
	vector_for_each (old, &replaced) {
		if (!(*old)->is_replaced)
			continue;
		note_unsaved(origin, *old);
		vdns_model_remove(model, *old);
	}
	vector_for_each (object, &added) {
		note_unsaved(origin, *object);
		vdns_model_add(model, origin, *object);
	}
	origin->is_syncing &= batch->type == BATCH_ONE;
	vector_free(&batch->objects);
}

void vdns_model_apply(struct vdns_model *model, vdns_batches *batches)
{
	size_t count = 0;

	/* Objects that come again need no room, so this counts only what must be new. */
	vector_for_each (batch, batches)
		count += batch->objects.count;
	count -= count < model->by_id.count ? count : model->by_id.count;
	hashmap_reserve(&model->by_id, count);
	hashmap_reserve(&model->by_key, count);
	vector_for_each (batch, batches)
		apply(model, batch);
	vdns_batches_free(batches);
}

bool vdns_model_has_synced(const struct vdns_model *model)
{
	vector_for_each (origin, &model->origins) {
		if ((*origin)->is_syncing)
			return false;
	}
	return true;
}

/* No two tie, or the order in which they came would decide. */
int vdns_by_age(const void *a, const void *b)
{
	const struct vdns_object *left = *(struct vdns_object *const *)a,
				 *right = *(struct vdns_object *const *)b;
	int order;

	if (left->created != right->created)
		return left->created < right->created ? -1 : 1;
	if (left->rank != right->rank)
		return left->rank < right->rank ? -1 : 1;
	order = strcmp(vdns_text(left, FIELD_ID), vdns_text(right, FIELD_ID));
	order = order ? order : strcmp(left->origin->name, right->origin->name);
	return order ? order : strcmp(vdns_key(left), vdns_key(right));
}

struct vdns_object *vdns_find(const struct vdns_model *model, enum vdns_kind kind, const char *key)
{
	struct vdns_object *oldest = NULL;

	vdns_for_each_namesake (object, model, hash_text(key, kind)) {
		if (object->kind == kind && !strcmp(vdns_key(object), key) &&
		    (!oldest || vdns_by_age(&object, &oldest) < 0))
			oldest = object;
	}
	return oldest;
}

struct vdns_object *vdns_look_up(const struct vdns_model *model, enum vdns_kind kind,
				 const char *name, const char *scope)
{
	AUTO_FREE char *key = vdns_whole_name(name, vdns_kinds[kind].name_parts, scope);
	struct vdns_object *object = vdns_find(model, kind, key);

	return object || !scope ? object : vdns_look_up(model, kind, name, NULL);
}

struct vdns_object *vdns_find_for(struct vdns_model *model, struct vdns_object *referrer,
				  enum vdns_kind kind, const char *key)
{
	vdns_index_add(&model->index, referrer, hash_text(key, kind));
	return vdns_find(model, kind, key);
}

struct vdns_object *vdns_look_up_for(struct vdns_model *model, struct vdns_object *referrer,
				     enum vdns_kind kind, const char *name, const char *scope)
{
	AUTO_FREE char *key = vdns_whole_name(name, vdns_kinds[kind].name_parts, scope);
	struct vdns_object *object = vdns_find_for(model, referrer, kind, key);

	return object || !scope ? object : vdns_look_up_for(model, referrer, kind, name, NULL);
}

bool vdns_selects(const struct vdns_selector *selector, const struct vdns_object *object)
{
	const char *name = selector->name, *network = selector->network;
	struct error ignored;
	struct ip ip;

	if (object->kind != selector->kind || !object->is_active ||
	    (network && !key_ends_with(vdns_text(object, FIELD_PARENT_KEY), network)) ||
	    (selector->mac && strcasecmp(selector->mac, vdns_text(object, FIELD_MAC)) != 0))
		return false;
	if (name && object->kind == VDNS_FLOATING_IP && !ip_parse(name, &ip, &ignored))
		return !strcmp(ip_text(&ip).text, vdns_text(object, FIELD_ADDRESS));
	return !name || key_ends_with(vdns_key(object), name);
}

/* An address has many spellings. */
static uint64_t key_to_select(const struct vdns_selector *selector)
{
	struct error ignored;
	struct ip ip;

	if (selector->kind == VDNS_FLOATING_IP && !ip_parse(selector->name, &ip, &ignored))
		return vdns_last_part_key(selector->kind, ip_text(&ip).text);
	return vdns_last_part_key(selector->kind, selector->name);
}

int vdns_select(const struct vdns_model *model, const struct vdns_selector *selector,
		struct vdns_object **found, struct error *error)
{
	AUTO_VECTOR vdns_objects named = vdns_index_get(&model->index, key_to_select(selector));
	struct vdns_object *another = NULL;

	*found = selector->kind < VDNS_VM
			 ? vdns_look_up(model, selector->kind, selector->name, NULL)
			 : NULL;
	if (*found)
		return 0;
	vector_for_each (object, &named) {
		if (vdns_selects(selector, *object))
			*(*found ? &another : found) = *object;
	}
	return another ? error_set(error, "%s %s could be %s or %s: give more of its name",
				   vdns_kinds[selector->kind].word, selector->name,
				   vdns_key(*found), vdns_key(another))
		       : 0;
}

void vdns_model_free(struct vdns_model *model)
{
	vdns_model_sweep(model);
	vector_for_each (origin, &model->origins) {
		list_for_each (member, &(*origin)->objects) {
			struct vdns_object *object = vdns_object_of(member, of_origin);

			vdns_index_drop(&model->index, object, NULL);
			vdns_object_free(object);
		}
		string_vector_free(&(*origin)->changed_ids);
		free(*origin);
	}
	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++)
		vector_free(&model->by_uuid[kind]);
	vector_free(&model->origins);
	vector_free(&model->host_addresses);
	string_vector_free(&model->formerly_bound);
	vdns_leases_free(&model->leases);
	vdns_index_free(&model->index);
	hashmap_free(&model->by_key);
	hashmap_free(&model->by_id);
}
