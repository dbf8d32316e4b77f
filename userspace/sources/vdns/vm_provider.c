#include "sources/vdns/vm_provider.h"

#include "sources/vdns/vm_addresses.h"

struct vm_provider {
	struct link_provider provider;
	const struct vdns_snapshot *snapshot;
	vm_links planned; /* the worker's copy */
};

#define vms_of(base) container_of(base, struct vm_provider, provider)

_Static_assert(VM_ADDRESSES_MAX <= SPEC_ADDRESSES_MAX, "a spec holds all of a VM's addresses");

static bool needs_programs(const struct link_provider *provider)
{
	vector_for_each (vm, &vms_of(provider)->snapshot->links) {
		if (vm->view)
			return true;
	}
	return false;
}

static void prepare(struct link_provider *provider, struct link_plan *plan)
{
	struct vm_provider *vms = vms_of(provider);

	vector_for_each (vm, &vms->snapshot->links)
		vector_push(&vms->planned, *vm);
	plan->uses_dns_port |= vms->planned.count > 0;
}

static void describe(struct link_provider *provider, const struct link_plan *plan,
		     const struct link_state *old UNUSED, struct link_state *state)
{
	const struct vm_link *vm = vm_links_find(&vms_of(provider)->planned, &state->link);

	if (!vm || state->provider)
		return;
	state->provider = provider;
	state->spec = (struct link_spec){ .hook = vm->view ? HOOK_AUTO : HOOK_NONE,
					  .rule_scope = vm->view ? RULES_ANY : RULES_IGNORED,
					  .view = vm->view };
	vm_addresses_describe(&vms_of(provider)->planned, vm, plan->host, &state->spec);
}

static void finish(struct link_provider *provider, struct link_plan *plan UNUSED,
		   const link_states *links UNUSED)
{
	vector_free(&vms_of(provider)->planned);
}

static void identify(const struct link_provider *provider, const struct host_link *link,
		     struct link_client *client)
{
	const struct vdns_snapshot *snapshot = vms_of(provider)->snapshot;
	const struct vm_link *vm = vm_links_find(&snapshot->links, link);

	if (vm)
		*client = (struct link_client){
			.provider = provider,
			.name = vm->vm,
			.view = vm->view,
			.view_name = vdns_snapshot_view_name(snapshot, vm->view),
			.not_ours = vm->view ? NULL
					     : "has an ipam in tenant mode, so wiredns does not "
					       "answer its queries"
		};
}

struct link_provider *vm_provider_new(const struct vdns_snapshot *snapshot)
{
	struct vm_provider *vms = xzalloc(sizeof(*vms));

	vms->provider = (struct link_provider){ .key = "vm",
						.plural = "VMs",
						.intercepts = true,
						.needs_programs = needs_programs,
						.prepare = prepare,
						.describe = describe,
						.finish = finish,
						.identify = identify };
	vms->snapshot = snapshot;
	return &vms->provider;
}
