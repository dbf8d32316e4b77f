#include "sources/vdns/model/resolve.h"

#include "sources/vdns/model/chains.h"
#include "sources/vdns/model/defaults.h"
#include "sources/vdns/model/lease.h"
#include "sources/vdns/model/nics.h"
#include "sources/vdns/model/queue.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/visibility.h"

static void reset(struct vdns_model *model, struct vdns_object *object)
{
	const struct vdns_object *first = object->may_have_namesake
						  ? vdns_find(model, object->kind, vdns_key(object))
						  : object;
	const struct vdns_object *counterpart = vdns_counterpart(model, object);
	bool is_libvirts = vdns_is_libvirts(object);

	object->was_invalid = vdns_is_invalid(object);
	free(object->diagnostic);
	object->diagnostic = NULL;
	object->parent = object->target = NULL;
	object->view = 0;
	object->lease = NULL;
	object->is_visible = object->is_in_loop = object->is_staged = false;
	vdns_index_drop(&model->index, object, object->own_entries);
	model->active_counts[object->kind] -= object->is_active;
	object->is_active = !object->is_refused && first == object && !(is_libvirts && counterpart);
	/* The binder sees only those that need a link, so not one whose NIC has gone. */
	if (object->nic && !counterpart)
		object->ifindex = 0;
	object->nic = is_libvirts ? NULL : counterpart;
	if (vdns_has(object, FIELD_FAULT))
		vdns_diagnostic(object,
				is_libvirts || vdns_is_openstacks(object) ? VERDICT_FILTERED
									  : VERDICT_INVALID,
				"%s", vdns_text(object, FIELD_FAULT));
	else if (first && first != object && object->created < CREATED_BY_OPENSTACK)
		vdns_diagnostic(object, VERDICT_OUTRANKED,
				"an older %s of the same name, from %s, is used instead",
				vdns_kinds[object->kind].word, first->origin->name);
	else if (first && first->origin->is_remote && is_libvirts && object->kind != VDNS_VM)
		vdns_diagnostic(object, VERDICT_FILTERED,
				"the %s of the same name from %s is used instead, on every host",
				vdns_kinds[object->kind].word, first->origin->name);
}

static void check_announcer(const struct vdns_model *model, struct vdns_object *object)
{
	if (vdns_is_announced(object) && *model->settings->host_id && vm_is_local(model, object) &&
	    !vdns_is_announced_here(model, object))
		vdns_diagnostic(object, VERDICT_OUTRANKED,
				"another host that is also called %s has announced this VM: give "
				"each host its own --host-name. If that was this host with another "
				"state folder, run: wirednsctl vm del %s",
				model->settings->host_name, vdns_short_name_of(object));
}

static void assign_view(const struct vdns_model *model, struct vdns_object *object)
{
	AUTO_VECTOR vdns_objects rivals = vdns_index_get(&model->index, vdns_view_key(object));

	vector_sort(&rivals, vdns_by_age);
	for (size_t i = 0; i < rivals.count && rivals.items[i] != object; i++) {
		const struct vdns_object *older = rivals.items[i];

		if (vdns_find(model, older->kind, vdns_key(older)) == older) {
			vdns_diagnostic(object, VERDICT_INVALID,
					"its name has the same hash as %s, so their views cannot "
					"be told apart: choose another name",
					vdns_short_name_of(older));
			return;
		}
	}
	object->view = object->wanted_view;
}

static struct vdns_object *follow(struct vdns_model *model, struct vdns_object *object,
				  enum vdns_field field, enum vdns_kind kind)
{
	struct vdns_object *found =
		vdns_look_up_for(model, object, kind, vdns_text(object, field), vdns_key(object));

	if (!found)
		vdns_diagnostic(object, vdns_dangling_verdict(model), "%s: there is no %s %s",
				vdns_fields[field].key, vdns_kinds[kind].word,
				vdns_text(object, field));
	return found;
}

/* Each resolver returns the server or the IPAM in whose view the object is, or NULL. */
typedef struct vdns_object *resolver_fn(struct vdns_model *model, struct vdns_object *object);

static struct vdns_object *resolve_server(struct vdns_model *model, struct vdns_object *server)
{
	assign_view(model, server);
	vdns_find_next(model, server);
	return NULL;
}

static bool has_marker(struct vdns_model *model, struct vdns_object *record, enum vdns_field field)
{
	return vdns_look_up_for(model, record, VDNS_RECORD, vdns_text(record, field),
				vdns_key(record));
}

static bool is_staged(struct vdns_model *model, struct vdns_object *record)
{
	return (vdns_has(record, FIELD_AFTER) && has_marker(model, record, FIELD_AFTER)) ||
	       (vdns_has(record, FIELD_UNTIL) && !has_marker(model, record, FIELD_UNTIL));
}

static struct vdns_object *resolve_record(struct vdns_model *model, struct vdns_object *object)
{
	AUTO_VECTOR struct static_record record = { 0 };
	struct error error;

	object->parent = follow(model, object, FIELD_VDNS, VDNS_SERVER);
	if (!object->parent)
		return NULL;
	if ((object->is_staged = is_staged(model, object))) {
		vdns_diagnostic(object, VERDICT_PENDING,
				"`record set %s` has not finished: if this stays, run it again",
				vdns_text(object, FIELD_DNS_NAME));
		return object->parent;
	}
	if (static_record_of(&record, object, &error))
		vdns_diagnostic(object, VERDICT_INVALID, "%s", error.text);
	else if (record.is_to_server)
		object->target = follow(model, object, FIELD_DATA, VDNS_SERVER);
	if (object->target)
		vdns_index_delegation(model, object, record.name);
	if (record.type == DNS_NS)
		vdns_index_add(&model->index, object, INDEX_HOST_ADDRESSES);
	/* A delegation that leads nowhere must give SERVFAIL, not NXDOMAIN. */
	return !object->diagnostic || record.is_to_server ? object->parent : NULL;
}

static struct vdns_object *resolve_ipam(struct vdns_model *model, struct vdns_object *ipam)
{
	enum dns_mode mode = vdns_choice(ipam, FIELD_MODE);

	if (mode == DNS_MODE_DEFAULT)
		assign_view(model, ipam);
	else if (mode == DNS_MODE_VIRTUAL && vdns_has(ipam, FIELD_VDNS))
		ipam->parent = follow(model, ipam, FIELD_VDNS, VDNS_SERVER);
	else if (mode == DNS_MODE_VIRTUAL)
		vdns_diagnostic(
			ipam, VERDICT_INVALID,
			"virtual mode needs a vdns: name the server that holds the VMs' names");
	else if (mode == DNS_MODE_TENANT && !vdns_has(ipam, FIELD_SERVERS))
		vdns_diagnostic(ipam, VERDICT_PENDING,
				"it is in tenant mode but lists no servers, so DHCP gives its VMs "
				"no DNS server");
	return NULL;
}

/* Returns false if one is outside. An IPv6 router may be known by its link-local address. */
static bool check_within(struct vdns_object *object, enum vdns_field field,
			 const struct vdns_object *network)
{
	vdns_for_each_item (item, vdns_text(object, field)) {
		const struct ip *ip = &item.value.ip;

		if (vdns_list_covers(vdns_text(network, FIELD_SUBNETS), ip) ||
		    (field == FIELD_GATEWAYS && ip_is_link_local(ip)))
			continue;
		vdns_diagnostic(object, VERDICT_INVALID,
				"%s: %s is in no subnet of network %s, which has %s",
				vdns_fields[field].key, ip_text(ip).text,
				vdns_short_name_of(network),
				vdns_has(network, FIELD_SUBNETS) ? vdns_text(network, FIELD_SUBNETS)
								 : "none");
		return false;
	}
	return true;
}

static struct vdns_object *resolve_network(struct vdns_model *model, struct vdns_object *network)
{
	network->parent = vdns_has(network, FIELD_IPAM)
				  ? follow(model, network, FIELD_IPAM, VDNS_IPAM)
				  : vdns_look_up_for(model, network, VDNS_IPAM, DEFAULT_IPAM,
						     vdns_key(network));
	check_within(network, FIELD_GATEWAYS, network);
	if (vdns_wants_reverse_outside(network)) {
		vdns_index_add(&model->index, network, INDEX_REVERSE_OUTSIDE);
		vdns_index_touch(&model->index, INDEX_REVERSE_OUTSIDE);
	}
	return vdns_view_owner(network);
}

static bool check_host_name(struct vdns_object *object, const char *text)
{
	uint8_t name[DNS_NAME_MAX];
	struct error error;

	if (name_parse(text, NULL, name, &error))
		vdns_diagnostic(object, VERDICT_INVALID,
				"its host name is not a valid DNS name: %s", error.text);
	else if (!*name || name_is_wildcard(name))
		vdns_diagnostic(object, VERDICT_INVALID,
				"\"%s\" cannot be a host name, since it is empty or a wildcard",
				text);
	return !object->diagnostic;
}

static struct vdns_object *find_network(struct vdns_model *model, struct vdns_object *object)
{
	const char *key = vdns_text(object, FIELD_PARENT_KEY);
	struct vdns_object *network = vdns_find_for(model, object, VDNS_NETWORK, key);

	if (!network && object->is_from_kubevirt)
		network =
			vdns_look_up_for(model, object, VDNS_NETWORK, strrchr(key, ':') + 1, NULL);
	if (!network && vdns_is_libvirts(object))
		vdns_diagnostic(
			object, VERDICT_FILTERED,
			"it is not served, since wiredns has no network %s. Give libvirt's network "
			"a <domain>, or add the network with `wirednsctl network add`",
			vdns_text(object, FIELD_NETWORK));
	else if (!network)
		vdns_diagnostic(object,
				object->is_from_kubevirt ? VERDICT_FILTERED
							 : vdns_dangling_verdict(model),
				"network: there is no network %s", vdns_short_name(key));
	return network;
}

static void find_lease(struct vdns_model *model, struct vdns_object *vm)
{
	const char *mac = vdns_text(vm->nic ? vm->nic : vm, FIELD_MAC);
	const struct vdns_lease *lease = vdns_lease_find(&model->leases, mac);

	vdns_index_add(&model->index, vm, hash_text(mac, INDEX_MAC));
	vm->lease = lease ? lease->addresses : NULL;
	if (vm->nic && vdns_has(vm->nic, FIELD_ADDRESSES))
		vm->lease = vdns_text(vm->nic, FIELD_ADDRESSES);
	else if (vm->nic && vdns_has(vm->nic, FIELD_LEASED) && !lease)
		vm->lease = vdns_text(vm->nic, FIELD_LEASED);
}

/* A VM that has migrated here has its lease from another host's DHCP server. */
static void inherit_lease(const struct vdns_model *model, struct vdns_object *vm)
{
	const struct vdns_object *newest = NULL;

	vdns_for_each_namesake (other, model, vm->by_key.hash) {
		if (vdns_is_announced(other) &&
		    !strcmp(vdns_text(other, FIELD_MAC), vdns_text(vm, FIELD_MAC)) &&
		    (!newest || vdns_by_age(&other, &newest) < 0))
			newest = other;
	}
	vm->lease = newest ? vdns_text(newest, FIELD_LEASED) : NULL;
}

static void explain_missing_link(struct vdns_object *vm)
{
	const char *dev = vdns_text(vm, FIELD_DEV);

	if (vm->link == LINK_LOST)
		vdns_diagnostic(vm, VERDICT_PENDING,
				"its link %s was deleted, or the host has rebooted. To use a new "
				"%s, run: wirednsctl vm set %s dev %s",
				dev, dev, vdns_short_name_of(vm), dev);
	else if (vdns_is_libvirts(vm))
		vdns_diagnostic(vm, VERDICT_PENDING,
				"its tap %s, which libvirt last reported, is gone", dev);
	else if (vm->link_holder)
		vdns_diagnostic(vm, VERDICT_PENDING,
				"%s is already the link of vm %s. Give one of the two another dev",
				dev, vm->link_holder);
	else if (vdns_is_openstacks(vm))
		vdns_diagnostic(vm, VERDICT_PENDING,
				"Neutron has this port on this host, but there is no link %s. An "
				"SR-IOV or vhost-user port has no tap, and cannot be served",
				dev);
	else if (vm->is_restored)
		vdns_diagnostic(vm, VERDICT_PENDING,
				"it is not served on %s until %s has been read again", dev,
				vm->origin->name);
	else
		vdns_diagnostic(
			vm, VERDICT_PENDING,
			"there is no link %s yet. The VM is served as soon as that link appears",
			dev);
}

static struct vdns_object *resolve_vm(struct vdns_model *model, struct vdns_object *vm)
{
	const struct vdns_object *network = vm->parent = find_network(model, vm);

	if (network && check_host_name(vm, vm_host_name(vm)) && !vm->is_from_kubevirt)
		check_within(vm, FIELD_ADDRESSES, network);
	if (vm->link != LINK_NOT_MISSED)
		explain_missing_link(vm);
	if (!vdns_has(vm, FIELD_ADDRESSES) &&
	    (vm->nic || (vdns_has(vm, FIELD_MAC) && vm_is_local(model, vm))))
		find_lease(model, vm);
	if (vdns_is_libvirts(vm) && !*vm_addresses(vm))
		inherit_lease(model, vm);
	if (vdns_is_libvirts(vm) && !*vm_addresses(vm))
		vdns_diagnostic(vm, VERDICT_PENDING,
				"it has no DNS records yet, since it has no DHCP lease, and no "
				"<ip> in its XML");
	if (vm_has_former_host_name(model, vm))
		vdns_diagnostic(vm, VERDICT_PENDING,
				"host: %s is this host's former name. Run: wirednsctl vm set %s "
				"host %s",
				vdns_text(vm, FIELD_HOST), vdns_short_name_of(vm),
				model->settings->host_name);
	if (vm->origin->is_remote && (vm->link == LINK_LOST || vm_has_new_lease(vm)))
		vdns_index_add(&model->index, vm, INDEX_HAS_NEWS);
	return vdns_view_owner(network);
}

static struct vdns_object *resolve_floating_ip(struct vdns_model *model,
					       struct vdns_object *floating)
{
	floating->parent = find_network(model, floating);
	if (!floating->parent || !check_within(floating, FIELD_ADDRESS, floating->parent) ||
	    !vdns_has(floating, FIELD_VM))
		return NULL;
	floating->target = vdns_look_up_for(model, floating, VDNS_VM, vdns_text(floating, FIELD_VM),
					    vdns_key(floating));
	if (floating->target)
		return vdns_view_owner(floating->parent);
	vdns_diagnostic(floating, VERDICT_PENDING, "vm: there is no vm %s",
			vdns_text(floating, FIELD_VM));
	return NULL;
}

static struct vdns_object *resolve_link_local(struct vdns_model *model UNUSED,
					      struct vdns_object *service)
{
	service->is_active = check_host_name(service, vdns_text(service, FIELD_NAME));
	return NULL;
}

static void resolve_object(struct vdns_model *model, struct vdns_object *object)
{
	static resolver_fn *const resolvers[VDNS_KIND_COUNT] = {
		[VDNS_SERVER] = resolve_server,
		[VDNS_RECORD] = resolve_record,
		[VDNS_IPAM] = resolve_ipam,
		[VDNS_NETWORK] = resolve_network,
		[VDNS_VM] = resolve_vm,
		[VDNS_FLOATING_IP] = resolve_floating_ip,
		[VDNS_LINK_LOCAL] = resolve_link_local,
	};
	struct vdns_object *owner;

	reset(model, object);
	owner = object->is_active ? resolvers[object->kind](model, object) : NULL;
	check_announcer(model, object);
	vdns_move_to_view(model, object, owner && owner->kind == VDNS_SERVER ? owner : NULL);
	model->active_counts[object->kind] += object->is_active;
}

static uint64_t subdomains_digest(const struct vdns_model *model, const struct vdns_object *server)
{
	AUTO_VECTOR vdns_objects below = vdns_visible_below(model, server);
	uint64_t digest = 0;

	vector_for_each (other, &below)
		digest += hash_text(vdns_text(*other, FIELD_DOMAIN), 0);
	return digest;
}

/* An object's fields never change, so its address stands for them. */
static uint64_t outcome_of(const struct vdns_model *model, const struct vdns_object *object)
{
	const struct vdns_object *parent = object->parent, *target = object->target;
	bool is_server = object->kind == VDNS_SERVER;
	const uint64_t parts[] = {
		(uintptr_t)object,
		object->is_active,
		object->is_restored,
		object->is_visible,
		object->is_in_loop,
		object->view,
		object->link,
		(uintptr_t)object->nic,
		object->lease ? hash_text(object->lease, 0) : 0,
		object->diagnostic ? hash_text(object->diagnostic, 0) : 0,
		parent ? is_server ? parent->view : parent->outcome : 0,
		target ? target->outcome : 0,
		is_server && vdns_next_is_refused(model, object),
		is_server && object->is_visible ? subdomains_digest(model, object) : 0,
		vdns_is_ns_record(object) ? model->host_digest : 0,
	};

	return hash_bytes(parts, sizeof(parts), 0);
}

/* A change spreads no further than to an object whose outcome is the same. */
static void finish(struct vdns_model *model, struct vdns_object *object)
{
	uint64_t outcome = outcome_of(model, object);

	if (object->diagnostic)
		vdns_index_add(&model->index, object, vdns_diagnostic_key(object));
	if (outcome != object->outcome)
		vdns_note_change(model, object);
	object->outcome = outcome;
}

/* First each by itself, and then what must be decided among them. */
static void resolve_queue(struct vdns_model *model, enum vdns_kind kind)
{
	vdns_for_each_queued (object, model, kind) {
		resolve_object(model, object);
		/* They may have found rivals. */
		if (object->of_queue.next == &model->queues[kind])
			vdns_enqueue_touched(model);
	}
	if (kind == VDNS_SERVER) {
		vdns_cut_next_loops(model);
		vdns_choose_visible_servers(model);
	} else if (kind == VDNS_RECORD) {
		vdns_cut_delegation_loops(model);
	} else if (kind == VDNS_NETWORK) {
		vdns_choose_visible_networks(model);
	}
}

/* The first kind that has any, since later kinds refer to it. */
static enum vdns_kind next_queue(struct vdns_model *model)
{
	enum vdns_kind kind = 0;

	vdns_enqueue_touched(model);
	while (kind < VDNS_KIND_COUNT && list_is_empty(&model->queues[kind]))
		kind++;
	return kind;
}

const struct vdns_object *vdns_resolve(struct vdns_model *model)
{
	const struct vdns_object *broken = NULL;

	vdns_renew_defaults(model);
	for (enum vdns_kind kind; (kind = next_queue(model)) < VDNS_KIND_COUNT;) {
		resolve_queue(model, kind);
		for (struct list *member; (member = list_shift(&model->queues[kind]));) {
			struct vdns_object *object = vdns_object_of(member, of_queue);

			finish(model, object);
			if (!broken && object->is_active && vdns_is_invalid(object) &&
			    !object->was_invalid)
				broken = object;
		}
	}
	return broken;
}
