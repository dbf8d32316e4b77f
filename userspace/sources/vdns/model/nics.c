#include "sources/vdns/model/nics.h"

#include "sources/vdns/model/queue.h"

static bool is_declared(const struct vdns_model *model, const struct vdns_object *vm)
{
	return vm->created != CREATED_LAST && vdns_find(model, VDNS_VM, vdns_key(vm)) == vm;
}

struct vdns_object *vdns_counterpart(const struct vdns_model *model, const struct vdns_object *vm)
{
	bool is_nic = vdns_is_libvirts(vm);
	AUTO_VECTOR vdns_objects others = { 0 };

	if (!model->settings->libvirt_uri || vm->kind != VDNS_VM || vm->is_refused ||
	    (!is_nic && !is_declared(model, vm)))
		return NULL;
	if (vdns_nic_key(model, vm))
		others = vdns_index_get(&model->index, vdns_nic_key(model, vm));
	vdns_for_each_namesake (other, model, vm->by_key.hash)
		vector_push(&others, other);
	vector_sort(&others, vdns_by_age);
	vector_for_each (other, &others) {
		if (is_nic ? is_declared(model, *other) : vdns_is_libvirts(*other))
			return *other;
	}
	return NULL;
}
