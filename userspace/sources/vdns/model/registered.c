#include "sources/vdns/model/registered.h"

#include "core/store/claim.h"
#include "sources/vdns/model/static_record.h"

bool vm_has_address(const struct vdns_object *vm, uint16_t type, const uint8_t *rdata)
{
	struct ip ip = ip_from_bytes(rdata, type == DNS_AAAA);

	vdns_for_each_item (address, vm_addresses(vm)) {
		if (ip_equal(&address.value.ip, &ip))
			return vdns_list_covers(vdns_text(vm->parent, FIELD_SUBNETS), &ip);
	}
	return false;
}

bool registered_is_current(const struct vdns_model *model, const struct vdns_object *record)
{
	const struct vdns_object *vm = vdns_find(model, VDNS_VM, vdns_text(record, FIELD_VM));
	AUTO_VECTOR struct static_record parsed = { 0 };
	struct error ignored;

	return vm && vm->server == record->parent && vm_is_running(vm) &&
	       vdns_is_on(record->parent, FIELD_DYNAMIC) &&
	       !static_record_of(&parsed, record, &ignored) &&
	       (!type_is_address(parsed.type) ||
		vm_has_address(vm, parsed.type, parsed.rdata.items));
}
