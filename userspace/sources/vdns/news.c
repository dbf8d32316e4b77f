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

vdns_changes vdns_news_collect(const struct vdns_model *model, const struct vdns_origin *shared)
{
	AUTO_VECTOR vdns_objects vms = vdns_index_get(&model->index, INDEX_HAS_NEWS);
	vdns_changes news = { 0 };

	vector_for_each (vm, &vms) {
		if ((*vm)->origin == shared && news.count < NEWS_MAX)
			add_news(&news, *vm);
	}
	return news;
}
