#include "sources/vdns/snapshot.h"

static void add_views(struct vdns_snapshot *snapshot, const struct vdns_model *model,
		      enum vdns_kind kind)
{
	vdns_for_each (owner, model, kind) {
		if (owner->view)
			vector_push(&snapshot->views,
				    (struct named_view){ xstrdup(vdns_key(owner)), owner->view,
							 kind == VDNS_SERVER });
	}
}

void vdns_snapshot_fill(struct vdns_snapshot *snapshot, const struct vdns_model *model,
			const struct host *host)
{
	memcpy(snapshot->counts, model->active_counts, sizeof(snapshot->counts));
	snapshot->has_new_views = model->has_changed[VDNS_SERVER] || model->has_changed[VDNS_IPAM];
	if (snapshot->has_new_views) {
		add_views(snapshot, model, VDNS_SERVER);
		add_views(snapshot, model, VDNS_IPAM);
	}
	vector_for_each (vm, &snapshot->links) {
		uint32_t bridge = host_find_link(host, vm->ifindex)->master;

		vector_for_each (known, &snapshot->bridges)
			bridge = *known == bridge ? 0 : bridge;
		if (bridge)
			vector_push(&snapshot->bridges, bridge);
	}
	snapshot->is_complete = vdns_model_has_synced(model);
}

void vdns_snapshot_update(struct vdns_snapshot *snapshot, struct vdns_snapshot *next)
{
	struct vdns_snapshot last = *snapshot;

	*snapshot = *next;
	*next = (struct vdns_snapshot){ 0 };
	if (!snapshot->has_new_links) {
		snapshot->links = last.links;
		snapshot->bridges = last.bridges;
		snapshot->has_devs = last.has_devs;
		last.links.items = NULL;
		last.bridges.items = NULL;
	}
	if (!snapshot->has_new_views) {
		snapshot->views = last.views;
		last.views.items = NULL;
	}
	if (!snapshot->leases)
		snapshot->leases = json_object_get(last.leases);
	vdns_snapshot_free(&last);
}

void vdns_snapshot_free(struct vdns_snapshot *snapshot)
{
	vector_for_each (view, &snapshot->views)
		free(view->name);
	vector_free(&snapshot->views);
	vector_free(&snapshot->bridges);
	vector_free(&snapshot->links);
	json_object_put(snapshot->leases);
	*snapshot = (struct vdns_snapshot){ 0 };
}

int vdns_snapshot_find_view(void *context, const char *name, uint32_t *view, struct error *error)
{
	const struct vdns_snapshot *snapshot = context;
	AUTO_FREE char *whole = vdns_whole_name(name, vdns_kinds[VDNS_SERVER].name_parts, NULL);
	size_t matches = 0;

	vector_for_each (known, &snapshot->views) {
		if (!known->is_server || !key_ends_with(known->name, name))
			continue;
		*view = known->view;
		matches++;
		if (!strcmp(known->name, whole))
			return 0;
	}
	if (matches == 1)
		return 0;
	return error_set(error,
			 matches ? "more than one vdns is called %s: give its whole name, as "
				   "`wirednsctl vdns show` lists it"
				 : "there is no vdns %s",
			 name);
}

const char *vdns_snapshot_view_name(const struct vdns_snapshot *snapshot, uint32_t view)
{
	vector_for_each (known, &snapshot->views) {
		if (known->view == view)
			return known->name;
	}
	return NULL;
}
