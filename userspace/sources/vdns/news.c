#include "sources/vdns/news.h"

#include "sources/vdns/model/decode.h"

#define NEWS_MAX 256

/* A VM that was not made with wirednsctl is stopped only by whoever made it. */
static void add_news(vdns_changes *news, const struct vdns_object *vm)
{
	const char *id = vdns_text(vm, FIELD_ID);
	AUTO_PUT json_object *json = vdns_encode(vm, name_in_id(id));
	json_object *spec = json_get(json, "spec");

	if (vm->link == LINK_LOST && vdns_has(vm, FIELD_ATTACHMENT))
		json_set_bool(spec, vdns_fields[FIELD_RUNNING].key, false);
	else if (vm_has_new_lease(vm))
		vdns_set_list(spec, vdns_fields[FIELD_LEASED].key, vm->lease);
	else
		return;
	vector_push(news, (struct vdns_change){ xstrdup(id), vm, vdns_decode(VDNS_VM, json, id) });
}

/* The ID has the host's, so the old host of a migrated VM can withdraw only its own. */
static struct vdns_object *make_announcement(const struct vdns_model *model,
					     const struct vdns_object *vm)
{
	static const enum vdns_field kept[] = { FIELD_NAME, FIELD_HOSTNAME, FIELD_MAC };
	const char *host = model->settings->host_name;
	AUTO_FREE char *id = xformat("%s %s/%s/%s", vdns_kinds[VDNS_VM].kind, host,
				     model->settings->host_id, vdns_key(vm));
	json_object *spec;
	AUTO_PUT json_object *json = vdns_json_new(VDNS_VM, NULL, &spec);

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		json_set_text(spec, vdns_fields[kept[i]].key, vdns_text(vm, kept[i]));
	json_set_text(spec, vdns_fields[FIELD_NETWORK].key, vdns_key(vm->parent));
	json_set_text(spec, vdns_fields[FIELD_HOST].key, host);
	json_set_number(spec, vdns_fields[FIELD_CREATED].key, CREATED_LAST);
	vdns_set_list(spec, vdns_fields[FIELD_LEASED].key, vm_addresses(vm));
	return vdns_decode(VDNS_VM, json, id);
}

/* Any other network is this host's own, even if other hosts have one of its name. */
static bool is_to_be_announced(const struct vdns_object *vm, const struct vdns_origin *shared)
{
	return vm && vdns_is_libvirts(vm) && vm->is_active && vm->parent &&
	       vm->parent->origin == shared && vm_is_running(vm) && !vdns_is_invalid(vm) &&
	       *vm_addresses(vm);
}

static void announce(vdns_changes *news, const struct vdns_model *model,
		     const struct vdns_origin *shared, const struct vdns_object *vm)
{
	struct vdns_object *wanted = make_announcement(model, vm);
	const char *id = vdns_text(wanted, FIELD_ID);
	const struct vdns_object *old = vdns_find_id(model, shared, id);

	if (wanted->is_refused || (old && !vdns_specs_differ(old, wanted)))
		free(wanted);
	else
		vector_push(news, (struct vdns_change){ xstrdup(id), old, wanted });
}

/* While libvirt is away, nobody knows that a VM has stopped. */
static bool knows_own_vms(const struct vdns_model *model)
{
	vector_for_each (origin, &model->origins) {
		if (!strcmp((*origin)->name, LIBVIRT_ORIGIN))
			return !(*origin)->is_syncing;
	}
	return true;
}

static void add_announcements(vdns_changes *news, const struct vdns_model *model,
			      const struct vdns_origin *shared)
{
	AUTO_VECTOR vdns_objects announced = vdns_index_get(&model->index, INDEX_ANNOUNCED_HERE);
	AUTO_VECTOR vdns_objects vms = vdns_index_get(&model->index, INDEX_NEEDS_LINK);

	vector_for_each (vm, &vms) {
		if (news->count < NEWS_MAX && is_to_be_announced(*vm, shared))
			announce(news, model, shared, *vm);
	}
	vector_for_each (old, &announced) {
		if (news->count < NEWS_MAX && (*old)->origin == shared &&
		    (strcmp(vdns_text(*old, FIELD_HOST), model->settings->host_name) != 0 ||
		     !is_to_be_announced(vdns_find(model, VDNS_VM, vdns_key(*old)), shared)))
			vector_push(news, (struct vdns_change){ xstrdup(vdns_text(*old, FIELD_ID)),
								.old = *old });
	}
}

vdns_changes vdns_news_collect(const struct vdns_model *model, const struct vdns_origin *shared)
{
	AUTO_VECTOR vdns_objects vms = vdns_index_get(&model->index, INDEX_HAS_NEWS);
	vdns_changes news = { 0 };

	vector_for_each (vm, &vms) {
		if ((*vm)->origin == shared && !vdns_is_announced(*vm) && news.count < NEWS_MAX)
			add_news(&news, *vm);
	}
	if (knows_own_vms(model))
		add_announcements(&news, model, shared);
	return news;
}
